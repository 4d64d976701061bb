#include <array>

#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

// The last tensor receives the formula of the other tensors and then of the scalars.
void lower_pointwise(Lowering& lowering, Formula formula, Write write) {
  const Arguments& arguments = lowering.arguments();
  const Tensor& y = arguments.tensors.back();
  std::array<View, Node::kMaxOperands> inputs;
  size_t count = 0;
  for (const Tensor& x : std::span(arguments.tensors).first(arguments.tensors.size() - 1)) {
    expect_same_size(y, {x});
    inputs[count++] = x.like(y.slabs());
  }
  for (const Scalar& scalar : arguments.scalars) inputs[count++] = scalar.view;
  lowering.emit(map_node(formula, write, std::span(inputs).first(count), y.slabs()));
}

template <class F>
void sets(Lowering& lowering) {
  lower_pointwise(lowering, kFormula<F>, kOverwrite);
}

template <class F>
void adds(Lowering& lowering) {
  lower_pointwise(lowering, kFormula<F>, kAccumulate);
}

void zero(Lowering& lowering, const Tensor& y) { lowering.fill(y.slabs(), 0); }

void divide_backward(Lowering& lowering, const Tensor& a, const Tensor& b, const Tensor& g,
                     const Tensor& da, const Tensor& db) {
  expect_same_size(a, {b, g, da, db});
  lowering.map<formula::Divide>(kAccumulate, {g.flat(), b.flat()}, da.flat());
  lowering.map<formula::DivisorGradient>(kAccumulate, {g.flat(), a.flat(), b.flat()}, db.flat());
}

void broadcast_add(Lowering& lowering, const Tensor& a, const Tensor& b, const Tensor& y) {
  expect_same_size(y, {a});
  const View out = y.rows();
  const bool per_column = b.size() == out.cols && b.rows().rows == 1;
  expect_fit(b.size() == 1 || per_column || b.size() == out.rows, b, y);
  lowering.map<formula::Add>(kOverwrite, {a.like(out), per_column ? b.flat() : b.column()}, out);
}

void dropout(Lowering& lowering, const Tensor& x, const Tensor& y, const Tensor& mask,
             const Scalar& rate, const Scalar& seed) {
  expect_same_size(x, {y, mask});
  const View out = y.slabs();
  View seed_bits = seed.view;
  seed_bits.dtype = DType::kFloat32;  // so that the map does not convert it
  lowering.map<formula::DropoutMask>(kOverwrite, {rate.view, seed_bits}, mask.like(out));
  lowering.map<formula::Masked>(kOverwrite, {x.like(out), mask.like(out)}, out);
}

}  // namespace

std::vector<Op> pointwise_ops() {
  namespace f = formula;
  return {
      {6, "COPY", "x =y", "`y = x`, in y's own shape", sets<f::Copy>},
      {8, "FILL", "=y value:float", "`y = value`", sets<f::Copy>},
      {10, "ZERO_GRAD", "=y", "`y = 0`", lowered_by(zero)},
      {100, "ADD", "a b =y", "`y = a + b`", sets<f::Add>},
      {102, "ADD_INTO", "x +y", "`y += x`", adds<f::Copy>},
      {104, "ADD_SCALAR", "x =y s:float", "`y = x + s`", sets<f::Add>},
      {106, "SUBTRACT", "a b =y", "`y = a - b`", sets<f::Subtract>},
      {108, "SUBTRACT_INTO", "x +y", "`y -= x`", adds<f::Negate>},
      {110, "MULTIPLY", "a b =y", "`y = a * b`", sets<f::Multiply>},
      {111, "MULTIPLY_BACKWARD", "g other +dx", "`dx += g * other`", adds<f::Multiply>},
      {112, "DIVIDE", "a b =y", "`y = a / b`", sets<f::Divide>},
      {113, "DIVIDE_BACKWARD", "a b g +da +db", "`da += g / b`, then `db -= g * a / b^2`",
       lowered_by(divide_backward)},
      {114, "EXP_ELEMENTWISE", "x =y", "`y = exp(x)`", sets<f::Exp>},
      {115, "EXP_BACKWARD", "g y +dx", "`dx += g * y`", adds<f::Multiply>},
      {116, "LOG_ELEMENTWISE", "x =y", "`y = ln(max(x, 1e-7))`", sets<f::FlooredLog>},
      {117, "LOG_BACKWARD", "g x +dx", "`dx += g / max(x, 1e-7)`", adds<f::FlooredLogGradient>},
      {118, "ABS_ELEMENTWISE", "x =y", "`y = abs(x)`", sets<f::Abs>},
      {119, "ABS_BACKWARD", "g x +dx", "`dx += g * sign(x)`; the sign of 0 is 0",
       adds<f::AbsGradient>},
      {120, "SQRT_ELEMENTWISE", "x =y", "`y = sqrt(max(x, 1e-7))`", sets<f::FlooredSqrt>},
      {121, "SQRT_BACKWARD", "g y +dx", "`dx += g / (2 * max(y, 1e-7))`",
       adds<f::FlooredSqrtGradient>},
      {122, "POW_ELEMENTWISE", "x =y e:float", "`y = x^e`; x may be negative if e is whole",
       sets<f::Pow>},
      {123, "POW_BACKWARD", "g x +dx e:float", "`dx += g * e * x^(e - 1)`", adds<f::PowGradient>},
      {124, "CLAMP_ELEMENTWISE", "x =y lo:float hi:float", "`y = min(max(x, lo), hi)`",
       sets<f::Clamp>},
      {125, "CLAMP_BACKWARD", "g x +dx lo:float hi:float", "`dx += g` wherever `lo <= x <= hi`",
       adds<f::ClampGradient>},
      {204, "BROADCAST_ADD", "a b =y",
       "`y = a + b` for y of shape [r,c]. b is one number, or a row if it is [c] or [1,c], or "
       "else a column of r numbers",
       lowered_by(broadcast_add)},
      {206, "SCALE_MATRIX", "x =y s:float", "`y = x * s`", sets<f::Multiply>},
      {207, "SCALE_MATRIX_BACKWARD", "g +dx s:float", "`dx += g * s`", adds<f::Multiply>},
      {300, "RELU", "x =y", "`y = max(x, 0)`", sets<f::Relu>},
      {301, "RELU_BACKWARD", "x g +dx", "`dx += g` wherever `x > 0`", adds<f::ReluGradient>},
      {302, "SIGMOID", "x =y", "`y = 1 / (1 + exp(-x))`", sets<f::Sigmoid>},
      {303, "SIGMOID_BACKWARD", "y g +dx", "`dx += g * y * (1 - y)`", adds<f::SigmoidGradient>},
      {304, "TANH", "x =y", "`y = tanh(x)`", sets<f::Tanh>},
      {305, "TANH_BACKWARD", "y g +dx", "`dx += g * (1 - y^2)`", adds<f::TanhGradient>},
      {306, "GELU_FORWARD", "x =y", "`y = x * cdf(x)`, with the standard normal distribution",
       sets<f::Gelu>},
      {307, "GELU_BACKWARD", "x g +dx", "`dx += g * (cdf(x) + x * pdf(x))`", adds<f::GeluGradient>},
      {826, "DROPOUT_FORWARD", "x =y =mask rate:float seed:counter",
       "A hash of the seed and the index drops each element with probability `rate`, leaving 0 in "
       "mask and y. Elsewhere `mask = 1 / (1 - rate)` and `y = x * mask`",
       lowered_by(dropout)},
      {827, "DROPOUT_BACKWARD", "g mask +dx", "`dx += g * mask`", adds<f::Multiply>},
  };
}

}  // namespace capstan
