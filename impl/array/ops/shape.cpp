#include <algorithm>
#include <cstdlib>
#include <utility>

#include "array/graph.h"
#include "array/ops/families.h"
#include "base/error.h"
#include "base/sizes.h"

namespace capstan::array_ops {
namespace {

Arrays lower_reshape(Builder& builder, const ArrayUse& use) {
  Dims shape = use.ints;
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const int64_t known = count_elements(shape);
    if (known == 0 || use.in[0].elements() % known != 0) {
      fail(Status::kShapeMismatch, "{} cannot be reshaped to {}", use.in[0].to_string(),
           to_string(use.ints));
    }
    *open = use.in[0].elements() / known;
  }
  return {builder.reshape(use.in[0], shape)};
}

Value reshaped_back(const Backward& use, size_t /*input*/) {
  return reshape(use.g(), use.x().shape());
}

Values flatten(Graph& /*graph*/, const ValueUse& use) {
  const Dims& shape = use.in[0].shape();
  const int first = normal_axis(use.ints[0], use.in[0].rank());
  const int64_t rest = count_elements(std::span(shape).subspan(first));
  return {reshape(use.in[0], joined({shape.begin(), shape.begin() + first}, {rest}))};
}

Values expand_dims(Graph& /*graph*/, const ValueUse& use) {
  Dims shape = use.in[0].shape();
  shape.insert(shape.begin() + normal_axis(use.ints[0], use.in[0].rank() + 1), 1);
  return {reshape(use.in[0], shape)};
}

Values squeeze(Graph& /*graph*/, const ValueUse& use) {
  const Value& x = use.in[0];
  std::vector<bool> axes = axis_set(use.ints, x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.extent(axis) == 1 || !axes[axis]) continue;
    if (!use.ints.empty())
      fail(Status::kShapeMismatch, "axis {} of {} is not of one element", axis,
           x.type().to_string());
    axes[axis] = false;
  }
  return {reshape(x, reduced_shape(x.shape(), axes, false))};
}

Dims checked_order(const Dims& axes, const Type& x) {
  if (std::ssize(axes) != x.rank()) {
    fail(Status::kShapeMismatch, "x is {} but {} axes are given", x.to_string(), axes.size());
  }
  axis_set(axes, x.rank());
  Dims order;
  for (const int64_t axis : axes) order.push_back(normal_axis(axis, x.rank()));
  return order;
}

Arrays permute(Builder& /*builder*/, const ArrayUse& use) {
  return {use.in[0].permuted(checked_order(use.ints, use.in[0]))};
}

Value permute_gradient(const Backward& use, size_t /*input*/) {
  return call("permute_dims", {use.g()}, inverse_order(checked_order(use.ints, use.x().type())));
}

Arrays lower_broadcast(Builder& /*builder*/, const ArrayUse& use) {
  count_elements(use.ints);
  return {use.in[0].broadcast_to(use.ints)};
}

Arrays lower_narrow(Builder& /*builder*/, const ArrayUse& use) {
  const Dims& n = use.ints;
  return {use.in[0].narrowed(static_cast<int>(n[0]), n[1], n[2], n[3])};
}

Value narrow_gradient(const Backward& use, size_t /*input*/) {
  const Dims& n = use.ints;
  return call("widen", {use.g()}, {n[0], n[1], use.x().shape()[n[0]], n[3]});
}

// Fills y along the axis, but for [first, first + count), which it returns.
Array fill_around(Builder& builder, const Array& filler, const Array& y, int axis, int64_t first,
                  int64_t count) {
  builder.copy_into(filler, y.narrowed(axis, 0, first));
  builder.copy_into(filler, y.narrowed(axis, first + count, y.shape[axis] - first - count));
  return y.narrowed(axis, first, count);
}

// The opposite of narrow: x is spread along an axis of `extent`, among zeros.
Arrays widen(Builder& builder, const ArrayUse& use) {
  const Array& x = use.in[0];
  const auto axis = static_cast<int>(use.ints[0]);
  const int64_t first = use.ints[1];
  const int64_t step = use.ints[3];
  Type type = x.type();
  type.shape[axis] = use.ints[2];
  const Array y = builder.temporary(type);
  const int64_t spared = step == 1 ? x.shape[axis] : 0;
  fill_around(builder, builder.constant(x.dtype, 0), y, axis, step == 1 ? first : 0, spared);
  builder.copy_into(x, y.narrowed(axis, first, x.shape[axis], step));
  return {y};
}

Value widen_gradient(const Backward& use, size_t /*input*/) {
  const Dims& n = use.ints;
  return call("narrow", {use.g()}, {n[0], n[1], use.x().shape()[n[0]], n[3]});
}

