#include "array/type.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/sizes.h"

namespace capstan {

int64_t Type::elements() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::string Type::to_string() const {
  return text("{}{}", name_of(dtype), capstan::to_string(shape));
}

DType dtype_numbered(int64_t number) {
  if (number < 0 || std::cmp_greater_equal(number, kDTypes.size())) {
    fail(Status::kWrongDType, "{} is not a dtype", number);
  }
  return static_cast<DType>(number);
}

std::string to_string(const Dims& shape) {
  std::string extents;
  for (const int64_t extent : shape) extents += text("{}{}", extents.empty() ? "" : ",", extent);
  return text("[{}]", extents);
}

int64_t count_elements(std::span<const int64_t> shape) {
  const auto describe = [&] { return to_string(Dims(shape.begin(), shape.end())); };
  int64_t bound = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) fail(Status::kInvalidArgument, "shape {} has a negative extent", describe());
    bound = capped_product({bound, std::max<int64_t>(extent, 1)});
  }
  if (bound > kMaxElements) {
    fail(Status::kLimitExceeded, "shape {} is over the limit of {} elements", describe(),
         kMaxElements);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bound;
}

void check_limits(const Dims& shape) {
  if (shape.size() > kMaxRank) {
    fail(Status::kLimitExceeded, "rank {} is over the limit of {}", shape.size(), kMaxRank);
  }
  count_elements(shape);
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  expect_kind(a, kComputable);
  expect_kind(b, kComputable);
  if (kind_of(a) < kind_of(b)) std::swap(a, b);
  if (a == DType::kComplex64 && is_double_precision(b)) return DType::kComplex128;
  return kind_of(a) == kind_of(b) && element_bytes(b) > element_bytes(a) ? b : a;
}

DType floating(DType dtype) { return kind_of(dtype) < Kind::kReal ? DType::kFloat32 : dtype; }

DType real_part(DType dtype) {
  if (kind_of(dtype) != Kind::kComplex) return dtype;
  return is_double_precision(dtype) ? DType::kFloat64 : DType::kFloat32;
}

DType expect_kind(DType dtype, Kinds kinds) {
  if (kind_of(dtype) == Kind::kHalf) {
    fail(Status::kWrongDType, "{} is for storage only: convert it with astype", name_of(dtype));
  }
  if ((kinds >> static_cast<int>(kind_of(dtype)) & 1) != 0) return dtype;
  std::string wanted;
  int bit = 0;
  for (const char* kind : {"bool", "an integer", "a real floating-point", "a complex"}) {
    if ((kinds >> bit++ & 1) != 0) wanted += text("{}{}", wanted.empty() ? "" : " or ", kind);
  }
  fail(Status::kWrongDType, "{} was given where {} dtype is needed", name_of(dtype), wanted);
}

int64_t within(std::string_view name, int64_t value, int64_t low, int64_t high) {
  if (value < low) fail(Status::kOutOfRange, "{} is {} but must be at least {}", name, value, low);
  if (value > high) fail(Status::kOutOfRange, "{} is {} but must be at most {}", name, value, high);
  return value;
}

void expect_rank(std::string_view name, const Type& type, int rank) {
  if (type.rank() == rank) return;
  fail(Status::kShapeMismatch, "{} is {} but must have rank {}", name, type.to_string(), rank);
}

void expect_shape(std::string_view name, const Type& type, const Dims& shape) {
  if (type.shape == shape) return;
  fail(Status::kShapeMismatch, "{} is {} but must be {}", name, type.to_string(), to_string(shape));
}

Dims broadcast(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  auto extent = result.rbegin();
  for (auto other = shorter.rbegin(); other != shorter.rend(); ++other, ++extent) {
    if (*extent == 1) *extent = *other;
    if (*other != 1 && *other != *extent) {
      fail(Status::kShapeMismatch, "shapes {} and {} do not broadcast", to_string(a), to_string(b));
    }
  }
  count_elements(result);
  return result;
}

int normal_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(Status::kOutOfRange, "axis {} is out of range for rank {}", axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<bool> axis_set(std::span<const int64_t> axes, int rank) {
  std::vector<bool> set(rank, axes.empty());
  for (const int64_t axis : axes) {
    if (set[normal_axis(axis, rank)]) fail(Status::kOutOfRange, "axis {} is given twice", axis);
    set[normal_axis(axis, rank)] = true;
  }
  return set;
}

Dims reduced_shape(const Dims& shape, const std::vector<bool>& axes, bool keep) {
  Dims result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (keep || !axes[axis]) result.push_back(axes[axis] ? 1 : shape[axis]);
  }
  return result;
}

Dims natural_order(int rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Dims moving_axis(int rank, int from, int to) {
  Dims order = natural_order(rank);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return order;
}

Dims inverse_order(const Dims& order) {
  Dims inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
  return inverse;
}

}  // namespace capstan
