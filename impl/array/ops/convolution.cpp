#include <algorithm>
#include <array>

#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/windows.h"
#include "array/reduce.h"
#include "base/error.h"

namespace capstan::array_ops {
namespace {

Window checked_window(const Dims& x, const Dims& weight, std::span<const int64_t> ints) {
  const int64_t groups = within("groups", ints[6], 1);
  if (x[1] != weight[1] * groups || weight[0] % groups != 0) {
    fail(Status::kShapeMismatch,
         "x is {}, with its channels on axis 1, but weight is {} with {} group(s)", to_string(x),
         to_string(weight), groups);
  }
  return sliding_window({DType::kFloat32, x}, std::span(weight).last(2), ints.first(2),
                        ints.subspan(2, 2), ints.subspan(4, 2));
}

// A convolution's sizes, from the shapes of x and the weight and from conv2d's integers.
//
// Small planes fill vectors badly, so their images are interleaved, pixel by pixel. That makes one
// wide image, whose window is dilated and padded by as many times.
struct Geometry {
  Geometry(const Dims& x, const Dims& weight, const Dims& ints)
      : window(checked_window(x, weight, ints)),
        batch(x[0]),
        groups(ints[6]),
        result{batch, weight[0], window.out_height, window.out_width},
        is_depthwise(weight[0] == groups && weight[1] == 1) {
    constexpr int64_t kSmallPlane = 64;
    count_elements(result);
    const int64_t widest =
        std::max<int64_t>(window.width + 2 * int64_t{window.left}, window.dilation_width);
    interleaves = batch > 1 && !is_depthwise && window.stride_width == 1 &&
                  result[2] * result[3] < kSmallPlane && widest * batch <= INT32_MAX;
    if (!interleaves) return;
    for (int32_t* size : {&window.width, &window.out_width, &window.left, &window.dilation_width})
      *size *= static_cast<int32_t>(batch);
    batch = 1;
  }

  Array new_images(Builder& builder, const Type& type) const {
    return builder.temporary(type, interleaves ? Dims{1, 2, 3, 0} : natural_order(4));
  }

  // [batch, groups, channels, positions]
  Array planes(Builder& builder, const Array& x, DType dtype) const {
    const int64_t positions = x.shape[2] * x.shape[3] * (interleaves ? x.shape[0] : 1);
    return builder.reshape(builder.contiguous(interleaves ? x.moved(0, -1) : x, dtype),
                           {batch, groups, x.shape[1] / groups, positions});
  }

  // [groups, outputs, taps]
  Array kernels(Builder& builder, const Array& weight, DType dtype) const {
    const int64_t taps = count_elements(std::span(weight.shape).subspan(1));
    return builder.reshape(builder.contiguous(weight, dtype),
                           {groups, weight.shape[0] / groups, taps});
  }

  NodeOptions options(DType dtype) const { return {.dtype = dtype, .window = &window}; }

