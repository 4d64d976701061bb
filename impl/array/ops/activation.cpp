#include <cmath>

#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/pointwise.h"
#include "base/error.h"

namespace capstan::array_ops {
namespace {

namespace f = formula;

constexpr double kSeluScale = 1.0507009873554804934;
constexpr double kSeluAlpha = 1.6732632423543772848;

Values selu(Graph& /*graph*/, const ValueUse& use) {
  return {call("scaled_elu", use.in, {}, {kSeluScale * kSeluAlpha, kSeluScale})};
}

Values elu(Graph& /*graph*/, const ValueUse& use) {
  return {call("scaled_elu", use.in, {}, {use.floats[0], 1})};
}

// Runs a primitive over the rows along an axis of inputs of one shape.
template <Primitive kPrimitive>
Arrays along_axis(Builder& builder, const ArrayUse& use) {
  const DType dtype = expect_kind(floating(use.in[0].dtype), kReals);
  const int axis = normal_axis(use.ints[0], use.in[0].rank());
  Arrays operands;
  for (const Array& x : use.in) operands.push_back(builder.rows(x.moved(axis, -1), dtype));
  const Array y = builder.temporary({dtype, use.in[0].moved(axis, -1).shape});
  operands.push_back(builder.rows(y, dtype));
  builder.emit(kPrimitive, {dtype}, operands);
  return {y.moved(-1, axis)};
}

Values log_softmax(Graph& /*graph*/, const ValueUse& use) {
  const Value x = astype(use.in[0], expect_kind(floating(use.in[0].dtype()), kReals));
  const Dims along{1, normal_axis(use.ints[0], x.rank())};
  if (x.type().elements() == 0) return {x};
  const Value shifted = x - call("stop_gradient", {call("max", {x}, along)});
  return {shifted - call("log", {call("sum", {call("exp", {shifted})}, along)})};
}

// What is added to the scores: 0 or the mask's number where a query may look, else -inf.
Value attention_bias(Graph& graph, const ValueUse& use, const Value& scores) {
  const Value zero = constant(scores, 0);
  const Value hidden = constant(scores, -HUGE_VAL);
  Value bias = use.in[3];
  if (bias.present()) {
    expect_kind(bias.dtype(), Kinds(kBools | kReals));
    if (broadcast(bias.shape(), scores.shape()) != scores.shape()) {
      fail(Status::kShapeMismatch, "mask is {} but the scores are {}", bias.type().to_string(),
           to_string(scores.shape()));
    }
    bias = bias.dtype() == DType::kBool ? where(bias, zero, hidden) : astype(bias, scores.dtype());
  }
  if (use.ints[0] == 0) return bias;
  const Value past =
      call("tril", {full(graph, {DType::kBool, {scores.extent(-2), scores.extent(-1)}}, 1)});
  return where(past, bias.present() ? bias : zero, hidden);
}

Values attention(Graph& graph, const ValueUse& use) {
  const Value& query = use.in[0];
  for (size_t i = 0; i < 3; ++i) {
    expect_kind(use.in[i].dtype(), kReals);
    if (use.in[i].rank() < 2) expect_rank("an input", use.in[i].type(), 2);
  }
  const double scale =
      use.floats[0] != 0 ? use.floats[0] : 1 / std::sqrt(static_cast<double>(query.extent(-1)));
  Value scores = call("matmul", {query * scale, transpose(use.in[1])});
  Value bias = attention_bias(graph, use, scores);
  Value blind;
  if (use.in[3].present() && scores.extent(-1) > 0) {
    blind = call("equal", {bias, constant(bias, -HUGE_VAL)});
    if (blind.rank() > 0) blind = call("all", {blind}, {1, -1});
    bias = where(blind, constant(bias, 0), bias);
  }
  if (bias.present()) scores = scores + bias;
  const Value weights = call("dropout", {call("softmax", {scores})}, {}, {use.floats[1]});
  const Value y = call("matmul", {weights, use.in[2]});
  return {blind.present() ? where(blind, constant(y, 0), y) : y};
}

}  // namespace

std::vector<ArrayOp> activation() {
  constexpr int32_t kInternal = ArrayOp::kInternal;
  return {
      {3600, "relu", "x", "`max(x, 0)`", pointwise<f::Relu, kReals>,
       CAPSTAN_GRADIENT(call("relu_gradient", {y, g}))},
      {3601, "leaky_relu", "x slope:float=1e-2", "x if it is positive, else `slope * x`",
       pointwise<f::LeakyRelu, kReals>,
       CAPSTAN_GRADIENT(call("leaky_relu_gradient", {x, g}, {}, use.floats))},
      {3602, "elu", "x alpha:float=1", "x if it is positive, else `alpha * expm1(x)`", elu},
      {3603, "selu", "x", "ELU, scaled to keep a unit variance", selu},
      {3604, "silu", "x", "`x * sigmoid(x)`", pointwise<f::Silu, kReals>,
       CAPSTAN_GRADIENT(call("silu_gradient", {x, g}))},
      {3605, "softplus", "x", "`log(1 + exp(x))`", pointwise<f::Softplus, kReals>,
       CAPSTAN_GRADIENT(g * call("sigmoid", {x}))},
      {3606, "gelu", "x", "x times the standard normal distribution function",
       pointwise<f::Gelu, kReals>, CAPSTAN_GRADIENT(call("gelu_gradient", {x, g}))},
      {3607, "gelu_tanh", "x", "GELU's approximation by tanh", pointwise<f::GeluTanh, kReals>,
       CAPSTAN_GRADIENT(call("gelu_tanh_gradient", {x, g}))},
      {3608, "sigmoid", "x", "`1 / (1 + exp(-x))`", pointwise<f::Sigmoid, kReals>,
       CAPSTAN_GRADIENT(call("sigmoid_gradient", {y, g}))},
      {3609, "softmax", "x axis:int=-1", "`exp(x)` over its sum along the axis",
       along_axis<Primitive::kSoftmax>,
       CAPSTAN_GRADIENT(call("softmax_gradient", {g, y}, use.ints))},
      {3610, "log_softmax", "x axis:int=-1", "The logarithm of softmax, without underflow",
       log_softmax},
      {3611, "attention", "query key value mask? causal:int=0 scale:float=0 dropout:float=0",
       "`softmax(scale * query key^T + mask) value` on the last two axes. A scale of 0 means `1 / "
       "sqrt(width)`. A "
       "boolean mask is true where a query may look; causal also hides the keys after the query's "
       "own position. A "
       "query that may look nowhere gives zeros",
       attention},
      {kInternal, "scaled_elu", "x below:float above:float", "", pointwise<f::Elu, kReals>,
       CAPSTAN_GRADIENT(call("elu_gradient", {x, g}, {}, use.floats))},
      {kInternal, "relu_gradient", "y g", "", pointwise<f::ReluGradient, kReals>,
       CAPSTAN_GRADIENT(first ? Value() : call("relu_gradient", {x, g}))},
      {kInternal, "tanh_gradient", "y g", "", pointwise<f::TanhGradient, kReals>,
       CAPSTAN_GRADIENT(first ? g * b * x * -2 : call("tanh_gradient", {x, g}))},
      {kInternal, "sigmoid_gradient", "y g", "", pointwise<f::SigmoidGradient, kReals>,
       CAPSTAN_GRADIENT(first ? g * b * (1 - x * 2) : call("sigmoid_gradient", {x, g}))},
      {kInternal, "leaky_relu_gradient", "x g slope:float", "",
       pointwise<f::LeakyReluGradient, kReals>, nullptr},
      {kInternal, "elu_gradient", "x g below:float above:float", "",
       pointwise<f::EluGradient, kReals>, nullptr},
      {kInternal, "silu_gradient", "x g", "", pointwise<f::SiluGradient, kReals>, nullptr},
      {kInternal, "gelu_gradient", "x g", "", pointwise<f::GeluGradient, kReals>, nullptr},
      {kInternal, "gelu_tanh_gradient", "x g", "", pointwise<f::GeluTanhGradient, kReals>, nullptr},
      {kInternal, "softmax_gradient", "g y axis:int", "", along_axis<Primitive::kSoftmaxGradient>,
       nullptr},
  };
}

}  // namespace capstan::array_ops
