// What the families of linear algebra share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "array/array_op.h"
#include "ir/primitive.h"

namespace capstan::array_ops {

// What is done to a matrix before it is used. The numbers are those of the ops' `op_` integers.
enum class Turn : uint8_t { kNone, kTranspose, kAdjoint, kConjugate };

Turn turn_numbered(int64_t number);
inline bool transposes(Turn turn) { return turn == Turn::kTranspose || turn == Turn::kAdjoint; }
// What is left of it without the transpose.
inline Turn conjugation_of(Turn turn) {
  return turn >= Turn::kAdjoint ? Turn::kConjugate : Turn::kNone;
}
Value turned(const Value& x, Turn turn);
inline Value adjoint(const Value& x) { return turned(x, Turn::kAdjoint); }

// The real or complex dtype that they are worked on in. Integers alone give float64.
DType inexact_dtype(const Values& operands);
// In that dtype. These refuse anything but matrices, or square ones.
Value as_matrices(std::string_view name, const Value& x, DType dtype);
Value as_square(std::string_view name, const Value& x, DType dtype);
inline Value as_matrices(const Value& a) { return as_matrices("a", a, inexact_dtype({a})); }
inline Value as_square(const Value& a) { return as_square("a", a, inexact_dtype({a})); }

// The right-hand sides of a system, of which a lone vector is one column.
class RightSides {
 public:
  RightSides(const Value& a, const Value& b);

  const Value& columns() const { return columns_; }
  // A result with a column for each, without that axis if they were a vector.
  Value as_given(const Value& x) const;

 private:
  bool is_vector_;
  Value columns_;
};

inline Dims batch_of(const Type& matrices) {
  return {matrices.shape.begin(), matrices.shape.end() - 2};
}
inline int64_t shorter_side(const Type& a) { return std::min(a.extent(-2), a.extent(-1)); }
double epsilon_of(DType dtype);
Value identity(Graph& graph, DType dtype, int64_t rows, int64_t cols);
inline Value expand_dims(const Value& x, int axis) { return call("expand_dims", {x}, {axis}); }
inline Value diagonal(const Value& x) { return call("diagonal", {x}); }
inline Value matmul(const Value& a, const Value& b) { return call("matmul", {a, b}); }
inline Value compare(std::string_view how, const Value& x, double bound) {
  return call(how, {x, constant(x, bound)});
}

// x, but a run stops before anything uses it if one of the flags, one for each matrix, is not 0.
Value require(const Value& x, const Value& flags, Failure cause);
Value require_finite(const Value& matrices);
// Stops on an info as kSolveSmall gives it.
Value require_pivots(const Value& x, const Value& info);

// Solves a x = b without any check. Only one triangle of a is read.
Value substitute(const Value& a, const Value& b, bool is_lower, bool has_unit_diagonal = false);

// Row exchanges counted from 0, and both factors in one matrix.
struct LuFactors {
  explicit LuFactors(const Value& a);
  LuFactors(const Value& factors, const Value& exchanges) : lu(factors), pivots(exchanges) {}

  // Row i of L U is this row of the matrix.
  Value row_order() const;
  // As kFindLostPivot gives it.
  Value info() const;
  // Solves for the matrix, or for its transpose. No pivot may be 0.
  Value solve(const Value& b, bool transposed) const;

  Value lu;
  Value pivots;
};

enum class Vectors : uint8_t { kNone, kThin, kFull };

// u, s and vh, with whatever signs the provider gives them.
Values singular_value_decomposition(const Value& a, Vectors vectors);
inline Value singular_values(const Value& a) {
  return singular_value_decomposition(a, Vectors::kNone)[1];
}
// Whether each singular value of `a` is above `rtol` times the largest; a negative one means the
// size of rounding errors.
Value is_significant(const Value& s, const Value& a, double rtol);

}  // namespace capstan::array_ops
