// LU, Cholesky and triangular solves.
#pragma once

#include <algorithm>
#include <utility>

#include "cpu/eigen/dense.h"
#include "cpu/pivot_size.h"

namespace capstan::cpu::eigen {

// Wider panels are halved, so that most of the work is in products.
inline constexpr int32_t kNarrow = 16;
inline constexpr int32_t kStrip = 128;

template <class T>
Matrix<T> block(Matrix<T> x, int32_t top, int32_t left, int32_t rows, int32_t cols) {
  return {x.data + top + Index{left} * x.stride, rows, cols, x.stride};
}

template <class T>
void swap_rows(Matrix<T> x, const int32_t* pivots, int32_t first, int32_t end) {
  for (Index j = 0; j < x.cols; ++j) {
    T* const column = x.data + j * x.stride;
    for (int32_t i = first; i < end; ++i) std::swap(column[i], column[pivots[i] - 1]);
  }
}

template <class T>
void eliminate_columns(Matrix<T> panel, int32_t* pivots) {
  const auto is_smaller = [](T x, T y) { return size_of(x) < size_of(y); };
  Mapped<T> a = mapped(panel);
  for (int32_t k = 0; k < std::min(panel.rows, panel.cols); ++k) {
    const Index below = panel.rows - k - 1;
    T* const diagonal = &a(k, k);
    const T* const largest = std::max_element(diagonal, diagonal + below + 1, is_smaller);
    pivots[k] = static_cast<int32_t>(largest - diagonal) + k + 1;
    swap_rows(panel, pivots, k, k + 1);
    if (*diagonal == T(0)) continue;
    for (Index i = 1; i <= below; ++i) diagonal[i] /= *diagonal;
    for (Index j = k + 1; j < panel.cols; ++j)
      a.col(j).tail(below) -= a.col(k).tail(below) * a(k, j);
  }
}

// PartialPivLU takes only square matrices, and its complex division overflows.
template <class T>
void Adaptor<T>::lu(Matrix<T> a, int32_t* pivots, int32_t* info) {
  *info = 0;
  const int32_t steps = std::min(a.rows, a.cols);
  if (steps <= kNarrow) return eliminate_columns(a, pivots);
  const int32_t half = steps / 2;
  const Matrix<T> left = block(a, 0, 0, a.rows, half);
  const Matrix<T> upper = block(a, 0, half, half, a.cols - half);
  const Matrix<T> rest = block(a, half, half, a.rows - half, a.cols - half);
  lu(left, pivots, info);
  swap_rows(upper, pivots, 0, half);
  triangular_solve({block(a, 0, 0, half, half), true, false, true}, upper);
  mapped(rest).noalias() -= mapped(block(a, half, 0, rest.rows, half)) * mapped(upper);
  lu(rest, pivots + half, info);
  for (int32_t i = half; i < steps; ++i) pivots[i] += half;
  swap_rows(left, pivots, half, steps);
}

template <class T>
int32_t take_roots(Mapped<T> a) {
  for (Index k = 0; k < a.cols(); ++k) {
    const Index below = a.rows() - k;
    for (Index j = 0; j < k; ++j)
      a.col(k).tail(below) -= a.col(j).tail(below) * Eigen::numext::conj(a(k, j));
    const Real<T> square = std::real(a(k, k));
    if (!(square > 0)) return static_cast<int32_t>(k + 1);
    const Real<T> root = std::sqrt(square);
    a(k, k) = root;
    for (Index i = k + 1; i < a.rows(); ++i) a(i, k) /= root;
  }
  return 0;
}

// Of a matrix that may be tall. LLT does not say which minor failed, and its complex division
// overflows.
template <class T>
void Adaptor<T>::cholesky(Matrix<T> a, int32_t* info) {
  if (a.cols <= kNarrow) {
    *info = take_roots(mapped(a));
    return;
  }
  const int32_t half = a.cols / 2;
  cholesky(block(a, 0, 0, a.rows, half), info);
  if (*info != 0) return;
  const Matrix<T> rest = block(a, half, half, a.rows - half, a.cols - half);
  // In strips, so that little of the upper triangle is computed.
  for (int32_t left = 0; left < rest.cols; left += kStrip) {
    const int32_t width = std::min(kStrip, rest.cols - left);
    const Mapped<T> done = mapped(block(a, half + left, 0, rest.rows - left, half));
    const Dense<T> turned = done.topRows(width).adjoint();
    mapped(block(rest, left, left, rest.rows - left, width)).noalias() -= done * turned;
  }
  cholesky(rest, info);
  if (*info != 0) *info += half;
}

template <unsigned kSide, class Stored, class T>
void solve_with(const Stored& a, bool has_unit_diagonal, const Mapped<T>& b) {
  if (has_unit_diagonal)
    return a.template triangularView<kSide | Eigen::UnitDiag>().solveInPlace(b);
  a.template triangularView<kSide>().solveInPlace(b);
}

template <class T>
void Adaptor<T>::triangular_solve(linalg::Triangle<T> triangle, Matrix<T> b) {
  const auto solve = [&](const auto& a) {
    if (triangle.is_lower != triangle.is_transposed)
      return solve_with<Eigen::Lower>(a, triangle.has_unit_diagonal, mapped(b));
    solve_with<Eigen::Upper>(a, triangle.has_unit_diagonal, mapped(b));
  };
  const Mapped<T> a = mapped(triangle.matrix);
  triangle.is_transposed ? solve(a.transpose()) : solve(a);
}

}  // namespace capstan::cpu::eigen