// Reverses the middle axis of [outer, axis, inner].
Array reversed(Builder& builder, const Array& x) {
  const Array y = builder.temporary(x);
  if (x.shape[2] > 1) {
    builder.emit(Primitive::kReverseColumns, {y.dtype}, {x, y});
  } else {
    builder.emit(Primitive::kReverseRows, {y.dtype}, {x.moved(2, 0), y.moved(2, 0)});
  }
  return y;
}

Arrays flip(Builder& builder, const ArrayUse& use) {
  const std::span shape(use.in[0].shape);
  const std::vector<bool> axes = axis_set(use.ints, use.in[0].rank());
  if (use.in[0].elements() == 0) return use.in;
  Array y = use.in[0];
  // Neighbouring axes are reversed as one.
  for (size_t first = 0, last = 0; first < shape.size(); first = ++last) {
    while (last < shape.size() && axes[last]) ++last;
    const int64_t extent = count_elements(shape.subspan(first, last - first));
    if (extent == 1) continue;
    const int64_t inner = count_elements(shape.subspan(last));
    y = builder.reshape(y, {y.elements() / extent / inner, extent, inner});
    y = reversed(builder, inner == 1 || y.strides.back() == 1 ? y : builder.contiguous(y));
  }
  return {builder.reshape(y, use.in[0].shape)};
}

Value flip_gradient(const Backward& use, size_t /*input*/) {
  return call("flip", {use.g()}, use.ints);
}

void expect_groups(const ValueUse& use, size_t size) {
  if (use.ints.size() % size == 0 && std::cmp_less_equal(use.ints.size() / size, use.in[0].rank()))
    return;
  fail(Status::kInvalidArgument, "x is {} but {} integers are given, where each axis takes {}",
       use.in[0].type().to_string(), use.ints.size(), size);
}

Values slice(Graph& /*graph*/, const ValueUse& use) {
  expect_groups(use, 3);
  Value y = use.in[0];
  Dims backwards;
  for (int axis = 0; std::cmp_less(axis, use.ints.size() / 3); ++axis) {
    const int64_t extent = y.extent(axis);
    const int64_t step = std::clamp<int64_t>(use.ints[3 * axis + 2], -INT32_MAX, INT32_MAX);
    if (step == 0) fail(Status::kOutOfRange, "the step of axis {} is 0", axis);
    const int64_t low = step > 0 ? 0 : -1;
    const auto bound = [&](int64_t index) {
      return std::clamp(index < 0 ? index + extent : index, low, extent + low);
    };
    const int64_t start = bound(use.ints[3 * axis]);
    const int64_t distance = (bound(use.ints[3 * axis + 1]) - start) * (step > 0 ? 1 : -1);
    const int64_t count = distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
    const int64_t first = count == 0 ? 0 : std::min(start, start + (count - 1) * step);
    if (count < extent) y = call("narrow", {y}, {axis, first, count, std::abs(step)});
    if (step < 0 && count > 1) backwards.push_back(axis);
  }
  return {backwards.empty() ? y : call("flip", {y}, backwards)};
}

Values pad(Graph& /*graph*/, const ValueUse& use) {
  expect_groups(use, 2);
  constant(use.in[0], use.floats[0]);  // refuses a value that the dtype cannot hold
  int64_t added = 0;
  for (const int64_t width : use.ints) added += within("a width", width, 0);
  return {added > 0 ? call("surround", use.in, use.ints, use.floats) : use.in[0]};
}

Arrays surround(Builder& builder, const ArrayUse& use) {
  const Array& x = use.in[0];
  Type type = x.type();
  for (size_t i = 0; i < use.ints.size(); ++i) type.shape[i / 2] += use.ints[i];
  const Array y = builder.temporary(type);
  const Array filler = builder.constant(x.dtype, use.floats[0]);
  Array inside = y;
  for (int axis = 0; std::cmp_less(axis, use.ints.size() / 2); ++axis)
    inside = fill_around(builder, filler, inside, axis, use.ints[2 * axis], x.shape[axis]);
  builder.copy_into(x, inside);
  return {y};
}

Value surround_gradient(const Backward& use, size_t /*input*/) {
  Value g = use.g();
  for (int axis = 0; std::cmp_less(axis, use.ints.size() / 2); ++axis)
    g = narrow(g, axis, use.ints[2 * axis], use.x().extent(axis));
  return g;
}

