#include "base/error.h"
#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

// A tensor read as planes: its last two axes are a plane, and the rest count channels.
struct Planes {
  int32_t height;
  int32_t width;
  View view;  // a row a channel
};

Planes planes_of(const Tensor& tensor) {
  const int rank = tensor.rank();
  const int32_t channels = tensor.shape->product(0, rank - 2);
  const int32_t height = rank >= 2 ? (*tensor.shape)[rank - 2] : 1;
  const int32_t width = tensor.rows().cols;
  return {height, width, tensor.as(channels, height * width)};
}

Planes planes_of(const Tensor& tensor, const Integer& channels) {
  const Planes planes = planes_of(tensor);
  if (planes.view.rows != channels.at_least(0)) {
    fail(Status::kShapeMismatch, "{} but {} is {}", tensor.describe(), channels.name,
         channels.value);
  }
  return planes;
}

// The operands of a convolution or of one of its gradients, by the part that they play.
struct Convolution {
  View input;
  View kernel;
  View output;
  Window window;
};

// Takes the eight integers that end opcodes 804 to 807.
Convolution take_geometry(Lowering& lowering, const Tensor& input, const Tensor& kernel,
                          const Tensor& output) {
  const Planes in = planes_of(input, lowering.next<Integer>());
  const Planes out = planes_of(output, lowering.next<Integer>());
  Window window{in.height, in.width, out.height, out.width};
  window.kernel_height = lowering.next<Integer>().at_least(1);
  window.kernel_width = lowering.next<Integer>().at_least(1);
  window.top = lowering.next<Integer>().at_least(0);
  window.left = lowering.next<Integer>().at_least(0);
  window.stride_height = lowering.next<Integer>().at_least(1);
  window.stride_width = lowering.next<Integer>().at_least(1);
  expect_size(
      kernel,
      capped_product({out.view.rows, in.view.rows, window.kernel_height, window.kernel_width}),
      {input, output});
  const int32_t taps = out.view.rows > 0 ? kernel.size() / out.view.rows : 0;
  return {in.view, kernel.as(out.view.rows, taps), out.view, window};
}

// One plane with no padding. The output's shape sets how far the kernel slides.
Convolution single_plane(const Tensor& input, const Tensor& kernel, const Tensor& output) {
  const View x = input.matrix();
  const View k = kernel.matrix();
  const View y = output.matrix();
  if (kernel.size() == 0) fail(Status::kShapeMismatch, "{}, which is empty", kernel.describe());
  expect_fit(y.rows <= x.rows && y.cols <= x.cols, output, input);
  return {input.flat(), kernel.flat(), output.flat(),
          Window{x.rows, x.cols, y.rows, y.cols, k.rows, k.cols}};
}

void forward(Lowering& lowering, const Convolution& conv, const View& bias) {
  lowering.emit(Primitive::kConvolve, kOverwrite, conv.window,
                {conv.input, conv.kernel, bias, conv.output});
}

void input_gradient(Lowering& lowering, const Convolution& conv) {
  if (conv.output.elements() == 0) return;
  lowering.emit(Primitive::kConvolveInputGradient, kAccumulate, conv.window,
                {conv.output, conv.kernel, conv.input});
}

void kernel_gradient(Lowering& lowering, const Convolution& conv) {
  if (conv.output.elements() == 0) return;
  lowering.emit(Primitive::kConvolveKernelGradient, kAccumulate, conv.window,
                {conv.input, conv.output, conv.kernel});
}

void plane_forward(Lowering& lowering, const Tensor& x, const Tensor& k, const Tensor& y) {
  forward(lowering, single_plane(x, k, y), lowering.constant(0));
}

void plane_input_gradient(Lowering& lowering, const Tensor& g, const Tensor& k, const Tensor& dx) {
  input_gradient(lowering, single_plane(dx, k, g));
}

void plane_kernel_gradient(Lowering& lowering, const Tensor& x, const Tensor& g, const Tensor& dk) {
  kernel_gradient(lowering, single_plane(x, dk, g));
}

void multi_forward(Lowering& lowering, const Tensor& x, const Tensor& w, const Tensor& bias,
                   const Tensor& y) {
  const Convolution conv = take_geometry(lowering, x, w, y);
  expect_size(bias, conv.output.rows, {y});
  forward(lowering, conv, bias.column());
}

