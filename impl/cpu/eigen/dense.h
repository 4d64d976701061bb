// Between a routine's matrices and Eigen's.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <complex>
#include <type_traits>

#include "cpu/eigen/adaptor.h"

namespace capstan::cpu::eigen {

using Eigen::Index;

template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
template <class T>
using Mapped = Eigen::Map<Dense<T>, Eigen::Unaligned, Eigen::OuterStride<>>;

// All but the triangular routines work in double precision, which halves their code.
template <class T>
using Wide = std::conditional_t<linalg::kIsComplex<T>, std::complex<double>, double>;

template <class T>
Mapped<T> mapped(Matrix<T> x) {
  return {x.data, x.rows, x.cols, Eigen::OuterStride<>(x.stride)};
}

// A wide copy with its largest element near 1, since Eigen squares elements without scaling them.
template <class T>
struct Scaled {
  explicit Scaled(Matrix<T> x) : copy(mapped(x).template cast<Wide<T>>()) {
    constexpr int kMostExponent = 1000;
    Eigen::Map<Eigen::VectorXd> parts(reinterpret_cast<double*>(copy.data()),
                                      copy.size() * (linalg::kIsComplex<T> ? 2 : 1));
    int exponent = 0;
    std::frexp(parts.cwiseAbs().maxCoeff(), &exponent);
    scale = std::ldexp(1.0, std::clamp(exponent, -kMostExponent, kMostExponent));
    parts /= scale;
  }

  Dense<Wide<T>> copy;
  double scale;
};

template <class T>
void store(const Dense<Wide<T>>& from, Matrix<T> to) {
  mapped(to) = from.template cast<T>();
}

template <class T, class From>
void store(const Vector<From>& from, double scale, T* to) {
  for (Index i = 0; i < from.size(); ++i) to[i] = static_cast<T>(from[i] * scale);
}

}  // namespace capstan::cpu::eigen
