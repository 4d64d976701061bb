#include "array/ops/linalg.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "array/graph.h"
#include "base/error.h"

namespace capstan::array_ops {

Turn turn_numbered(int64_t number) { return static_cast<Turn>(within("op", number, 0, 3)); }

Value turned(const Value& x, Turn turn) {
  const bool conjugates = conjugation_of(turn) == Turn::kConjugate;
  const Value y = conjugates && kind_of(x.dtype()) == Kind::kComplex ? call("conj", {x}) : x;
  return transposes(turn) ? transpose(y) : y;
}

DType inexact_dtype(const Values& operands) {
  DType dtype = DType::kBool;
  for (const Value& x : operands) {
    if (x.present()) dtype = promote(dtype, expect_kind(x.dtype(), kComputable));
  }
  return kind_of(dtype) < Kind::kReal ? DType::kFloat64 : dtype;
}

Value as_matrices(std::string_view name, const Value& x, DType dtype) {
  if (x.rank() < 2)
    fail(Status::kShapeMismatch, "{} is {} but must be a matrix", name, x.type().to_string());
  return astype(x, dtype);
}

Value as_square(std::string_view name, const Value& x, DType dtype) {
  if (x.rank() < 2 || x.extent(-1) != x.extent(-2)) {
    fail(Status::kShapeMismatch, "{} is {} but must be a square matrix", name,
         x.type().to_string());
  }
  return astype(x, dtype);
}

RightSides::RightSides(const Value& a, const Value& b) : is_vector_(b.rank() == 1) {
  if (b.rank() == 0 || b.extent(is_vector_ ? -1 : -2) != a.extent(-2)) {
    fail(Status::kShapeMismatch, "b is {} but must have the {} rows of {}", b.type().to_string(),
         a.extent(-2), a.type().to_string());
  }
  const Value x = astype(is_vector_ ? expand_dims(b, -1) : b, a.dtype());
  const Dims batch = broadcast(batch_of(a.type()), batch_of(x.type()));
  columns_ = broadcast_to(x, joined(batch, {x.extent(-2), x.extent(-1)}));
}

Value RightSides::as_given(const Value& x) const {
  return is_vector_ ? call("squeeze", {x}, {-1}) : x;
}

double epsilon_of(DType dtype) {
  return is_double_precision(dtype) ? std::numeric_limits<double>::epsilon()
                                    : std::numeric_limits<float>::epsilon();
}

Value identity(Graph& graph, DType dtype, int64_t rows, int64_t cols) {
  return graph.apply(array_op("eye"), {}, {{static_cast<int64_t>(dtype), rows, cols}, {}})[0];
}

Value require(const Value& x, const Value& flags, Failure cause) {
  if (x.type().elements() == 0) return x;  // its batch may still be vast
  return call("require", {x, flags}, {static_cast<int64_t>(cause)});
}

Value require_finite(const Value& matrices) {
  const Value x = call("stop_gradient", {matrices});
  // For reals it takes one pass, since only NaN and infinity times 0 are not 0.
  const Value flags =
      kind_of(x.dtype()) == Kind::kReal
          ? call("isnan", {call("sum_of_products", {x, constant(x, 0)}, {-2, -1})})
          : call("logical_not", {call("all", {call("isfinite", {x})}, {0, -2, -1})});
  return require(matrices, flags, Failure::kNotFinite);
}

Value require_pivots(const Value& x, const Value& info) {
  return require(require(x, compare("less", info, 0), Failure::kNotFinite), info,
                 Failure::kSingular);
}

Value substitute(const Value& a, const Value& b, bool is_lower, bool has_unit_diagonal) {
  return call("triangular_routine", {a, b}, {is_lower ? 1 : 0, has_unit_diagonal ? 1 : 0});
}

LuFactors::LuFactors(const Value& a) {
  const Values results = call_many("lu_routine", {require_finite(a)});
  const Value overflows = call("logical_not", {call("isfinite", {diagonal(results[0])})});
  lu = require(results[0], call("any", {overflows}, {0, -1}), Failure::kNotFinite);
  pivots = results[1] - 1;
}

Value LuFactors::row_order() const { return call("order_rows", {pivots}, {lu.extent(-2)}); }

Value LuFactors::info() const { return call("find_lost_pivot", {lu}); }

Value LuFactors::solve(const Value& b, bool transposed) const {
  if (!transposed)
    return substitute(lu, substitute(lu, call("take_rows", {b, row_order()}), true, true), false);
  const Value x = substitute(transpose(lu), substitute(transpose(lu), b, true), false, true);
  return call("take_rows", {x, astype(call("argsort", {row_order()}), DType::kInt32)});
}

Values singular_value_decomposition(const Value& a, Vectors vectors) {
  const int64_t m = a.extent(-2);
  const int64_t n = a.extent(-1);
  if (m < n) {
    const Values turned = singular_value_decomposition(transpose(a), vectors);
    return {transpose(turned[2]), turned[1], transpose(turned[0])};
  }
  const int64_t columns = vectors == Vectors::kFull ? m : (vectors == Vectors::kThin ? n : 0);
  Values results = call_many("svd_routine", {require_finite(a)}, {columns});
  if (n == 0)
    results[0] = broadcast_to(identity(*a.graph, a.dtype(), m, columns), results[0].shape());
  return results;
}

Value is_significant(const Value& s, const Value& a, double rtol) {
  if (std::isnan(rtol)) fail(Status::kOutOfRange, "the tolerance is NaN");
  const auto longest = static_cast<double>(std::max(a.extent(-2), a.extent(-1)));
  const Value largest = narrow(s, -1, 0, std::min<int64_t>(s.extent(-1), 1));
  return call("greater", {s, largest * (rtol >= 0 ? rtol : longest * epsilon_of(s.dtype()))});
}

}  // namespace capstan::array_ops
