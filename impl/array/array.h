#pragma once

#include <cstdint>
#include <optional>

#include "array/type.h"
#include "ir/view.h"

namespace capstan {

// Where a value lies in a slot, while a graph is being lowered. Reshaping, permuting, slicing and
// broadcasting one only changes its strides.
struct Array : Type {
  int32_t slot = -1;  // -1 for an optional input that was left out
  int64_t offset = 0;
  Dims strides;

  // Fills a slot, with its axes nested in memory in `order`, outermost first.
  static Array filling(int32_t slot, const Type& type, const Dims& order);
  static Array filling(int32_t slot, const Type& type);

  const Type& type() const { return *this; }
  bool present() const { return slot >= 0; }
  bool is_contiguous() const;
  bool is_broadcast() const;
  // Its axes from the largest stride to the smallest.
  Dims memory_order() const;

  Array permuted(const Dims& order) const;
  Array moved(int from, int to) const;
  Array transposed() const { return moved(-1, -2); }
  Array narrowed(int axis, int64_t first, int64_t count, int64_t step = 1) const;
  Array expanded(int axis) const;
  // Throws Error unless it broadcasts to exactly that shape.
  Array broadcast_to(const Dims& target) const;
  // Nothing if no strides describe it.
  std::optional<Array> viewed_as(const Dims& target) const;

  // Its last two axes.
  View matrix() const;
};

}  // namespace capstan
