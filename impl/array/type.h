// Dtypes and shapes as the array API standard combines them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"

namespace capstan {

using Dims = std::vector<int64_t>;

struct Type {
  DType dtype = DType::kFloat32;
  Dims shape;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const;
  size_t bytes() const { return static_cast<size_t>(elements()) * element_bytes(dtype); }
  // A negative axis counts from the end.
  int64_t extent(int axis) const { return shape[axis < 0 ? axis + rank() : axis]; }
  // Such as "float32[2,3]".
  std::string to_string() const;

  bool operator==(const Type&) const = default;
};

// Every function below throws an Error on what it cannot accept.

DType dtype_numbered(int64_t number);
std::string to_string(const Dims& shape);
// Refuses a negative extent and a size over the limit.
int64_t count_elements(std::span<const int64_t> shape);
// Also refuses a rank over the limit, which values inside an op may exceed.
void check_limits(const Dims& shape);

// Within a kind, the wider dtype; across kinds, which the standard leaves open, the higher kind's.
DType promote(DType a, DType b);
// Integers and booleans become float32.
DType floating(DType dtype);
DType real_part(DType dtype);

// A set of kinds.
enum Kinds : uint8_t {
  kBools = 1,
  kIntegers = 2,
  kReals = 4,
  kComplexes = 8,
  kOrdered = kIntegers | kReals,
  kFloating = kReals | kComplexes,
  kNumbers = kIntegers | kFloating,
  kComparable = kBools | kOrdered,
  kBits = kBools | kIntegers,
  kComputable = kBools | kNumbers,
};
DType expect_kind(DType dtype, Kinds kinds);

// Refuses an integer outside the bounds.
int64_t within(std::string_view name, int64_t value, int64_t low, int64_t high = INT32_MAX);
// Refuses unless the operand has exactly that rank, or that shape.
void expect_rank(std::string_view name, const Type& type, int rank);
void expect_shape(std::string_view name, const Type& type, const Dims& shape);

Dims broadcast(const Dims& a, const Dims& b);
// From [-rank, rank) to [0, rank).
int normal_axis(int64_t axis, int rank);
// A flag for each axis. No axes means all of them.
std::vector<bool> axis_set(std::span<const int64_t> axes, int rank);
// The shape with each flagged axis set to 1, or else removed.
Dims reduced_shape(const Dims& shape, const std::vector<bool>& axes, bool keep);
Dims natural_order(int rank);
// The order of axes that moves axis `from` to position `to`.
Dims moving_axis(int rank, int from, int to);
Dims inverse_order(const Dims& order);

}  // namespace capstan
