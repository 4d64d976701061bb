#pragma once

#include <Eigen/Eigenvalues>
#include <limits>

#include "cpu/eigen/dense.h"

namespace capstan::cpu::eigen {

template <class T>
void Adaptor<T>::hermitian_eigen(Matrix<T> a, Real<T>* w, bool with_vectors, int32_t* info) {
  using W = Wide<T>;
  // What does not count must not decide the scale.
  Mapped<T> given = mapped(a);
  for (Index j = 0; j < a.cols; ++j) {
    given.col(j).head(j).setZero();
    given(j, j) = std::real(given(j, j));
  }
  const Scaled<T> scaled(a);
  const Eigen::SelfAdjointEigenSolver<Dense<W>> solver(
      scaled.copy, with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  *info = solver.info() == Eigen::Success ? 0 : 1;
  store(solver.eigenvalues(), scaled.scale, w);
  if (with_vectors) store(solver.eigenvectors(), a);
}

// ComplexEigenSolver's own substitution overflows for a defective matrix.
inline Eigen::MatrixXcd triangle_eigenvectors(const Eigen::MatrixXcd& triangle) {
  constexpr double kLarge = 1e100;
  constexpr double kLeastGap = std::numeric_limits<double>::epsilon();
  Eigen::MatrixXcd vectors = Eigen::MatrixXcd::Identity(triangle.rows(), triangle.cols());
  for (Index k = 1; k < triangle.cols(); ++k) {
    auto vector = vectors.col(k);
    vector.head(k) = -triangle.col(k).head(k);
    const double least = std::max(kLeastGap * std::abs(triangle(k, k)), 1 / kLarge);
    for (Index i = k - 1; i >= 0; --i) {
      const std::complex<double> gap = triangle(i, i) - triangle(k, k);
      vector[i] /= std::abs(gap) < least ? least : gap;
      if (const double size = std::abs(vector[i]); size > kLarge) vector *= 1 / size;
      vector.head(i) -= triangle.col(i).head(i) * vector[i];
    }
    vector *= 1 / vector.cwiseAbs().maxCoeff();
  }
  return vectors;
}

template <class T>
void Adaptor<T>::eigen(Matrix<T> a, T* w, Matrix<T> v, int32_t* info) {
  const Scaled<T> scaled(a);
  if constexpr (linalg::kIsComplex<T>) {
    const Eigen::ComplexSchur<Dense<Wide<T>>> schur(scaled.copy, !v.empty());
    *info = schur.info() == Eigen::Success ? 0 : 1;
    if (*info != 0) return;
    store<T, Wide<T>>(schur.matrixT().diagonal(), scaled.scale, w);
    if (!v.empty()) store<T>(schur.matrixU() * triangle_eigenvectors(schur.matrixT()), v);
  } else {
    const Eigen::EigenSolver<Dense<Wide<T>>> solver(scaled.copy, !v.empty());
    *info = solver.info() == Eigen::Success ? 0 : 1;
    if (*info != 0) return;
    store<T, double>(solver.eigenvalues().real(), scaled.scale, w);
    store<T, double>(solver.eigenvalues().imag(), scaled.scale, w + a.cols);
    if (v.empty()) return;
    // A pair's two columns share a scale, which must bring them within T's range.
    Eigen::MatrixXd vectors = solver.pseudoEigenvectors();
    for (Index j = 0, width = 1; j < a.cols; j += width) {
      width = w[a.cols + j] > 0 ? 2 : 1;
      vectors.middleCols(j, width) /= vectors.middleCols(j, width).cwiseAbs().maxCoeff();
    }
    store(vectors, v);
  }
}

}  // namespace capstan::cpu::eigen
