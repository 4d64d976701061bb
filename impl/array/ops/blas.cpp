#include <algorithm>

#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/linalg.h"
#include "array/ops/pointwise.h"
#include "array/reduce.h"
#include "base/error.h"

namespace capstan::array_ops {
namespace {

// A factor that is left out is 1.
Value scaled(const Value& factor, const Value& x) { return factor.present() ? factor * x : x; }

// As in BLAS, a factor of 0 leaves the term out, even if it holds NaN.
Value term(const Value& factor, const Value& x) {
  if (!factor.present()) return x;
  const Value is_hidden = call(
      "logical_and", {compare("equal", factor, 0), call("logical_not", {call("isfinite", {x})})});
  return factor * where(is_hidden, constant(x, 0), x);
}

// alpha product + beta c, for the inputs `a b c? alpha? beta?`.
Value updated(const ValueUse& use, const Value& product) {
  const Value y = scaled(use.in[3], product);
  const Value& c = use.in[2];
  if (!c.present()) return y;
  return y + term(use.in[4], astype(c, product.dtype()));
}

Values gemm(Graph& /*graph*/, const ValueUse& use) {
  const DType dtype = inexact_dtype({use.in[0], use.in[1], use.in[2]});
  return {
      updated(use, matmul(turned(as_matrices("a", use.in[0], dtype), turn_numbered(use.ints[0])),
                          turned(as_matrices("b", use.in[1], dtype), turn_numbered(use.ints[1]))))};
}

void expect_vectors(std::string_view name, const Value& x) {
  if (x.rank() == 0)
    fail(Status::kShapeMismatch, "{} is {} but must be a vector", name, x.type().to_string());
}

Values gemv(Graph& /*graph*/, const ValueUse& use) {
  const DType dtype = inexact_dtype({use.in[0], use.in[1], use.in[2]});
  const Value a = as_matrices("a", use.in[0], dtype);
  expect_vectors("x", use.in[1]);
  const Value x = expand_dims(astype(use.in[1], dtype), -1);
  // It is cheaper to conjugate the two vectors than the matrix.
  const Turn turn = turn_numbered(use.ints[0]);
  const Turn each = conjugation_of(turn);
  const Value product = turned(matmul(transposes(turn) ? transpose(a) : a, turned(x, each)), each);
  return {updated(use, call("squeeze", {product}, {-1}))};
}

Values geam(Graph& /*graph*/, const ValueUse& use) {
  const DType dtype = inexact_dtype({use.in[0], use.in[1]});
  const Value a = turned(as_matrices("a", use.in[0], dtype), turn_numbered(use.ints[0]));
  const Value b = turned(as_matrices("b", use.in[1], dtype), turn_numbered(use.ints[1]));
  if (a.extent(-2) != b.extent(-2) || a.extent(-1) != b.extent(-1)) {
    fail(Status::kShapeMismatch, "{} cannot be added to {}", a.type().to_string(),
         b.type().to_string());
  }
  return {term(use.in[2], a) + term(use.in[3], b)};
}

// Of reals. b broadcasts to a.
Arrays sum_of_products(Builder& builder, const ArrayUse& use) {
  const std::vector<bool> axes = axis_set(use.ints, use.in[0].rank());
  return {builder.reshape(sum_of(builder, kFormula<formula::Multiply>, use.in, axes),
                          reduced_shape(use.in[0].shape, axes, false))};
}

Value sum_of_products_gradient(const Backward& use, size_t input) {
  const Dims kept = reduced_shape(use.x().shape(), axis_set(use.ints, use.x().rank()), true);
  return broadcast_to(reshape(use.g(), kept) * use.in[1 - input], use.x().shape());
}

Values dot(Graph& /*graph*/, const ValueUse& use) {
  const DType dtype = inexact_dtype(use.in);
  const Value a = astype(use.in[0], dtype);
  const Value b = astype(use.in[1], dtype);
  if (a.rank() == 0 || b.rank() == 0 || a.extent(-1) != b.extent(-1)) {
    fail(Status::kShapeMismatch, "{} and {} are not vectors of one length", a.type().to_string(),
         b.type().to_string());
  }
  if (kind_of(dtype) == Kind::kComplex)
    return {
        call("sum", {turned(a, use.ints[0] != 0 ? Turn::kConjugate : Turn::kNone) * b}, {0, -1})};
  return {call("sum_of_products", {broadcast_to(a, broadcast(a.shape(), b.shape())), b}, {-1})};
}

Values nrm2(Graph& /*graph*/, const ValueUse& use) {
  expect_vectors("x", use.in[0]);
  return {call("vector_norm", use.in, {0, -1})};
}

// From 1, the place of each triangle's first 0 on the diagonal; or 0.
Value first_zero_pivot(const Value& a) {
  const Value is_zero = compare("equal", diagonal(a), 0);
  return (call("argmax", {is_zero}, {0, -1}) + 1) * call("any", {is_zero}, {0, -1});
}

Values trsm(Graph& /*graph*/, const ValueUse& use) {
  const bool from_right = use.ints[0] != 0;
  const Turn turn = turn_numbered(use.ints[2]);
  const bool is_unit = use.ints[3] != 0;
  Value a = turned(as_square("a", use.in[0], inexact_dtype({use.in[0], use.in[1]})), turn);
  const bool is_transposed = transposes(turn) != from_right;
  // x a = b is the transpose of a system from the left.
  const bool turns_b = from_right && use.in[1].rank() > 1;
  if (from_right) a = transpose(a);
  const RightSides b(a, turns_b ? transpose(use.in[1]) : use.in[1]);
  if (!is_unit && a.extent(-1) > 0) a = require(a, first_zero_pivot(a), Failure::kSingular);
  const Value x = substitute(a, b.columns(), (use.ints[1] != 0) == is_transposed, is_unit);
  return {scaled(use.in[2], turns_b ? transpose(x) : b.as_given(x))};
}

}  // namespace

std::vector<ArrayOp> blas() {
  return {
      {3402, "gemm", "a b c? alpha? beta? op_a:int=0 op_b:int=0",
       "`alpha op(a) op(b) + beta c`. A factor that is left out is 1, and a beta of 0 hides NaN "
       "in c. op is 0 for the matrix, 1 for its transpose, 2 for its conjugate transpose or 3 for "
       "its conjugate",
       gemm},
      {3403, "gemv", "a x y? alpha? beta? op_a:int=0",
       "`alpha op(a) x + beta y` for vectors on the last axis, as in gemm", gemv},
      {3404, "geam", "a b alpha? beta? op_a:int=0 op_b:int=0",
       "`alpha op(a) + beta op(b)`, as in gemm", geam},
      {3405, "dot", "a b conjugate:flag=0",
       "The sum of `a * b`, or of `conj(a) * b`, along the last axis", dot},
      {3406, "axpy", "alpha x y", "`alpha * x + y`", pointwise<formula::MultiplyAdd, kFloating>,
       [](const Backward& use, size_t input) {
         return input == 2 ? use.g() : use.g() * use.in[1 - input];
       }},
      {3407, "scal", "alpha x", "`alpha * x`",
       [](Graph&, const ValueUse& use) -> Values { return {use.in[0] * use.in[1]}; }},
      {3408, "nrm2", "x", "The Euclidean length along the last axis, without overflow or underflow",
       nrm2},
      {3409, "trsm", "a b alpha? right:flag=0 upper:flag=0 op_a:int=0 unit:flag=0",
       "Solves `op(a) x = alpha b`, or on the right `x op(a) = alpha b`. It reads only a's lower "
       "or "
       "upper triangle, and with unit takes the diagonal to be ones",
       trsm},
      {ArrayOp::kInternal, "sum_of_products", "a b axes:ints", "", sum_of_products,
       sum_of_products_gradient},
  };
}

}  // namespace capstan::array_ops
