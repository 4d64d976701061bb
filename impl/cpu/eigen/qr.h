#pragma once

#include <Eigen/QR>

#include "cpu/eigen/dense.h"

namespace capstan::cpu::eigen {

// Multiplies x from the left by the reflectors below the diagonal, with LAPACK's coefficients.
template <class W>
void reflect(const Dense<W>& reflectors, const Vector<W>& tau, Dense<W>& x, Index shift = 0) {
  Eigen::HouseholderSequence<Dense<W>, Vector<W>> sequence(reflectors, tau);
  sequence.setLength(tau.size()).setShift(shift).applyThisOnTheLeft(x);
}

template <class T>
void Adaptor<T>::qr(Matrix<T> a, T* tau, int32_t* info) {
  Scaled<T> scaled(a);
  const Eigen::HouseholderQR<Dense<Wide<T>>> factors(scaled.copy);
  scaled.copy = factors.matrixQR();
  for (Index j = 0; j < a.cols; ++j)
    scaled.copy.col(j).head(std::min<Index>(j + 1, a.rows)) *= scaled.scale;
  store(scaled.copy, a);
  store<T, Wide<T>>(factors.hCoeffs().conjugate(), 1, tau);
  *info = 0;
}

template <class T>
void Adaptor<T>::form_q(Matrix<T> q, T* tau, int32_t reflectors, int32_t* info) {
  using W = Wide<T>;
  Dense<W> product = Dense<W>::Identity(q.rows, q.cols);
  reflect<W>(mapped(q).leftCols(reflectors).template cast<W>(),
             Eigen::Map<Vector<T>>(tau, reflectors).template cast<W>(), product);
  store(product, q);
  *info = 0;
}

}  // namespace capstan::cpu::eigen
