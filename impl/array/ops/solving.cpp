#include <algorithm>

#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/linalg.h"
#include "base/error.h"

namespace capstan::array_ops {
namespace {

// kSolveSmall gives each system one lane of a vector, which many right-hand sides would waste.
bool is_small(const Value& a, const Value& b) {
  constexpr int64_t kFullLanes = 8;
  const int64_t reals = a.extent(-1) * (kind_of(a.dtype()) == Kind::kComplex ? 2 : 1);
  return a.graph->solves_small_systems() && b.type().elements() > 0 && reals <= kSmallSystem &&
         (b.extent(-1) <= kSmallSystem || count_elements(batch_of(b.type())) >= kFullLanes);
}

// b is columns, with the whole batch. A gradient finds the same factors already recorded.
Values solve_system(Graph& /*graph*/, const ValueUse& use) {
  const bool transposed = use.ints[0] != 0;
  const Value a = call("stop_gradient", {use.in[0]});
  const Value b = call("stop_gradient", {use.in[1]});
  Value x;
  if (is_small(a, b)) {
    const Values solved = call_many("solve_small", {transposed ? transpose(a) : a, b});
    x = require_pivots(solved[0], solved[1]);
  } else {
    // The transpose is column-major as it stands.
    LuFactors factors(transpose(a));
    factors.lu = require_pivots(factors.lu, factors.info());
    x = factors.solve(b, !transposed);
  }
  return {call("solution", {x, use.in[0], use.in[1]}, use.ints)};
}

Value solution_gradient(const Backward& use, size_t input) {
  const bool transposed = use.ints[0] != 0;
  const Value of_b = call("solve_system", {use.in[1], use.g()}, {transposed ? 0 : 1});
  if (input == 2) return of_b;
  return -(transposed ? matmul(use.y(), transpose(of_b)) : matmul(of_b, transpose(use.y())));
}

Values solve(Graph& /*graph*/, const ValueUse& use) {
  const Value a = as_square("a", use.in[0], inexact_dtype(use.in));
  const RightSides b(a, use.in[1]);
  return {b.as_given(call("solve_system", {a, b.columns()}))};
}

Values inverse(Graph& graph, const ValueUse& use) {
  const Value a = as_square(use.in[0]);
  return {call("solve", {a, identity(graph, a.dtype(), a.extent(-1), a.extent(-1))})};
}

Values lu_solve(Graph& /*graph*/, const ValueUse& use) {
  const Value lu = as_square("lu", use.in[0], inexact_dtype({use.in[0], use.in[2]}));
  const int64_t n = lu.extent(-1);
  expect_shape("pivots", use.in[1].type(), joined(batch_of(lu.type()), {n}));
  LuFactors factors(lu, call("check_indices", {use.in[1]}, {n, 0}));
  factors.lu = require_pivots(lu, factors.info());
  const RightSides b(lu, use.in[2]);
  const Turn turn = turn_numbered(use.ints[0]);
  const Turn each = conjugation_of(turn);
  return {b.as_given(turned(factors.solve(turned(b.columns(), each), transposes(turn)), each))};
}

Values cholesky_solve(Graph& /*graph*/, const ValueUse& use) {
  const int64_t upper = use.ints[0] != 0 ? 1 : 0;
  const auto step = [&](const Value& b, bool is_adjoint) {
    const Turn turn = is_adjoint ? Turn::kAdjoint : Turn::kNone;
    return call("trsm", {use.in[0], b}, {0, upper, static_cast<int64_t>(turn)});
  };
  const RightSides b(as_square("factor", use.in[0], inexact_dtype(use.in)), use.in[1]);
  return {b.as_given(step(step(b.columns(), upper == 1), upper == 0))};
}

// Each row over its singular value, whose reciprocal could overflow; or 0 if that is not kept.
Value divided_rows(const Value& x, const Value& s, const Value& kept) {
  return where(expand_dims(kept, -1), x / expand_dims(s, -1), constant(x, 0));
}

Values pseudo_inverse(Graph& /*graph*/, const ValueUse& use) {
  const Value a = as_matrices(use.in[0]);
  const Values usv = singular_value_decomposition(a, Vectors::kThin);
  const Value kept = is_significant(usv[1], a, use.floats[0]);
  return {matmul(adjoint(usv[2]), divided_rows(adjoint(usv[0]), usv[1], kept))};
}

Values least_squares(Graph& /*graph*/, const ValueUse& use) {
  const Value given = as_matrices("a", use.in[0], inexact_dtype(use.in));
  const RightSides sides(given, use.in[1]);
  const int64_t n = given.extent(-1);
  Value a = given;
  Value b = require_finite(sides.columns());
  // A tall system is first made square by reflecting both of its sides, which spares forming Q.
  if (a.extent(-2) > n + n / 2 && b.extent(-1) <= n && batch_of(a.type()) == batch_of(b.type())) {
    const Value both = narrow(call("qr_triangle", {call("concat", {a, b}, {-1})}), -2, 0, n);
    a = narrow(both, -1, 0, n);
    b = narrow(both, -1, n, b.extent(-1));
  }
  const Values usv = singular_value_decomposition(a, Vectors::kThin);
  const Value kept = is_significant(usv[1], given, use.floats[0]);
  const Value x = matmul(adjoint(usv[2]), divided_rows(matmul(adjoint(usv[0]), b), usv[1], kept));
  const Value misfit = call("vector_norm", {matmul(given, x) - sides.columns()}, {0, -2});
  return {sides.as_given(x), sides.as_given(misfit * misfit), call("sum", {kept}, {0, -1}), usv[1]};
}

}  // namespace

std::vector<ArrayOp> solving() {
  return {
      {3440, "solve", "a b",
       "The x of `a x = b`, for a square a. b is one vector, or else matrices", solve},
      {3441, "lu_solve", "lu pivots b op_a:int=0",
       "Solves `op(a) x = b` with the results of lu_factor", lu_solve},
      {3442, "cholesky_solve", "factor b upper:flag=0",
       "Solves `a x = b` with the result of cholesky", cholesky_solve},
      {3443, "inv", "a", "The inverse", inverse},
      {3444, "pinv", "a rtol:float=-1",
       "The pseudo-inverse. Singular values up to rtol times the largest count as 0; a negative "
       "rtol means epsilon times the longer side",
       pseudo_inverse},
      {3445, "lstsq", "a b rtol:float=-1 -> x residuals rank s",
       "The shortest x that minimises the length of `a x - b`; the square of that length; and a's "
       "rank and singular values. rtol is as in pinv",
       least_squares},
      {ArrayOp::kInternal, "solve_system", "a b transposed:flag=0", "", solve_system},
      {ArrayOp::kInternal, "solution", "x a b transposed:flag", "", first_input, solution_gradient},
  };
}

}  // namespace capstan::array_ops
