#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/linalg.h"

namespace capstan::array_ops {
namespace {

Values lu_factor(Graph& /*graph*/, const ValueUse& use) {
  const LuFactors factors(as_matrices(use.in[0]));
  return {factors.lu, factors.pivots};
}

Values lu(Graph& graph, const ValueUse& use) {
  const LuFactors factors(as_matrices(use.in[0]));
  const Value& both = factors.lu;
  const int64_t m = both.extent(-2);
  const int64_t k = shorter_side(both.type());
  const Value rows = call("argsort", {factors.row_order()});
  const auto as_matrix = [&] {
    return astype(call("equal", {expand_dims(rows, -1), arange(graph, m)}),
                  real_part(both.dtype()));
  };
  return {use.ints[0] != 0 ? astype(rows, DType::kInt32) : as_matrix(),
          call("tril", {narrow(both, -1, 0, k)}, {-1}) + identity(graph, both.dtype(), m, k),
          call("triu", {narrow(both, -2, 0, k)})};
}

// The matrix whose lower triangle is the one that the flag says to read.
Value lower_side(const ValueUse& use) {
  const Value a = require_finite(as_square(use.in[0]));
  return use.ints[0] != 0 ? adjoint(a) : a;
}

Values cholesky(Graph& /*graph*/, const ValueUse& use) {
  const Value factor = call("cholesky_routine", {lower_side(use)});
  return {use.ints[0] != 0 ? call("triu", {adjoint(factor)}) : call("tril", {factor})};
}

Values qr(Graph& graph, const ValueUse& use) {
  const Value a = as_matrices(use.in[0]);
  const int64_t m = a.extent(-2);
  const int64_t columns = use.ints[0] != 0 ? m : shorter_side(a.type());
  const Values reflected = call_many("qr_routine", {require_finite(a)});
  const Value q = a.extent(-1) > 0 ? call("q_routine", reflected, {columns})
                                   : identity(graph, a.dtype(), m, columns);
  return {broadcast_to(q, joined(batch_of(a.type()), {m, columns})),
          call("triu", {narrow(reflected[0], -2, 0, columns)})};
}

// For each column, the unit number by which to multiply it so that every provider gives the same.
// The first element that is nearly the largest becomes positive: ties for the largest are common.
Value phases(const Value& vectors) {
  constexpr double kNearly = 0.8913;
  if (vectors.extent(-2) == 0) return constant(vectors, 1);
  const Value sizes = call("abs", {vectors});
  const Value is_large = call("greater_equal", {sizes, call("max", {sizes}, {1, -2}) * kNearly});
  const Value leader =
      call("take_along_axis", {vectors, call("argmax", {is_large}, {1, -2})}, {-2});
  return turned(call("sign", {leader}), Turn::kConjugate);
}

// Multiplies as many of the first columns as there are factors.
Value rephased(const Value& vectors, const Value& factors) {
  const int64_t rest = vectors.extent(-1) - factors.extent(-1);
  if (rest == 0) return vectors * factors;
  Type ones = factors.type();
  ones.shape.back() = rest;
  return vectors * call("concat", {factors, full(*vectors.graph, ones, 1)}, {-1});
}

Values svd(Graph& /*graph*/, const ValueUse& use) {
  const Value a = as_matrices(use.in[0]);
  Values usv = singular_value_decomposition(a, use.ints[0] != 0 ? Vectors::kFull : Vectors::kThin);
  if (shorter_side(a.type()) == 0) return usv;
  const Value conjugate_v = transpose(usv[2]);
  const Value factors = phases(narrow(conjugate_v, -1, 0, shorter_side(a.type())));
  return {rephased(usv[0], turned(factors, Turn::kConjugate)), usv[1],
          transpose(rephased(conjugate_v, factors))};
}

Values eigh(Graph& /*graph*/, const ValueUse& use) {
  const Values pairs = call_many("hermitian_routine", {lower_side(use)}, {1});
  return {pairs[0], pairs[1] * phases(pairs[1])};
}

Value real_half(const Value& w, int64_t half) {
  return narrow(w, -1, half * w.extent(-1) / 2, w.extent(-1) / 2);
}

Value complex_eigenvalues(const Value& w) {
  if (kind_of(w.dtype()) == Kind::kComplex) return w;
  return call("complex", {real_half(w, 0), real_half(w, 1)});
}

// A real matrix's conjugate pair shares two columns: the real part, then the first one's imaginary.
Value complex_eigenvectors(const Value& w, const Value& v) {
  if (kind_of(w.dtype()) == Kind::kComplex) return v;
  const Value side = expand_dims(call("sign", {real_half(w, 1)}), -2);
  const Value column = arange(*v.graph, v.extent(-1));
  const auto columns_at = [&](const Value& shift) {
    return call("take_along_axis", {v, column + astype(shift, DType::kInt32)}, {-1});
  };
  const Value zero = constant(side, 0);
  return call("complex", {columns_at(call("minimum", {side, zero})),
                          columns_at(call("maximum", {side, zero})) * side});
}

template <bool kWithVectors>
Values eig(Graph& /*graph*/, const ValueUse& use) {
  const Values packed =
      call_many("eigen_routine", {require_finite(as_square(use.in[0]))}, {kWithVectors ? 1 : 0});
  const Value w = complex_eigenvalues(packed[0]);
  const Value order = call("argsort", {call("real", {w})});
  const Value sorted = call("take_along_axis", {w, order});
  if (!kWithVectors) return {sorted};
  const Value v =
      call("take_along_axis", {complex_eigenvectors(packed[0], packed[1]), expand_dims(order, -2)});
  return {sorted, v * (phases(v) / call("vector_norm", {v}, {1, -2}))};
}

}  // namespace

std::vector<ArrayOp> factorisation() {
  return {
      {3420, "lu_factor", "a -> lu pivots",
       "LU with partial pivoting: U, with L below the diagonal. Row i was exchanged with row "
       "`pivots[i]`, in turn from 0",
       lu_factor},
      {3421, "lu", "a indices:flag=0 -> p l u",
       "Pivoted LU as three matrices whose product is a. With indices, p is instead int32: for "
       "each row of a, its row of l",
       lu},
      {3422, "cholesky", "a upper:flag=0",
       "The L of `a = L L^H`, or with upper its conjugate transpose. It reads only that triangle "
       "of a",
       cholesky},
      {3423, "qr", "a complete:flag=0 -> q r",
       "Orthonormal columns times an upper triangle. With complete, q is square", qr},
      {3424, "qr_triangle", "a", "The r of qr alone",
       [](Graph&, const ValueUse& use) -> Values { return {call_many("qr", use.in)[1]}; }},
      {3425, "svd", "a full:flag=0 -> u s vh",
       "`a = u diag(s) vh`, with s descending. With full, u and vh are square", svd},
      {3426, "svdvals", "a", "The singular values alone",
       [](Graph&, const ValueUse& use) -> Values {
         return {singular_values(as_matrices(use.in[0]))};
       }},
      {3427, "eigh", "a upper:flag=0 -> values vectors",
       "The ascending eigenvalues of a symmetric or Hermitian matrix, and a column for each. It "
       "reads only one triangle",
       eigh},
      {3428, "eigvalsh", "a upper:flag=0", "The eigenvalues of eigh alone",
       [](Graph&, const ValueUse& use) -> Values {
         return {call("hermitian_routine", {lower_side(use)}, {0})};
       }},
      {3429, "eig", "a -> values vectors",
       "The complex eigenvalues of any square matrix, by ascending real part, and a column of "
       "length 1 for each",
       eig<true>},
      {3430, "eigvals", "a", "The eigenvalues of eig alone", eig<false>},
  };
}

}  // namespace capstan::array_ops
