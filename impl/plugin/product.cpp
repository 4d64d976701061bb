#include "plugin/product.h"

#include <string_view>

#include "base/unaligned.h"

namespace capstan::plugin {
namespace {

// The distance between `lines` runs of `length` elements, if each is dense and they do not overlap.
std::optional<int32_t> leading_of(int32_t lines, int32_t line_stride, int32_t length,
                                  int32_t stride) {
  if (length > 1 && stride != 1) return std::nullopt;
  if (lines == 1) return length;
  if (line_stride < length) return std::nullopt;
  return line_stride;
}

std::optional<BlasMatrix> as_matrix(const capstan_backend_operand& x, int32_t dtype) {
  if (x.dtype != dtype || x.rows < 1 || x.cols < 1 || x.batch_stride < 0) return std::nullopt;
  if (const auto leading = leading_of(x.rows, x.row_stride, x.cols, x.col_stride))
    return BlasMatrix{x.memory, x.offset, *leading, x.batch_stride, false};
  if (const auto leading = leading_of(x.cols, x.col_stride, x.rows, x.row_stride))
    return BlasMatrix{x.memory, x.offset, *leading, x.batch_stride, true};
  return std::nullopt;
}

std::optional<double> as_constant(const capstan_backend_operand& x) {
  if (x.constant == nullptr) return std::nullopt;
  if (x.dtype == CAPSTAN_FLOAT32) return load<float>(x.constant);
  if (x.dtype == CAPSTAN_FLOAT64) return load<double>(x.constant);
  return std::nullopt;
}

}  // namespace

std::optional<Product> as_product(const capstan_backend_node& node) {
  if (std::string_view(node.primitive) != "Gemm" || node.batch < 1) return std::nullopt;
  if (node.dtype != CAPSTAN_FLOAT32 && node.dtype != CAPSTAN_FLOAT64) return std::nullopt;
  const auto a = as_matrix(node.operands[0], node.dtype);
  const auto b = as_matrix(node.operands[1], node.dtype);
  const auto alpha = as_constant(node.operands[2]);
  const auto c = as_matrix(node.operands[3], node.dtype);
  if (!a || !b || !alpha || !c || c->is_transposed) return std::nullopt;
  // A BLAS would not read the factors, and so would lose their NaNs.
  if (*alpha == 0) return std::nullopt;
  // The products of a batch run side by side, so they cannot share an output.
  if (node.batch > 1 && c->batch_stride == 0) return std::nullopt;
  return Product{.a = *a,
                 .b = *b,
                 .c = *c,
                 .m = node.operands[3].rows,
                 .n = node.operands[3].cols,
                 .k = node.operands[0].cols,
                 .batch = node.batch,
                 .alpha = *alpha,
                 .beta = node.adds != 0 ? 1.0 : 0.0,
                 .is_float64 = node.dtype == CAPSTAN_FLOAT64};
}

}  // namespace capstan::plugin
