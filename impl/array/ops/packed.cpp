// The internal ops that stand in for others once their weights are frozen: see graph/frozen.h. They
// leave images with their channels innermost.
#include <span>

#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/windows.h"

namespace capstan::array_ops {
namespace {

// A row for each pixel of each image.
Array pixels_of(Builder& builder, const Array& images) {
  return builder.rows(images.moved(1, -1), images.dtype);
}

Array new_images(Builder& builder, const Array& x, int64_t channels, const Window& window) {
  return builder.temporary({x.dtype, {x.shape[0], channels, window.out_height, window.out_width}},
                           {0, 2, 3, 1});
}

// Fills in the operands that come between x and y.
template <class AsMatrix>
void emit_packed(Builder& builder, Primitive primitive, const Window* window, const ArrayUse& use,
                 const Array& y, AsMatrix as_matrix) {
  const Array result = as_matrix(builder, y);
  const Array residual = use.in[3].present()
                             ? as_matrix(builder, use.in[3])
                             : builder.scalar(y.dtype, 0).broadcast_to(result.shape);
  builder.emit(primitive, {.dtype = y.dtype, .window = window},
               {as_matrix(builder, use.in[0]), use.in[1], use.in[2].expanded(0), residual,
                builder.integer(use.ints[0]), result});
}

Arrays packed_linear(Builder& builder, const ArrayUse& use) {
  const Array y = builder.temporary({use.in[0].dtype, use.list(1)});
  emit_packed(builder, Primitive::kPackedProduct, nullptr, use, y,
              [](Builder& b, const Array& x) { return b.rows(x, x.dtype); });
  return {y};
}

template <Primitive kPrimitive>
Arrays packed_convolution(Builder& builder, const ArrayUse& use) {
  const auto pair = [&](size_t index) { return std::span(use.ints).subspan(1 + 2 * index, 2); };
  const Window window = sliding_window(use.in[0], pair(0), pair(1), pair(2), pair(3));
  const Array y = new_images(builder, use.in[0], use.in[2].shape[0], window);
  emit_packed(builder, kPrimitive, &window, use, y, pixels_of);
  return {y};
}

Arrays max_pool_pixels(Builder& builder, const ArrayUse& use) {
  const Array& x = use.in[0];
  const Window window = pooling_window(x, use.ints);
  const Array y = new_images(builder, x, x.shape[1], window);
  builder.emit(Primitive::kMaxPoolPixels, {.dtype = x.dtype, .window = &window},
               {pixels_of(builder, x), pixels_of(builder, y)});
  return {y};
}

}  // namespace

std::vector<ArrayOp> packed() {
  constexpr int32_t kInternal = ArrayOp::kInternal;
  constexpr std::string_view kConvolution =
      "x panels bias residual? rectifies:flag kernel_stride_padding_dilation:ints";
  return {
      {kInternal, "packed_linear", "x panels bias residual? rectifies:flag shape:ints", "",
       packed_linear, nullptr},
      {kInternal, "packed_conv2d", kConvolution, "", packed_convolution<Primitive::kPackedProduct>,
       nullptr},
      {kInternal, "winograd_conv2d", kConvolution, "", packed_convolution<Primitive::kWinograd>,
       nullptr},
      {kInternal, "max_pool_pixels", "x window:ints", "", max_pool_pixels, nullptr},
  };
}

}  // namespace capstan::array_ops