  Window window;
  int64_t batch;
  int64_t groups;
  Dims result;
  bool is_depthwise;
  bool interleaves;
};

// Whether wide windows tile the image, as when it is cut into patches.
bool is_tiling(const Window& w) {
  constexpr int32_t kWide = 8;
  return w.kernel_width >= kWide && w.stride_width == w.kernel_width &&
         w.stride_height == w.kernel_height && w.top == 0 && w.left == 0 &&
         w.dilation_height == 1 && w.dilation_width == 1;
}

// Each tap of each channel as a channel of its own, which one transposition gives.
Array taps_as_channels(Builder& builder, const Array& x, const Window& w) {
  const Array covered = x.narrowed(2, 0, int64_t{w.out_height} * w.kernel_height)
                            .narrowed(3, 0, int64_t{w.out_width} * w.kernel_width);
  const Array tiles = builder.reshape(covered, {x.shape[0], x.shape[1], w.out_height,
                                                w.kernel_height, w.out_width, w.kernel_width});
  return builder.reshape(
      tiles.permuted({0, 1, 3, 5, 2, 4}),
      {x.shape[0], x.shape[1] * w.kernel_height * w.kernel_width, w.out_height, w.out_width});
}

Arrays conv2d(Builder& builder, const ArrayUse& use) {
  const Array& x = use.in[0];
  const Array& weight = use.in[1];
  expect_rank("x", x, 4);
  expect_rank("weight", weight, 4);
  const Geometry geometry(x.shape, weight.shape, use.ints);
  if (is_tiling(geometry.window)) {
    const Dims flat{weight.shape[0], count_elements(std::span(weight.shape).subspan(1)), 1, 1};
    return conv2d(builder, {{{1, 1, 0, 0, 1, 1, geometry.groups}, {}},
                            {taps_as_channels(builder, x, geometry.window),
                             builder.reshape(weight, flat), use.in[2]}});
  }
  const Dims outputs{weight.shape[0]};
  const Array bias =
      use.in[2].present() ? use.in[2] : builder.constant(weight.dtype, 0).broadcast_to(outputs);
  expect_shape("bias", bias, outputs);
  const DType dtype = expect_kind(promote(promote(x.dtype, weight.dtype), bias.dtype), kReals);
  const Array y = geometry.new_images(builder, {dtype, geometry.result});
  builder.emit(Primitive::kConvolve, geometry.options(dtype),
               {geometry.planes(builder, x, dtype), geometry.kernels(builder, weight, dtype),
                builder.reshape(builder.cast(bias, dtype),
                                {geometry.groups, outputs[0] / geometry.groups, 1}),
                geometry.planes(builder, y, dtype)});
  return {y};
}

Arrays input_gradient(Builder& builder, const ArrayUse& use) {
  const Array& g = use.in[0];
  const Type type{g.dtype, use.list(7)};
  if (g.elements() == 0) return {builder.filled(type, 0)};
  const Geometry geometry(type.shape, use.in[1].shape, use.ints);
  const Array dx = geometry.new_images(builder, type);
  builder.emit(Primitive::kConvolveInputGradient, geometry.options(g.dtype),
               {geometry.planes(builder, g, g.dtype), geometry.kernels(builder, use.in[1], g.dtype),
                geometry.planes(builder, dx, g.dtype)});
  return {dx};
}

// How many parts of the batch add up their own copy of the gradient, for threads to share.
int64_t batch_parts(const Geometry& geometry, int64_t weight_elements) {
  constexpr int64_t kMostElements = 1 << 20;
  const int64_t batch = geometry.batch;
  // With nothing to add up, its channels can be done side by side.
  if (geometry.is_depthwise && batch * weight_elements <= 4 * kMostElements) return batch;
  for (const int64_t parts : {int64_t{8}, int64_t{6}, int64_t{4}, int64_t{2}, batch}) {
    if (batch % parts == 0 && parts * weight_elements <= kMostElements) return parts;
  }
  return 1;
}

Arrays kernel_gradient(Builder& builder, const ArrayUse& use) {
  const Array& g = use.in[1];
  const Type type{g.dtype, use.list(7)};
  if (g.elements() == 0) return {builder.filled(type, 0)};
  const Geometry geometry(use.in[0].shape, type.shape, use.ints);
  const int64_t parts = batch_parts(geometry, type.elements());
  const auto in_parts = [&](const Array& x) {
    const Array planes = geometry.planes(builder, x, g.dtype);
    return builder.reshape(planes, joined({parts, geometry.batch / parts},
                                          {planes.shape.begin() + 1, planes.shape.end()}));
  };
  const int64_t taps = type.elements() / type.shape[0];
  const Array partial = builder.temporary(
      {g.dtype, {parts, 1, geometry.groups, type.shape[0] / geometry.groups, taps}});
  builder.emit(Primitive::kConvolveKernelGradient, geometry.options(g.dtype),
               {in_parts(use.in[0]), in_parts(g), partial});
  if (parts == 1) return {builder.reshape(partial, type.shape)};
  return {builder.reshape(
      sum_of(builder, kFormula<formula::Copy>, {partial}, {true, false, false, false, false}),
      type.shape)};
}

Value conv2d_gradient(const Backward& use, size_t input) {
  const Dims ints = joined(use.ints, use.in[input].shape());
  if (input == 0) return call("conv2d_input_gradient", {use.g(), use.in[1]}, ints);
  if (input == 1) return call("conv2d_kernel_gradient", {use.x(), use.g()}, ints);
  return call("sum", {use.g()}, {0, 0, 2, 3});
}

Values conv1d(Graph& /*graph*/, const ValueUse& use) {
  expect_rank("x", use.in[0].type(), 3);
  expect_rank("weight", use.in[1].type(), 3);
  const Dims& n = use.ints;
  const Value y = call(
      "conv2d",
      {call("expand_dims", {use.in[0]}, {2}), call("expand_dims", {use.in[1]}, {2}), use.in[2]},
      {1, n[0], 0, n[1], 1, n[2], n[3]});
  return {call("squeeze", {y}, {2})};
}

}  // namespace

Window sliding_window(const Type& x, std::span<const int64_t> kernel,
                      std::span<const int64_t> stride, std::span<const int64_t> padding,
                      std::span<const int64_t> dilation) {
  std::array<int32_t, 2> out{};
  for (const int axis : {0, 1}) {
    const int64_t reach = (within("the kernel's extent", kernel[axis], 1) - 1) *
                              within("dilation", dilation[axis], 1) +
                          1;
    const int64_t padded = within("the padded extent",
                                  x.extent(axis - 2) + 2 * within("padding", padding[axis], 0), 0);
    if (reach > padded) {
      fail(Status::kShapeMismatch, "a window of {} does not fit in the padded extent {} of {}",
           reach, padded, to_string(x.shape));
    }
    out[axis] = static_cast<int32_t>((padded - reach) / within("stride", stride[axis], 1) + 1);
  }
  const auto n = [](int64_t value) { return static_cast<int32_t>(value); };
  return {n(x.extent(-2)), n(x.extent(-1)), out[0],         out[1],
          n(kernel[0]),    n(kernel[1]),    n(stride[0]),   n(stride[1]),
          n(padding[0]),   n(padding[1]),   n(dilation[0]), n(dilation[1])};
}

std::vector<ArrayOp> convolution() {
  return {
      {3500, "conv1d", "x weight bias? stride:int=1 padding:int=0 dilation:int=1 groups:int=1",
       "Cross-correlates x [batch, inputs, length] with weight [outputs, inputs / groups, kernel]",
       conv1d},
      {3501, "conv2d",
       "x weight bias? stride_h:int=1 stride_w:int=1 padding_h:int=0 padding_w:int=0 "
       "dilation_h:int=1 dilation_w:int=1 groups:int=1",
       "Cross-correlates x [batch, inputs, height, width] with weight [outputs, inputs / groups, "
       "kernel height, kernel width]",
       conv2d, conv2d_gradient},
      {ArrayOp::kInternal, "conv2d_input_gradient", "g weight geometry_and_shape:ints", "",
       input_gradient, nullptr},
      {ArrayOp::kInternal, "conv2d_kernel_gradient", "x g geometry_and_shape:ints", "",
       kernel_gradient, nullptr},
  };
}

}  // namespace capstan::array_ops
