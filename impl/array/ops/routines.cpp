// The internal ops that put a LAPACK-shaped routine, or what goes with one, on row-major values.
#include <algorithm>
#include <optional>

#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/linalg.h"

namespace capstan::array_ops {
namespace {

// The operands of one routine on each matrix of a batch.
class Routine {
 public:
  Routine(Builder& builder, const Array& given)
      : builder_(builder), dtype_(given.dtype), batch_(batch_of(given)) {
    builder.keep_denormals();
  }

  Array column_major(const Array& x) const {
    return builder_.copy(x.transposed(), dtype_).transposed();
  }
  Array matrix(int64_t rows, int64_t cols) const {
    return builder_.temporary({dtype_, joined(batch_, {cols, rows})}).transposed();
  }
  Array row(DType dtype, int64_t length) const {
    return builder_.temporary({dtype, joined(batch_, {1, length})});
  }
  // What row() made, without its axis of one element.
  Array vector(const Array& x) const { return builder_.reshape(x, joined(batch_, {x.extent(-1)})); }

  // Appends the info to the operands. The run stops with `cause` if that is not 0.
  void run(Primitive primitive, Arrays operands, const Array& a,
           std::optional<Failure> cause) const {
    if (a.elements() == 0) return;
    const Array info = operands.emplace_back(row(DType::kInt32, 1));
    builder_.emit(primitive, {dtype_, Write::kUpdate}, operands);
    if (cause) require_zero(builder_, info, *cause);
  }

  static void require_zero(Builder& builder, const Array& given, Failure cause) {
    const Array flags =
        builder.reshape(builder.contiguous(given, DType::kInt32), {1, given.elements()});
    builder.emit(Primitive::kRequireZero, {DType::kInt32},
                 {flags, builder.integer(static_cast<int64_t>(cause)), builder.temporary(flags)});
  }

