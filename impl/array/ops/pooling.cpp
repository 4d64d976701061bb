#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/windows.h"
#include "base/error.h"

namespace capstan::array_ops {
namespace {

template <bool kMax>
Arrays pool(Builder& builder, const ArrayUse& use) {
  const DType dtype = expect_kind(floating(use.in[0].dtype), kReals);
  const Window window = pooling_window(use.in[0], use.ints);
  Type type{dtype, use.in[0].shape};
  type.shape.end()[-2] = window.out_height;
  type.shape.end()[-1] = window.out_width;
  Arrays operands{builder.contiguous(use.in[0], dtype), builder.temporary(type)};
  if (kMax) operands.push_back(builder.temporary(type));
  builder.emit(kMax ? Primitive::kMaxPool : Primitive::kAveragePool,
               {.dtype = dtype, .window = &window}, operands);
  return {operands.begin() + 1, operands.end()};
}

// The kernel notes where each maximum was in x's own dtype, and float32 counts only to 2^24.
bool has_vast_planes(const Value& x) {
  return x.rank() >= 2 && x.extent(-2) * x.extent(-1) > (1 << 24);
}

Values max_pool2d(Graph& /*graph*/, const ValueUse& use) {
  const Value& x = use.in[0];
  const Value y =
      call("max_pool_with_places",
           {has_vast_planes(x) ? astype(x, promote(x.dtype(), DType::kFloat64)) : x}, use.ints);
  return {astype(y, floating(x.dtype()))};
}

Values avg_pool2d(Graph& /*graph*/, const ValueUse& use) {
  const Window window = pooling_window(use.in[0].type(), use.ints);
  const bool whole = window.kernel_height == window.height && window.kernel_width == window.width &&
                     window.top == 0 && window.left == 0;
  if (!whole) return {call("average_windows", use.in, use.ints)};
  // The kernel fills its vectors with a row of outputs, and here there is only one.
  return {call("mean", {astype(use.in[0], expect_kind(floating(use.in[0].dtype()), kReals))},
               {1, -2, -1})};
}

Arrays unpool_max(Builder& builder, const ArrayUse& use) {
  const Array dx = builder.filled({use.in[0].dtype, use.ints}, 0);
  const auto as_columns = [&](const Array& x) {
    const int64_t plane = x.extent(-2) * x.extent(-1);
    return builder.reshape(builder.contiguous(x), {x.elements() / plane, plane, 1});
  };
  builder.emit(Primitive::kScatterAdd, {dx.dtype, Write::kAccumulate},
               {as_columns(use.in[1]), builder.integer(dx.extent(-2) * dx.extent(-1)),
                as_columns(use.in[0]), as_columns(dx)});
  return {dx};
}

Arrays unpool_average(Builder& builder, const ArrayUse& use) {
  const Array dx = builder.filled({use.in[0].dtype, use.list(6)}, 0);
  const Window window = pooling_window(dx, use.ints);
  builder.emit(Primitive::kAveragePoolGradient,
               {.dtype = dx.dtype, .write = Write::kAccumulate, .window = &window},
               {builder.contiguous(use.in[0]), dx});
  return {dx};
}

template <bool kMax>
Values pool1d(Graph& /*graph*/, const ValueUse& use) {
  const Dims& n = use.ints;
  const Value& x = use.in[0];
  // Rows of one plane share their set-up.
  const bool as_rows =
      x.rank() >= 2 && x.extent(-2) > 0 && !has_vast_planes(x) && n[0] < x.extent(-1);
  const Value y = call(kMax ? "max_pool2d" : "avg_pool2d",
                       {as_rows ? x : call("expand_dims", {x}, {-2})}, {1, n[0], 1, n[1], 0, n[2]});
  return {as_rows ? y : call("squeeze", {y}, {-2})};
}

}  // namespace

Window pooling_window(const Type& x, const Dims& ints) {
  if (x.rank() < 2) expect_rank("x", x, 2);
  const std::span kernel = std::span(ints).first(2);
  const Dims stride{ints[2] != 0 ? ints[2] : kernel[0], ints[3] != 0 ? ints[3] : kernel[1]};
  const Window window =
      sliding_window(x, kernel, stride, std::span(ints).subspan(4, 2), Dims{1, 1});
  // So that every window holds an element.
  within("padding", window.top, 0, kernel[0] / 2);
  within("padding", window.left, 0, kernel[1] / 2);
  if (window.height == 0 || window.width == 0)
    fail(Status::kShapeMismatch, "x is {}, whose planes are empty", x.to_string());
  return window;
}

#define CAPSTAN_1D "x kernel:int stride:int=0 padding:int=0"
#define CAPSTAN_2D \
  "x kernel_h:int kernel_w:int stride_h:int=0 stride_w:int=0 padding_h:int=0 padding_w:int=0"

std::vector<ArrayOp> pooling() {
  return {
      {3510, "max_pool1d", CAPSTAN_1D,
       "The maximum of each window along the last axis. A stride of 0 means the kernel's size; "
       "padding is at most half of that",
       pool1d<true>},
      {3511, "max_pool2d", CAPSTAN_2D, "As max_pool1d, over the last two axes", max_pool2d},
      {3512, "avg_pool1d", CAPSTAN_1D, "The mean of each window, with padding counted as zeros",
       pool1d<false>},
      {3513, "avg_pool2d", CAPSTAN_2D, "As avg_pool1d, over the last two axes", avg_pool2d},
      {ArrayOp::kInternal, "average_windows", CAPSTAN_2D, "", pool<false>,
       [](const Backward& use, size_t) {
         return call("unpool_average", {use.g()}, joined(use.ints, use.x().shape()));
       }},
      {ArrayOp::kInternal, "max_pool_with_places", CAPSTAN_2D " -> y places", "", pool<true>,
       [](const Backward& use, size_t) {
         return call("unpool_max", {use.g(), use.out[1]}, use.x().shape());
       }},
      {ArrayOp::kInternal, "unpool_max", "g places shape:ints", "", unpool_max, nullptr},
      {ArrayOp::kInternal, "unpool_average", "g window_and_shape:ints", "", unpool_average,
       nullptr},
  };
}

#undef CAPSTAN_1D
#undef CAPSTAN_2D

}  // namespace capstan::array_ops
