#pragma once

#include <cstdint>

#include "linalg/routines.h"

namespace capstan::cpu::eigen {

using linalg::Matrix;
using linalg::Real;

// The methods are in the other headers here. real.cpp and complex.cpp each compile them all, so
// that Eigen's products are compiled only once.
template <class T>
struct Adaptor {
  static void lu(Matrix<T> a, int32_t* pivots, int32_t* info);
  static void cholesky(Matrix<T> a, int32_t* info);
  static void triangular_solve(linalg::Triangle<T> triangle, Matrix<T> b);
  static void qr(Matrix<T> a, T* tau, int32_t* info);
  static void form_q(Matrix<T> q, T* tau, int32_t reflectors, int32_t* info);
  static void svd(Matrix<T> a, Real<T>* s, Matrix<T> u, Matrix<T> vh, int32_t* info);
  static void hermitian_eigen(Matrix<T> a, Real<T>* w, bool with_vectors, int32_t* info);
  static void eigen(Matrix<T> a, T* w, Matrix<T> v, int32_t* info);
};

}  // namespace capstan::cpu::eigen
