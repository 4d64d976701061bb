#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

View factor(const Tensor& tensor, bool transposed) {
  const View matrix = tensor.rank() == 1 ? tensor.column() : tensor.matrix();
  return transposed ? matrix.transposed() : matrix;
}

// The view of `c` that holds the product of two factors.
View product_in(const Tensor& c, const Tensor& a, const View& left, const Tensor& b,
                const View& right) {
  expect_fit(left.cols == right.rows, b, a);
  expect_size(c, int64_t{left.rows} * right.cols, {a, b});
  return c.as(left.rows, right.cols);
}

void matmul(Lowering& lowering, const Tensor& a, const Tensor& b, const Tensor& c, bool turn_a,
            bool turn_b, const Scalar& alpha, const Scalar& beta) {
  const View left = factor(a, turn_a);
  const View right = factor(b, turn_b);
  const View out = product_in(c, a, left, b, right);
  const bool overwrites = lowering.is_constant(beta, 0);
  if (!overwrites && !lowering.is_constant(beta, 1)) {
    lowering.map<formula::Multiply>(kOverwrite, {out, beta.view}, out);
  }
  lowering.gemm(overwrites ? kOverwrite : kAccumulate, left, right, alpha.view, out);
}

void matmul_bias_relu(Lowering& lowering, const Tensor& x, const Tensor& w, const Tensor& bias,
                      const Tensor& y, const Tensor& pre) {
  const View out = product_in(pre, x, x.rows(), w, w.matrix());
  expect_size(bias, out.cols, {w});
  expect_same_size(pre, {y});
  lowering.gemm(kOverwrite, x.rows(), w.matrix(), lowering.constant(1), out);
  lowering.map<formula::Add>(kOverwrite, {out, bias.flat()}, out);
  lowering.map<formula::Relu>(kOverwrite, {out}, y.like(out));
}

}  // namespace

std::vector<Op> matrix_ops() {
  return {
      {200, "MATMUL", "a b ~c ta:flag tb:flag alpha:coefficient beta:coefficient fast:flag",
       "`c = alpha * a b + beta * c`, with a transposed if ta and b if tb. A vector counts as a "
       "column. With beta 0 the old c plays no part. fast has no effect on the CPU",
       lowered_by(matmul)},
      {1200, "MATMUL_BIAS_RELU_FORWARD", "x w bias =y =pre",
       "`pre = x w + bias`, then `y = max(pre, 0)`", lowered_by(matmul_bias_relu)},
  };
}

}  // namespace capstan
