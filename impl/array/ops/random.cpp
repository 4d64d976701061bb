#include <cmath>

#include "array/graph.h"
#include "array/ops/families.h"
#include "base/error.h"
#include "base/sizes.h"

namespace capstan::array_ops {
namespace {

// Values of the generator's stream, as the primitive `kind` makes them.
Value draw(Graph& graph, Primitive kind, const Type& type) {
  const int64_t count = count_elements(type.shape);
  const int64_t rounds =
      divide_up(count, 4 * kRandomStreams) * (type.dtype == DType::kFloat64 ? 2 : 1);
  const Value flat = call("philox", {graph.draw(rounds)},
                          {static_cast<int64_t>(kind), static_cast<int64_t>(type.dtype), count});
  return reshape(flat, type.shape);
}

Arrays philox(Builder& builder, const ArrayUse& use) {
  const Array y = builder.temporary({static_cast<DType>(use.ints[1]), {1, use.ints[2]}});
  builder.emit(static_cast<Primitive>(use.ints[0]), {y.dtype},
               {builder.contiguous(use.in[0]).expanded(0), y});
  return {y};
}

Value scaled_draw(Graph& graph, const ValueUse& use, Primitive kind, double scale) {
  Value y = draw(graph, kind, {expect_kind(dtype_numbered(use.ints[0]), kReals), use.list(1)});
  if (scale != 1) y = y * scale;
  return use.floats[0] != 0 ? y + use.floats[0] : y;
}

Values uniform(Graph& graph, const ValueUse& use) {
  return {scaled_draw(graph, use, Primitive::kRandomUniform, use.floats[1] - use.floats[0])};
}

Values normal(Graph& graph, const ValueUse& use) {
  return {scaled_draw(graph, use, Primitive::kRandomNormal, use.floats[1])};
}

Values permutation(Graph& graph, const ValueUse& use) {
  return {
      call("shuffle", {draw(graph, Primitive::kRandomUniform, {DType::kFloat64, {use.ints[0]}})})};
}

Arrays shuffle(Builder& builder, const ArrayUse& use) {
  const Array y = builder.temporary({DType::kInt64, use.in[0].shape});
  builder.emit(Primitive::kShuffle, {y.dtype},
               {builder.contiguous(use.in[0]).expanded(0), y.expanded(0)});
  return {y};
}

Values dropout(Graph& graph, const ValueUse& use) {
  const Value& x = use.in[0];
  expect_kind(x.dtype(), kReals);
  const double rate = use.floats[0];
  if (std::isnan(rate) || rate < 0 || rate > 1)
    fail(Status::kOutOfRange, "the dropout rate is {} but must be from 0 to 1", rate);
  if (rate == 0) return {x};
  return {call("drop_below",
               {x, draw(graph, Primitive::kRandomUniform, {DType::kFloat32, x.shape()})}, {},
               use.floats)};
}

Arrays drop_below(Builder& builder, const ArrayUse& use) {
  const DType dtype = use.in[0].dtype;
  const double rate = use.floats[0];
  return {builder.map(kFormula<formula::DropBelow>,
                      {use.in[0], use.in[1], builder.constant(dtype, rate),
                       builder.constant(dtype, 1 / (1 - rate))})};
}

}  // namespace

std::vector<ArrayOp> random() {
  return {
      {3800, "random_uniform", "dtype:dtype shape:ints low:float=0 high:float=1",
       "Uniform on (low, high], from the executor's generator", uniform},
      {3801, "random_normal", "dtype:dtype shape:ints mean:float=0 std:float=1",
       "Normally distributed, from the executor's generator", normal},
      {3802, "random_permutation", "count:int",
       "The int64 numbers from 0 to count - 1, in a random order", permutation},
      {3803, "dropout", "x rate:float=0.5",
       "Zeroes each element with that probability, and divides the rest by `1 - rate`", dropout},
      {ArrayOp::kInternal, "philox", "state primitive:int dtype:dtype count:int", "", philox,
       no_gradient},
      {ArrayOp::kInternal, "shuffle", "draws", "", shuffle, no_gradient},
      {ArrayOp::kInternal, "drop_below", "x draws rate:float", "", drop_below,
       [](const Backward& use, size_t) {
         return call("drop_below", {use.g(), use.in[1]}, {}, use.floats);
       }},
  };
}

}  // namespace capstan::array_ops