void multi_input_gradient(Lowering& lowering, const Tensor& g, const Tensor& w, const Tensor& dx) {
  input_gradient(lowering, take_geometry(lowering, dx, w, g));
}

void multi_kernel_gradient(Lowering& lowering, const Tensor& x, const Tensor& g, const Tensor& dw,
                           const Tensor& dbias) {
  const Convolution conv = take_geometry(lowering, x, dw, g);
  expect_size(dbias, conv.output.rows, {g});
  kernel_gradient(lowering, conv);
  lowering.sum_rows<formula::Copy>(kAccumulate, {conv.output}, dbias.column());
}

// `output` holds the columns of `input`'s windows.
Convolution unfolding(const Tensor& input, const Tensor& columns, const Integer& kernel_height,
                      const Integer& kernel_width) {
  const Planes in = planes_of(input);
  const int32_t height = kernel_height.within(1, int64_t{in.height} + 1);
  const int32_t width = kernel_width.within(1, int64_t{in.width} + 1);
  const Window window{in.height, in.width, in.height - height + 1, in.width - width + 1,
                      height,    width};
  const int32_t positions = window.out_height * window.out_width;
  expect_size(columns, capped_product({in.view.rows, height, width, positions}), {input});
  return {
      in.view, {}, columns.as(positions > 0 ? columns.size() / positions : 0, positions), window};
}

void unfold(Lowering& lowering, const Tensor& x, const Tensor& y, const Integer& kernel_height,
            const Integer& kernel_width) {
  const Convolution conv = unfolding(x, y, kernel_height, kernel_width);
  lowering.emit(Primitive::kUnfold, kOverwrite, conv.window, {conv.input, conv.output});
}

void fold(Lowering& lowering, const Tensor& g, const Tensor& dx, const Integer& kernel_height,
          const Integer& kernel_width) {
  const Convolution conv = unfolding(dx, g, kernel_height, kernel_width);
  if (g.size() == 0) return;
  lowering.emit(Primitive::kFold, kAccumulate, conv.window, {conv.output, conv.input});
}

}  // namespace

#define CAPSTAN_GEOMETRY " cin:int cout:int kh:int kw:int top:int left:int sh:int sw:int"

std::vector<Op> convolution_ops() {
  return {
      {800, "CONV2D_FORWARD", "x k =y",
       "`y[i,j] = sum(x[i+u, j+v] * k[u,v])` on one plane, for as many i and j as y has",
       lowered_by(plane_forward)},
      {801, "CONV2D_BACKWARD_INPUT", "g k +dx", "Adds CONV2D_FORWARD's gradient for x",
       lowered_by(plane_input_gradient)},
      {803, "CONV2D_BACKWARD_KERNEL", "x g +dk", "Adds CONV2D_FORWARD's gradient for k",
       lowered_by(plane_kernel_gradient)},
      {804, "CONV2D_MULTI_FORWARD", "x w bias =y" CAPSTAN_GEOMETRY,
       "`y[o,i,j] = bias[o] + sum(x[c, i*sh+u-top, j*sw+v-left] * w[o,c,u,v])`, with zeros around "
       "x. The last two axes of x and y give their planes' sizes; w may have any shape",
       lowered_by(multi_forward)},
      {805, "CONV2D_MULTI_BACKWARD_INPUT", "g w +dx" CAPSTAN_GEOMETRY,
       "Adds CONV2D_MULTI_FORWARD's gradient for x", lowered_by(multi_input_gradient)},
      {807, "CONV2D_MULTI_BACKWARD_WEIGHT", "x g +dw +dbias" CAPSTAN_GEOMETRY,
       "Adds CONV2D_MULTI_FORWARD's gradients for w and bias", lowered_by(multi_kernel_gradient)},
      {808, "IM2COL", "x =y kh:int kw:int",
       "`y[(c,u,v), (i,j)] = x[c, i+u, j+v]` for each window that fits in x's planes",
       lowered_by(unfold)},
      {809, "COL2IM", "g +dx kh:int kw:int", "Adds IM2COL's gradient", lowered_by(fold)},
  };
}

#undef CAPSTAN_GEOMETRY

}  // namespace capstan
