// The numbers that describe a matrix or a vector: determinants, ranks, traces and norms.
#include <algorithm>
#include <cmath>

#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/linalg.h"
#include "array/reduce.h"
#include "base/error.h"

namespace capstan::array_ops {
namespace {

namespace f = formula;

Value sum_last(const Value& x) { return call("sum", {x}, {0, -1}); }

// Of the pivots, in double precision. Any 0 among them makes `sign` 0.
struct Determinant {
  explicit Determinant(const Value& a) {
    const LuFactors factors(transpose(call("stop_gradient", {a})));
    const Value exchanges = call("not_equal", {factors.pivots, arange(*a.graph, a.extent(-1))});
    pivots = astype(diagonal(factors.lu), promote(a.dtype(), DType::kFloat64));
    pivots = where(exchanges, -pivots, pivots);
    logs = call("log", {call("abs", {pivots})});
    sign = call("sign", {call("prod", {call("sign", {pivots})}, {0, -1})}) + 0;  // never -0
  }

  Value pivots;
  Value logs;
  Value sign;
};

Values determinant(Graph& /*graph*/, const ValueUse& use) {
  constexpr double kSafeLog = 700;  // no partial product can then leave a double's range
  const Value a = as_square(use.in[0]);
  const Determinant parts(a);
  const Value value = where(compare("less", sum_last(call("abs", {parts.logs})), kSafeLog),
                            call("prod", {parts.pivots}, {0, -1}),
                            parts.sign * call("exp", {sum_last(parts.logs)}));
  return {call("determinant_of", {astype(value, a.dtype()), a}, {0})};
}

Values log_determinant(Graph& /*graph*/, const ValueUse& use) {
  const Value a = as_square(use.in[0]);
  const Determinant parts(a);
  return {astype(parts.sign, a.dtype()),
          call("determinant_of", {astype(sum_last(parts.logs), real_part(a.dtype())), a}, {1})};
}

Value determinant_gradient(const Backward& use, size_t /*input*/) {
  const Value g = use.ints[0] != 0 ? use.g() : use.g() * use.y();
  return expand_dims(expand_dims(g, -1), -1) * transpose(call("inv", {use.in[1]}));
}

Values matrix_rank(Graph& /*graph*/, const ValueUse& use) {
  const Value a = as_matrices(use.in[0]);
  const Value s = singular_values(a);
  return {sum_last(call(
      "logical_and", {is_significant(s, a, use.floats[0]), compare("greater", s, use.floats[1])}))};
}

Arrays main_diagonal(Builder& /*builder*/, const ArrayUse& use) {
  Array y = use.in[0];
  y.strides.end()[-2] += y.strides.back();
  y.shape.pop_back();
  y.strides.pop_back();
  if (y.shape.back() <= 1) y.strides.back() = 1;
  return {y};
}

Value main_diagonal_gradient(const Backward& use, size_t /*input*/) {
  const int64_t n = use.x().extent(-1);
  return where(identity(*use.x().graph, DType::kBool, n, n), expand_dims(use.g(), -2),
               constant(use.g(), 0));
}

Values diagonal_of(Graph& /*graph*/, const ValueUse& use) {
  const Value x = as_matrices("x", use.in[0], use.in[0].dtype());
  const int64_t k = within("k", use.ints[0], -INT32_MAX);
  const int64_t top = std::clamp<int64_t>(-k, 0, x.extent(-2));
  const int64_t left = std::clamp<int64_t>(k, 0, x.extent(-1));
  const int64_t length = std::min(x.extent(-2) - top, x.extent(-1) - left);
  return {call("main_diagonal", {narrow(narrow(x, -2, top, length), -1, left, length)})};
}

// Of reals, keeping the axes. Where the squares overflow or underflow, they are summed scaled.
Arrays euclidean_length(Builder& builder, const ArrayUse& use) {
  constexpr int64_t kCachedRow = 1 << 14;
  const Array& x = use.in[0];
  const std::vector<bool> axes = axis_set(use.ints, x.rank());
  const bool is_double = is_double_precision(x.dtype);
  const auto number = [&](double value) { return builder.constant(x.dtype, value); };
  const double far = is_double ? 0x1p600 : 0x1p86;
  const auto length_at = [&](const Array& scale) {
    const Array squares = sum_of(builder, kFormula<f::ScaledSquare>, {x, scale}, axes);
    return builder.map(kFormula<f::Divide>, {builder.map(kFormula<f::Sqrt>, {squares}), scale});
  };
  const Array plain = length_at(number(1));
  const Array is_tiny =
      builder.map(kFormula<f::Less>, {plain, number(is_double ? 0x1p-450 : 0x1p-35)});
  const Array is_huge = builder.map(kFormula<f::IsInfinite>, {plain});
  const auto choose = [&](const Array& if_tiny, const Array& if_huge, const Array& otherwise) {
    const Array modest = builder.map(kFormula<f::Where>, {is_tiny, if_tiny, otherwise});
    return builder.map(kFormula<f::Where>, {is_huge, if_huge, modest});
  };
  // A short row is read again from the cache. Otherwise all three sums share one pass.
  if (x.rank() > 0 && axes.back() && x.extent(-1) <= kCachedRow &&
      x.elements() == plain.elements() * x.extent(-1))
    return {length_at(choose(number(far), number(1 / far), number(1)))};
  const Array enlarged = length_at(number(far));
  return {choose(enlarged, length_at(number(1 / far)), plain)};
}

// At 0 it is taken as flat.
Value euclidean_length_gradient(const Backward& use, size_t /*input*/) {
  return use.x() / where(compare("equal", use.y(), 0), constant(use.y(), 1), use.y()) * use.g();
}

// The largest along the axes, which are kept; 0 if they are empty.
Value largest(const Value& sizes, const Dims& axes) {
  const Dims keeping = joined({1}, axes);
  return call(sizes.type().elements() > 0 ? "max" : "sum", {sizes}, keeping);
}

Value norm_keeping_axes(const Value& x, const Dims& axes, double order) {
  const Dims keeping = joined({1}, axes);
  const auto length = [&](const Value& reals) { return call("euclidean_length", {reals}, axes); };
  if (order == 2 && kind_of(x.dtype()) == Kind::kReal) return length(x);
  if (order == 2) return call("hypot", {length(call("real", {x})), length(call("imag", {x}))});
  const Value sizes = call("abs", {x});
  if (order == 0)
    return call("sum", {astype(compare("not_equal", sizes, 0), sizes.dtype())}, keeping);
  if (order == 1) return call("sum", {sizes}, keeping);
  const Value extreme = order > 0 ? largest(sizes, axes) : call("min", {sizes}, keeping);
  if (std::isinf(order)) return extreme;
  // Powers of the elements themselves could overflow.
  const Value is_usable = call("logical_and", {call("isfinite", {extreme}), extreme});
  const Value scale = call("stop_gradient", {where(is_usable, extreme, constant(extreme, 1))});
  const auto power = [](const Value& base, double p) {
    return call("pow", {base, constant(base, p)});
  };
  return power(call("sum", {power(sizes / scale, order)}, keeping), 1 / order) * scale;
}

Values vector_norm(Graph& /*graph*/, const ValueUse& use) {
  const Value x = astype(use.in[0], inexact_dtype(use.in));
  const Dims axes = use.list(1);
  if (std::isnan(use.floats[0])) fail(Status::kOutOfRange, "order is NaN");
  return {reshape(norm_keeping_axes(x, axes, use.floats[0]),
                  reduced_shape(x.shape(), axis_set(axes, x.rank()), use.ints[0] != 0))};
}

Value matrix_norm(const Value& a, bool is_nuclear, double order) {
  if (is_nuclear) return sum_last(singular_values(a));
  if (order == 0) return call("vector_norm", {a}, {0, -2, -1});
  const double size = std::abs(order);
  if (size != 1 && size != 2 && !std::isinf(size))
    fail(Status::kOutOfRange, "order is {} but must be 0, or plus or minus 1, 2 or infinity",
         order);
  const Value candidates =
      size == 2 ? singular_values(a) : call("vector_norm", {a}, {0, size == 1 ? -2 : -1}, {1});
  return call("vector_norm", {candidates}, {0, -1}, {std::copysign(INFINITY, order)});
}

Values condition_number(Graph& graph, const ValueUse& use) {
  const bool is_nuclear = use.ints[0] != 0;
  const double order = use.floats[0];
  if (!is_nuclear && std::abs(order) == 2) {
    const Value a = as_matrices(use.in[0]);
    const Value ratio = matrix_norm(a, false, order) / matrix_norm(a, false, -order);
    return {where(call("isnan", {ratio}), constant(ratio, INFINITY), ratio)};
  }
  const Value a = as_square(use.in[0]);
  LuFactors factors(a);
  const Value is_singular = compare("not_equal", factors.info(), 0);
  const Value eye = broadcast_to(identity(graph, a.dtype(), a.extent(-1), a.extent(-1)), a.shape());
  factors.lu = where(expand_dims(expand_dims(is_singular, -1), -1), eye, factors.lu);
  const Value product =
      matrix_norm(a, is_nuclear, order) * matrix_norm(factors.solve(eye, false), is_nuclear, order);
  return {where(is_singular, constant(product, INFINITY), product)};
}

}  // namespace

std::vector<ArrayOp> measures() {
  return {
      {3460, "det", "a", "The determinant", determinant},
      {3461, "slogdet", "a -> sign logabsdet",
       "The determinant's sign, and the logarithm of its magnitude", log_determinant},
      {3462, "matrix_rank", "a rtol:float=-1 atol:float=0",
       "How many singular values are above both atol and rtol times the largest, as in pinv",
       matrix_rank},
      {3463, "cond", "a nuclear:flag=0 order:float=2",
       "The condition number in one of matrix_norm's norms; infinity if a is singular",
       condition_number},
      {3464, "diagonal", "x k:int=0", "Diagonal k of each matrix", diagonal_of},
      {3465, "trace", "x k:int=0", "The sum of diagonal k of each matrix",
       [](Graph&, const ValueUse& use) -> Values {
         return {sum_last(call("diagonal", use.in, use.ints))};
       }},
      {3466, "vector_norm", "x keepdims:flag=0 axes:ints order:float=2",
       "`sum(abs(x)^order)^(1/order)` over the axes, or over all if none is given, without "
       "overflow. Order 0 counts the non-zeros",
       vector_norm},
      {3467, "matrix_norm", "a nuclear:flag=0 order:float=0",
       "A norm of each matrix. Order 0 is Frobenius's. 1, infinity and 2 are the largest column "
       "sum, row sum and singular value, and their negatives the smallest. nuclear sums the "
       "singular values instead",
       [](Graph&, const ValueUse& use) -> Values {
         return {matrix_norm(as_matrices(use.in[0]), use.ints[0] != 0, use.floats[0])};
       }},
      {ArrayOp::kInternal, "main_diagonal", "x", "", main_diagonal, main_diagonal_gradient},
      {ArrayOp::kInternal, "euclidean_length", "x axes:ints", "", euclidean_length,
       euclidean_length_gradient},
      {ArrayOp::kInternal, "determinant_of", "value a is_log:flag", "", first_input,
       determinant_gradient},
  };
}

}  // namespace capstan::array_ops
