#pragma once

#include <cmath>
#include <complex>

namespace capstan::cpu {

// Cheaper than the modulus, and what LAPACK chooses pivots by.
template <class T>
double size_of(T x) {
  return double{std::abs(std::real(x))} + std::abs(std::imag(x));
}

}  // namespace capstan::cpu
