#pragma once

#include <Eigen/SVD>

#include "cpu/eigen/bidiagonal.h"
#include "cpu/eigen/qr.h"

namespace capstan::cpu::eigen {

// Eigen's reduction leaves its reflectors either side of the bidiagonal, and their coefficients on
// it.
template <class W>
Bidiagonal reduce_to_bidiagonal(Dense<W>& a, bool with_vectors) {
  const Index n = a.cols();
  typename Eigen::internal::UpperBidiagonalization<Dense<W>>::BidiagonalType bands(n, n);
  Eigen::internal::upperbidiagonalization_inplace_blocked(a, bands);
  const Eigen::MatrixXd identity = Eigen::MatrixXd::Identity(with_vectors ? n : 0, n);
  Bidiagonal result{bands.template diagonal<0>(), Eigen::VectorXd::Zero(n), identity, identity};
  result.above.head(n - 1) = bands.template diagonal<1>();
  return result;
}

template <class T>
void Adaptor<T>::svd(Matrix<T> a, Real<T>* s, Matrix<T> u, Matrix<T> vh, int32_t* info) {
  using W = Wide<T>;
  const Index n = a.cols;
  Scaled<T> scaled(a);
  Dense<W>& reflectors = scaled.copy;
  Bidiagonal bidiagonal = reduce_to_bidiagonal(reflectors, !u.empty());
  *info = bidiagonal.diagonalise() ? 0 : 1;
  store(bidiagonal.diagonal, scaled.scale, s);
  if (u.empty()) return;
  Dense<W> vectors = Dense<W>::Identity(u.rows, u.cols);
  vectors.topLeftCorner(n, n) = bidiagonal.u.cast<W>();
  reflect<W>(reflectors, reflectors.diagonal().conjugate(), vectors);
  store(vectors, u);
  // Emptied first: if Eigen 3.4 fails to resize a matrix, it frees the old memory twice.
  vectors.resize(0, 0);
  vectors = bidiagonal.v.cast<W>();
  if (n > 1) reflect<W>(reflectors.topRows(n).adjoint(), reflectors.diagonal(1), vectors, 1);
  store<T>(vectors.adjoint(), vh);
}

}  // namespace capstan::cpu::eigen