Arrays concat(Builder& builder, const ArrayUse& use) {
  Type type = use.in[0].type();
  const int axis = normal_axis(use.ints[0], type.rank());
  int64_t total = 0;
  for (const Array& x : use.in) {
    if (x.rank() == type.rank()) type.shape[axis] = x.shape[axis];
    if (x.shape != type.shape) {
      fail(Status::kShapeMismatch, "{} and {} cannot be joined along axis {}",
           use.in[0].to_string(), x.to_string(), axis);
    }
    type.dtype = promote(type.dtype, x.dtype);
    total += x.shape[axis];
  }
  type.shape[axis] = total;
  const Array y = builder.temporary(type);
  int64_t first = 0;
  for (const Array& x : use.in) {
    builder.copy_into(x, y.narrowed(axis, first, x.shape[axis]));
    first += x.shape[axis];
  }
  return {y};
}

Value concat_gradient(const Backward& use, size_t input) {
  const int axis = normal_axis(use.ints[0], use.y().rank());
  if (use.shared.empty()) {
    Dims sizes{axis};
    for (const Value& x : use.in) sizes.push_back(x.extent(axis));
    use.shared = call_many("split", {use.g()}, sizes);
  }
  return use.shared[input];
}

Arrays split(Builder& /*builder*/, const ArrayUse& use) {
  const Array& x = use.in[0];
  const int axis = normal_axis(use.ints[0], x.rank());
  Arrays parts;
  int64_t first = 0;
  for (const int64_t size : use.list(1)) {
    parts.push_back(x.narrowed(axis, first, within("a size", size, 0, x.shape[axis] - first)));
    first += size;
  }
  if (first != x.shape[axis]) {
    fail(Status::kShapeMismatch, "x is {} but the sizes add up to {}", x.to_string(), first);
  }
  return parts;
}

Value split_gradient(const Backward& use, size_t /*input*/) {
  Values parts = use.gradients;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].present()) parts[i] = full(*use.x().graph, use.out[i].type(), 0);
  }
  return call("concat", parts, {use.ints[0]});
}

Values stack(Graph& /*graph*/, const ValueUse& use) {
  Values slices;
  for (const Value& x : use.in) {
    expect_shape("an input", x.type(), use.in[0].shape());
    slices.push_back(call("expand_dims", {x}, use.ints));
  }
  return {call("concat", slices, use.ints)};
}

Values unstack(Graph& /*graph*/, const ValueUse& use) {
  const int axis = normal_axis(use.ints[0], use.in[0].rank());
  const int64_t count = within("the axis's extent", use.in[0].extent(axis), 0, kMaxListLength);
  Values slices = call_many("split", use.in, joined({axis}, Dims(count, 1)));
  for (Value& part : slices) part = call("squeeze", {part}, {axis});
  return slices;
}

}  // namespace

std::vector<ArrayOp> shape() {
  return {
      {3300, "reshape", "x shape:ints",
       "The same elements in another shape, one of whose extents may be -1", lower_reshape,
       reshaped_back},
      {3301, "flatten", "x first:int=1", "Joins the axes from `first` on into one", flatten},
      {3302, "expand_dims", "x axis:int=0", "Inserts an axis of one element", expand_dims},
      {3303, "squeeze", "x axes:ints",
       "Removes these axes of one element, or all such if none is given", squeeze},
      {3304, "permute_dims", "x axes:ints", "Axis i of the result is axis `axes[i]` of x", permute,
       permute_gradient},
      {3305, "matrix_transpose", "x", "Swaps the last two axes",
       [](Graph&, const ValueUse& use) -> Values { return {transpose(use.in[0])}; }},
      {3306, "broadcast_to", "x shape:ints", "Repeats x to fill the shape", lower_broadcast,
       [](const Backward& use, size_t) { return use.g(); }},
      {3307, "slice", "x bounds:ints",
       "A start, stop and step for each of the leading axes, as in Python. Bounds are clamped, so "
       "INT64_MAX and INT64_MIN stand for the ends",
       slice},
      {3308, "flip", "x axes:ints", "Reverses these axes, or all if none is given", flip,
       flip_gradient},
      {3309, "pad", "x widths:ints value:float=0",
       "A width before and one after for each of the leading axes", pad},
      {3310, "concat", "xs[] axis:int=0", "Joins along an axis", concat, concat_gradient},
      {3311, "split", "x axis:int sizes:ints -> parts[]",
       "Cuts along an axis, into one result for each size", split, split_gradient},
      {3312, "stack", "xs[] axis:int=0", "Joins along a new axis", stack},
      {3313, "unstack", "x axis:int=0 -> parts[]",
       "One result for each index on the axis, of which there may be up to 2^20", unstack},
      {ArrayOp::kInternal, "narrow", "x axis:int first:int count:int step:int", "", lower_narrow,
       narrow_gradient},
      {ArrayOp::kInternal, "widen", "x axis:int first:int extent:int step:int", "", widen,
       widen_gradient},
      {ArrayOp::kInternal, "surround", "x widths:ints value:float", "", surround,
       surround_gradient},
  };
}

}  // namespace capstan::array_ops
