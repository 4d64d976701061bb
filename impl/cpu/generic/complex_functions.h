// Elementary functions of std::complex. libc++ and MinGW use their textbook formulas, which cancel
// and overflow, so there they come from elsewhere.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

namespace capstan::cpu::accurate {

// log(1 + z), for |z| < 1/2.
template <class T>
std::complex<T> log1p_of_small(T re, T im) {
  return {std::log1p(re * (re + 2) + im * im) / 2, std::atan2(im, re + 1)};
}

#if defined(_LIBCPP_VERSION) || defined(__MINGW32__)
// Not the C library's: Android has no clog before version 8.
template <class T>
std::complex<T> log(std::complex<T> z) {
  return std::abs(z - T{1}) < T{0.5} ? log1p_of_small(z.real() - 1, z.imag()) : std::log(z);
}

template <class T>
std::complex<T> log10(std::complex<T> z) {
  return accurate::log(z) / std::numbers::ln10_v<T>;
}
#else
using std::log;
using std::log10;
#endif

#ifdef __MINGW32__
// Kahan's formulas, for finite arguments. No product of doubles overflows a long double.
namespace kahan {

using Wide = std::complex<long double>;
using std::cos, std::cosh, std::exp, std::sin, std::sinh, std::sqrt;

// i times the conjugate, which turns each function into its hyperbolic twin.
inline Wide swapped(Wide z) { return {z.imag(), z.real()}; }

inline Wide asin(Wide z) {
  const Wide below = std::sqrt(Wide(1 - z.real(), -z.imag()));
  const Wide above = std::sqrt(z + 1.0L);
  return {std::atan2(z.real(), (below * above).real()),
          std::asinh((std::conj(below) * above).imag())};
}

inline Wide acosh(Wide z) {
  const Wide below = std::sqrt(z - 1.0L);
  const Wide above = std::sqrt(z + 1.0L);
  return {std::asinh((std::conj(below) * above).real()),
          2 * std::atan2(below.imag(), above.real())};
}

inline Wide acos(Wide z) {
  const Wide turned = kahan::acosh(z);
  return {std::abs(turned.imag()), std::copysign(turned.real(), -z.imag())};
}

inline Wide atanh(Wide z) {
  const long double x = std::abs(z.real());
  const long double y = z.imag();
  return {std::copysign(std::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, z.real()),
          std::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

inline Wide tanh(Wide z) {
  constexpr long double kFlat = 400;  // beyond it, the result is the same double
  const long double t = std::tan(z.imag());
  const long double s = std::sinh(std::clamp(z.real(), -kFlat, kFlat));
  const long double scale = 1 + t * t;
  return Wide(scale * s * std::sqrt(1 + s * s), t) / (1 + scale * s * s);
}

inline Wide asinh(Wide z) { return swapped(kahan::asin(swapped(z))); }
inline Wide atan(Wide z) { return swapped(kahan::atanh(swapped(z))); }
inline Wide tan(Wide z) { return swapped(kahan::tanh(swapped(z))); }

}  // namespace kahan

#define CAPSTAN_COMPLEX_FUNCTION(name)                                             \
  template <class T>                                                               \
  std::complex<T> name(std::complex<T> z) {                                        \
    if (!std::isfinite(z.real()) || !std::isfinite(z.imag())) return std::name(z); \
    return std::complex<T>(kahan::name(kahan::Wide(z)));                           \
  }
#elif defined(_LIBCPP_VERSION)
// The C library's.
#define CAPSTAN_COMPLEX_FUNCTION(name)                                                        \
  template <class T>                                                                          \
  std::complex<T> name(std::complex<T> z) {                                                   \
    using Wide = std::complex<double>;                                                        \
    const auto result = __builtin_c##name(__builtin_complex(Wide(z).real(), Wide(z).imag())); \
    return std::complex<T>(__builtin_bit_cast(Wide, result));                                 \
  }
#else
#define CAPSTAN_COMPLEX_FUNCTION(name) using std::name;
#endif

CAPSTAN_COMPLEX_FUNCTION(sqrt)
CAPSTAN_COMPLEX_FUNCTION(exp)
CAPSTAN_COMPLEX_FUNCTION(sin)
CAPSTAN_COMPLEX_FUNCTION(cos)
CAPSTAN_COMPLEX_FUNCTION(tan)
CAPSTAN_COMPLEX_FUNCTION(asin)
CAPSTAN_COMPLEX_FUNCTION(acos)
CAPSTAN_COMPLEX_FUNCTION(atan)
CAPSTAN_COMPLEX_FUNCTION(sinh)
CAPSTAN_COMPLEX_FUNCTION(cosh)
CAPSTAN_COMPLEX_FUNCTION(tanh)
CAPSTAN_COMPLEX_FUNCTION(asinh)
CAPSTAN_COMPLEX_FUNCTION(acosh)
CAPSTAN_COMPLEX_FUNCTION(atanh)
#undef CAPSTAN_COMPLEX_FUNCTION

}  // namespace capstan::cpu::accurate