 private:
  Builder& builder_;
  DType dtype_;
  Dims batch_;
};

Arrays lower_require(Builder& builder, const ArrayUse& use) {
  Routine::require_zero(builder, use.in[1], static_cast<Failure>(use.ints[0]));
  return {use.in[0]};
}

Arrays lu(Builder& builder, const ArrayUse& use) {
  const Routine routine(builder, use.in[0]);
  const Array a = routine.column_major(use.in[0]);
  const Array pivots = routine.row(DType::kInt32, shorter_side(a));
  routine.run(Primitive::kLu, {a, pivots}, a, std::nullopt);
  return {a, routine.vector(pivots)};
}

Arrays cholesky(Builder& builder, const ArrayUse& use) {
  const Routine routine(builder, use.in[0]);
  const Array a = routine.column_major(use.in[0]);
  routine.run(Primitive::kCholesky, {a}, a, Failure::kNotPositiveDefinite);
  return {a};
}

// Only the lower triangle is read, so each element there stands for its mirror image too.
Value cholesky_gradient(const Backward& use, size_t /*input*/) {
  const auto lower_half = [](const Value& x) {
    return call("tril", {x}) - x * identity(*x.graph, x.dtype(), x.extent(-1), x.extent(-1)) * 0.5;
  };
  const Value upper = transpose(call("tril", {use.y()}));
  const Value inner = lower_half(matmul(upper, call("tril", {use.g()})));
  const Value outer = substitute(upper, transpose(substitute(upper, inner, false)), false);
  return lower_half(outer + transpose(outer));
}

Arrays qr(Builder& builder, const ArrayUse& use) {
  const Routine routine(builder, use.in[0]);
  const Array a = routine.column_major(use.in[0]);
  const Array tau = routine.row(a.dtype, shorter_side(a));
  routine.run(Primitive::kQr, {a, tau}, a, Failure::kProvider);
  return {a, tau};
}

Arrays form_q(Builder& builder, const ArrayUse& use) {
  const Routine routine(builder, use.in[0]);
  const int64_t k = shorter_side(use.in[0]);
  const Array q = routine.matrix(use.in[0].extent(-2), use.ints[0]);
  builder.copy_into(use.in[0].narrowed(q.rank() - 1, 0, k), q.narrowed(q.rank() - 1, 0, k));
  routine.run(Primitive::kFormQ, {use.in[1], q}, q, Failure::kProvider);
  return {q};
}

Arrays svd(Builder& builder, const ArrayUse& use) {
  const Routine routine(builder, use.in[0]);
  const Array a = routine.column_major(use.in[0]);
  const int64_t n = a.extent(-1);
  const Array s = routine.row(real_part(a.dtype), n);
  const Array u = routine.matrix(a.extent(-2), use.ints[0]);
  const Array vh = routine.matrix(use.ints[0] > 0 ? n : 0, n);
  routine.run(Primitive::kSvd, {a, s, u, vh}, a, Failure::kNotConverged);
  return {u, routine.vector(s), vh};
}

Arrays hermitian_eigen(Builder& builder, const ArrayUse& use) {
  const Routine routine(builder, use.in[0]);
  const Array a = routine.column_major(use.in[0]);
  const Array w = routine.row(real_part(a.dtype), a.extent(-1));
  routine.run(Primitive::kHermitianEigen, {builder.integer(use.ints[0]), a, w}, a,
              Failure::kNotConverged);
  return {routine.vector(w), a};
}

Arrays eigen(Builder& builder, const ArrayUse& use) {
  const Routine routine(builder, use.in[0]);
  const Array a = routine.column_major(use.in[0]);
  const int64_t n = a.extent(-1);
  const Array w = routine.row(a.dtype, kind_of(a.dtype) == Kind::kReal ? 2 * n : n);
  const Array v = routine.matrix(n, use.ints[0] != 0 ? n : 0);
  routine.run(Primitive::kEigen, {a, w, v}, a, Failure::kNotConverged);
  return {routine.vector(w), v};
}

// In either layout, as BLAS takes a matrix.
Array with_a_unit_stride(Builder& builder, const Array& a) {
  const View m = a.matrix();
  const bool fits =
      std::min(m.row_stride, m.col_stride) == 1 && std::max(m.row_stride, m.col_stride) >= m.rows;
  return fits ? a : builder.copy(a, a.dtype);
}

Arrays triangular_solve(Builder& builder, const ArrayUse& use) {
  const Array& a = use.in[0];
  const Array& b = use.in[1];
  const Dims shape = joined(broadcast(batch_of(a), batch_of(b)), {b.extent(-1), b.extent(-2)});
  const Array x = builder.copy(b.transposed().broadcast_to(shape), a.dtype);
  builder.keep_denormals();
  builder.emit(Primitive::kTriangularSolve, {a.dtype, Write::kUpdate},
               {x, with_a_unit_stride(builder, a), builder.integer(use.ints[0]),
                builder.integer(use.ints[1]), x});
  return {x.transposed()};
}

Value triangular_solve_gradient(const Backward& use, size_t input) {
  const bool is_lower = use.ints[0] != 0;
  const int64_t unit = use.ints[1];
  const Value of_b = substitute(transpose(use.x()), use.g(), !is_lower, unit != 0);
  if (input == 1) return of_b;
  return call(is_lower ? "tril" : "triu", {-matmul(of_b, transpose(use.y()))},
              {is_lower ? -unit : unit});
}

Arrays find_lost_pivot(Builder& builder, const ArrayUse& use) {
  const Array& lu = use.in[0];
  const Routine routine(builder, lu);
  const Array info = routine.row(DType::kInt32, 1);
  builder.emit(Primitive::kFindLostPivot, {lu.dtype},
               {lu, info, routine.matrix(lu.extent(-1), 2).transposed()});
  return {builder.reshape(info, batch_of(lu))};
}

Arrays order_rows(Builder& builder, const ArrayUse& use) {
  Type type = use.in[0].type();
  type.shape.back() = use.ints[0];
  const Array order = builder.temporary(type);
  builder.emit(Primitive::kOrderRows, {DType::kInt32},
               {builder.contiguous(use.in[0]).expanded(-2), order.expanded(-2)});
  return {order};
}

// b has the whole batch.
Arrays solve_small(Builder& builder, const ArrayUse& use) {
  const Array& b = use.in[1];
  const Array x = builder.temporary(b);
  const Array info = Routine(builder, b).row(DType::kInt32, 1);
  builder.emit(Primitive::kSolveSmall, {b.dtype}, {use.in[0], b, x, info});
  return {x, info};
}

}  // namespace

std::vector<ArrayOp> routines() {
  constexpr int32_t kInternal = ArrayOp::kInternal;
  return {
      {kInternal, "require", "x flags cause:int", "", lower_require,
       [](const Backward& use, size_t input) { return input == 0 ? use.g() : Value(); }},
      {kInternal, "lu_routine", "a -> lu pivots", "", lu, nullptr},
      {kInternal, "cholesky_routine", "a", "", cholesky, cholesky_gradient},
      {kInternal, "qr_routine", "a -> reflectors tau", "", qr, nullptr},
      {kInternal, "q_routine", "reflectors tau columns:int", "", form_q, nullptr},
      {kInternal, "svd_routine", "a columns:int -> u s vh", "", svd, nullptr},
      {kInternal, "hermitian_routine", "a vectors:flag -> w v", "", hermitian_eigen, nullptr},
      {kInternal, "eigen_routine", "a vectors:flag -> w v", "", eigen, nullptr},
      {kInternal, "triangular_routine", "a b lower:flag unit:flag", "", triangular_solve,
       triangular_solve_gradient},
      {kInternal, "find_lost_pivot", "lu", "", find_lost_pivot, no_gradient},
      {kInternal, "order_rows", "pivots rows:int", "", order_rows, no_gradient},
      {kInternal, "solve_small", "a b -> x info", "", solve_small, nullptr},
  };
}

}  // namespace capstan::array_ops
