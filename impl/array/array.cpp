#include "array/array.h"

#include <algorithm>
#include <functional>

#include "base/error.h"

namespace capstan {

Array Array::filling(int32_t slot, const Type& type, const Dims& order) {
  Array array{type, slot, 0, Dims(type.shape.size())};
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    array.strides[*axis] = stride;
    stride *= std::max<int64_t>(type.shape[*axis], 1);
  }
  return array;
}

Array Array::filling(int32_t slot, const Type& type) {
  return filling(slot, type, natural_order(type.rank()));
}

bool Array::is_contiguous() const {
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; expected *= shape[axis--]) {
    if (shape[axis] != 1 && strides[axis] != expected) return elements() == 0;
  }
  return true;
}

bool Array::is_broadcast() const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) return true;
  }
  return false;
}

Dims Array::memory_order() const {
  Dims order = natural_order(rank());
  // An axis of one element has no place of its own, and a repeated one is best outermost.
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) {
    return shape[axis] <= 1 || strides[axis] == 0 ? INT64_MAX : strides[axis];
  });
  return order;
}

Array Array::permuted(const Dims& order) const {
  Array result = *this;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    result.shape[axis] = shape[order[axis]];
    result.strides[axis] = strides[order[axis]];
  }
  return result;
}

Array Array::moved(int from, int to) const {
  return permuted(moving_axis(rank(), normal_axis(from, rank()), normal_axis(to, rank())));
}

Array Array::narrowed(int axis, int64_t first, int64_t count, int64_t step) const {
  Array result = *this;
  result.shape[axis] = count;
  if (count > 0) result.offset += first * strides[axis];
  if (count > 1) result.strides[axis] *= step;
  return result;
}

Array Array::expanded(int axis) const {
  Array result = *this;
  const int place = normal_axis(axis, rank() + 1);
  result.shape.insert(result.shape.begin() + place, 1);
  result.strides.insert(result.strides.begin() + place, 0);
  return result;
}

Array Array::broadcast_to(const Dims& target) const {
  if (broadcast(shape, target) != target) {
    fail(Status::kShapeMismatch, "{} does not broadcast to {}", to_string(),
         capstan::to_string(target));
  }
  Array result{{dtype, target}, slot, offset, Dims(target.size())};
  const size_t added = target.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) result.strides[added + axis] = strides[axis];
  }
  return result;
}

std::optional<Array> Array::viewed_as(const Dims& target) const {
  Array result = filling(slot, {dtype, target});
  result.offset = offset;
  if (elements() <= 1) return result;
  // From the innermost axis out, each new axis takes its share of a run of evenly spaced elements.
  int next = rank() - 1;
  int64_t run = 1;
  int64_t stride = 0;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    while (run % target[axis] != 0) {
      while (shape[next] == 1) --next;
      if (run == 1) stride = strides[next];
      if (strides[next] != stride * run) return std::nullopt;
      run *= shape[next--];
    }
    result.strides[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return result;
}

View Array::matrix() const {
  const auto rows = static_cast<int32_t>(extent(-2));
  const auto cols = static_cast<int32_t>(extent(-1));
  // The stride of a single row or column is free, so it is made the one that kernels like.
  const auto col_stride = cols > 1 ? static_cast<int32_t>(strides[rank() - 1]) : 1;
  const int32_t lone_row_stride = col_stride == 1 ? cols : 1;
  const auto row_stride = rows > 1 ? static_cast<int32_t>(strides[rank() - 2]) : lone_row_stride;
  return {slot, static_cast<int32_t>(offset), rows, cols, row_stride, col_stride, dtype};
}

}  // namespace capstan
