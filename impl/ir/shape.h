#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "base/sizes.h"

namespace capstan {

// A row-major shape within the limits, so that any product of its extents fits 32 bits.
class Shape {
 public:
  Shape() = default;
  explicit Shape(std::span<const int32_t> extents);  // throws Error on a bad or oversized shape

  int rank() const { return rank_; }
  int32_t operator[](int axis) const { return extents_[axis]; }
  std::span<const int32_t> extents() const { return {extents_.data(), static_cast<size_t>(rank_)}; }

  // The product of the extents of axes [first, last).
  int32_t product(int first, int last) const;
  int32_t elements() const { return product(0, rank_); }

  std::string to_string() const;
  bool operator==(const Shape&) const = default;

 private:
  int rank_ = 0;
  std::array<int32_t, kMaxRank> extents_{};
};

}  // namespace capstan
