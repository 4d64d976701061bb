#include <algorithm>
#include <cmath>

#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/pointwise.h"
#include "array/reduce.h"
#include "base/error.h"
#include "base/sizes.h"

namespace capstan::array_ops {
namespace {

namespace f = formula;

constexpr double kSeluScale = 1.0507009873554804934;
constexpr double kSeluAlpha = 1.6732632423543772848;

constexpr int64_t kShortestBand = 128;  // of queries
constexpr int64_t kMostBands = 16;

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

// Across long runs of memory, sweeping x costs less than transposing it there and back.
bool crosses_long_runs(const Array& x, int64_t axis) {
  constexpr int64_t kLongRun = 32;
  return x.elements() > 0 && x.is_contiguous() && x.extent(normal_axis(axis, x.rank())) > 1 &&
         x.strides[normal_axis(axis, x.rank())] >= kLongRun;
}

Arrays softmax(Builder& builder, const ArrayUse& use) {
  if (!crosses_long_runs(use.in[0], use.ints[0]))
    return along_axis<Primitive::kSoftmax>(builder, use);
  const Array x = builder.cast(use.in[0], expect_kind(floating(use.in[0].dtype), kReals));
  const std::vector<bool> axes = axis_set(use.ints, x.rank());
  const Array top = fold_with(builder, kFormula<f::Maximum>, x, axes, x.dtype);
  const Array y = builder.map(kFormula<f::ExpOfDifference>, {x, top});
  const Array total = sum_of(builder, kFormula<f::Copy>, {y}, axes);
  const Array share = builder.map(kFormula<f::Divide>, {builder.constant(x.dtype, 1), total});
  builder.map_into(kFormula<f::Multiply>, x.dtype, {y, share}, y);
  return {y};
}

Arrays softmax_gradient(Builder& builder, const ArrayUse& use) {
  const Array& g = use.in[0];
  const Array& y = use.in[1];
  if (!crosses_long_runs(y, use.ints[0]))
    return along_axis<Primitive::kSoftmaxGradient>(builder, use);
  const Arrays g_times_y{y, g, builder.constant(y.dtype, 0), builder.constant(y.dtype, 1)};
  const Array mean =
      sum_of(builder, kFormula<f::GainGradient>, g_times_y, axis_set(use.ints, y.rank()));
  return {builder.map(kFormula<f::Multiply>, {y, builder.map(kFormula<f::Subtract>, {g, mean})})};
}

Arrays log_softmax(Builder& builder, const ArrayUse& use) {
  const Array x = builder.cast(use.in[0], expect_kind(floating(use.in[0].dtype), kReals));
  const std::vector<bool> axes = axis_set(use.ints, x.rank());
  if (x.elements() == 0) return {x};
  const Array top = fold_with(builder, kFormula<f::Maximum>, x, axes, x.dtype);
  const Array total = sum_of(builder, kFormula<f::ExpOfDifference>, {x, top}, axes);
  const Array shift = builder.map(kFormula<f::Negate>, {builder.map(kFormula<f::Log>, {total})});
  const Array one = builder.constant(x.dtype, 1);
  return {builder.map(kFormula<f::Normalize>, {x, top, one, one, shift})};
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

// Each band of queries meets only the keys up to its own end, which saves nearly half of the work.
Value causal_attention_in_bands(const Value& query, const Value& key, const Value& value) {
  const int64_t steps = query.extent(-2);
  const int64_t band = round_up(divide_up(steps, std::min(steps / kShortestBand, kMostBands)), 16);
  const DType dtype = promote(query.dtype(), key.dtype());
  // That of the last band. The others' lie within it.
  const int64_t last = (steps - 1) / band * band;
  const Value past =
      call("tril", {full(*query.graph, {DType::kBool, {band, last + band}}, 1)}, {last});
  const Value bias =
      where(past, full(*query.graph, {dtype, {}}, 0), full(*query.graph, {dtype, {}}, -HUGE_VAL));
  Values results;
  for (int64_t first = 0; first < steps; first += band) {
    const int64_t count = std::min(band, steps - first);
    const int64_t seen = first + count;
    const Value scores = call("matmul", {narrow(query, query.rank() - 2, first, count),
                                         transpose(narrow(key, key.rank() - 2, 0, seen))});
    const Value weights =
        call("softmax", {scores + narrow(narrow(bias, 0, 0, count), 1, last - first, seen)});
    results.push_back(call("matmul", {weights, narrow(value, value.rank() - 2, 0, seen)}));
  }
  return call("concat", results, {-2});
}

Values attention(Graph& graph, const ValueUse& use) {
  const Value& query = use.in[0];
  for (size_t i = 0; i < 3; ++i) {
    expect_kind(use.in[i].dtype(), kReals);
    if (use.in[i].rank() < 2) expect_rank("an input", use.in[i].type(), 2);
  }
  const double scale =
      use.floats[0] != 0 ? use.floats[0] : 1 / std::sqrt(static_cast<double>(query.extent(-1)));
  const int64_t steps = query.extent(-2);
  if (use.ints[0] != 0 && !use.in[3].present() && use.floats[1] == 0 &&
      steps >= 2 * kShortestBand && use.in[1].extent(-2) == steps &&
      use.in[2].extent(-2) == steps) {
    return {causal_attention_in_bands(query * scale, use.in[1], use.in[2])};
  }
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
      {3601, "leaky_relu", "x slope:float=0.01", "x if it is positive, else `slope * x`",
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
      {3609, "softmax", "x axis:int=-1", "`exp(x)` over its sum along the axis", softmax,
       CAPSTAN_GRADIENT(call("softmax_gradient", {g, y}, use.ints))},
      {3610, "log_softmax", "x axis:int=-1", "The logarithm of softmax, without underflow",
       log_softmax, CAPSTAN_GRADIENT(g - call("exp", {y}) * call("sum", {g}, {1, use.ints[0]}))},
      {3611, "attention", "query key value mask? causal:flag=0 scale:float=0 dropout:float=0",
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
      {kInternal, "softmax_gradient", "g y axis:int", "", softmax_gradient, nullptr},
  };
}

}  // namespace capstan::array_ops
