#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

#include "base/compiler.h"
#include "cpu/formula_kernel.h"
#include "cpu/generic/complex_functions.h"
#include "cpu/generic/generic.h"

namespace capstan::cpu {
namespace {

// The formulas' value type for complex numbers. A real result is the real part of one.
template <class T>
struct Complex {
  using Std = std::complex<T>;
  // Its products cannot overflow a double, so they need none of the library's care.
  static constexpr bool kIsSingle = sizeof(T) == sizeof(float);
  T re;
  T im;

  Complex(T real, T imaginary = 0) : re(real), im(imaginary) {}
  Complex(Std z) : re(z.real()), im(z.imag()) {}
  Std value() const { return {re, im}; }
  // Inlined, GCC would call the library whether or not the result is used.
  CAPSTAN_NEVER_INLINE static Complex careful_quotient(Complex a, Complex b) {
    return a.value() / b.value();
  }
  static bool is_moderate(double square) { return square > 0x1p-500 && square < 0x1p500; }
  static double dot(Complex a, Complex b) { return double{a.re} * b.re + double{a.im} * b.im; }

  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator-(Complex z) { return {-z.re, -z.im}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend Complex operator/(Complex a, Complex b) {
    const double size = dot(b, b);
    if (kIsSingle || (is_moderate(size) && is_moderate(dot(a, a)))) {
      const auto over_size = [size](double x) {
        return static_cast<T>(kIsSingle ? x * (1 / size) : x / size);
      };
      const Complex quotient(over_size(dot(a, b)), over_size(dot({a.im, -a.re}, b)));
      if (!is_nan(quotient)) return quotient;
    }
    return careful_quotient(a, b);
  }
  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }

  friend Complex select(bool condition, Complex yes, Complex no) { return condition ? yes : no; }
  friend bool is_nan(Complex z) { return std::isnan(z.re) || std::isnan(z.im); }
  friend bool is_infinite(Complex z) { return std::isinf(z.re) || std::isinf(z.im); }
  friend Complex imag(Complex z) { return z.im; }
  friend Complex conj(Complex z) { return {z.re, -z.im}; }
  friend Complex from_real_parts(Complex a, Complex b) { return {a.re, b.re}; }
  friend Complex round(Complex z) { return {std::nearbyint(z.re), std::nearbyint(z.im)}; }
  friend Complex abs(Complex z) { return std::hypot(z.re, z.im); }
  friend Complex sign(Complex z) { return z == Complex(0) ? z : Complex(z.value() / abs(z).re); }
  friend Complex log2(Complex z) { return accurate::log(z.value()) / std::numbers::ln2_v<T>; }

  friend Complex pow(Complex base, Complex exponent) {
    if (exponent == Complex(0)) return T{1};
    if (exponent == Complex(2)) return base * base;
    return base == Complex(0) && exponent.re > 0
               ? Complex(0)
               : Complex(std::pow(base.value(), exponent.value()));
  }

  friend Complex expm1(Complex z) {
    if (std::abs(z.re) > 1 || is_nan(z)) return accurate::exp(z.value()) - T{1};
    const T half_sine = std::sin(z.im / 2);
    return {std::expm1(z.re) * std::cos(z.im) - 2 * half_sine * half_sine,
            std::exp(z.re) * std::sin(z.im)};
  }

  friend Complex log1p(Complex z) {
    if (!(abs(z).re < T{0.5})) return accurate::log(Std(z.re + 1, z.im));
    return accurate::log1p_of_small(z.re, z.im);
  }

  friend Complex sqrt(Complex z) { return accurate::sqrt(z.value()); }
  friend Complex exp(Complex z) { return accurate::exp(z.value()); }
  friend Complex log(Complex z) { return accurate::log(z.value()); }
  friend Complex log10(Complex z) { return accurate::log10(z.value()); }
  friend Complex sin(Complex z) { return accurate::sin(z.value()); }
  friend Complex cos(Complex z) { return accurate::cos(z.value()); }
  friend Complex tan(Complex z) { return accurate::tan(z.value()); }
  friend Complex asin(Complex z) { return accurate::asin(z.value()); }
  friend Complex acos(Complex z) { return accurate::acos(z.value()); }
  friend Complex atan(Complex z) { return accurate::atan(z.value()); }
  friend Complex sinh(Complex z) { return accurate::sinh(z.value()); }
  friend Complex cosh(Complex z) { return accurate::cosh(z.value()); }
  friend Complex tanh(Complex z) { return accurate::tanh(z.value()); }
  friend Complex asinh(Complex z) { return accurate::asinh(z.value()); }
  friend Complex acosh(Complex z) { return accurate::acosh(z.value()); }
  friend Complex atanh(Complex z) { return accurate::atanh(z.value()); }
};

// On dense operands of one row.
template <class F, class T, size_t... kInput>
void map(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const auto start = [&](size_t operand) {
    return static_cast<Complex<T>*>(context.slots[call.views[operand].slot]);
  };
  const Complex<T>* const inputs[] = {start(kInput)...};
  Complex<T>* const y = start(sizeof...(kInput));
  for (Index i = begin; i < end; ++i) y[i] = F::apply(inputs[kInput][i]...);
}

template <class F, size_t... kInput>
Kernel map_of(DType dtype, std::index_sequence<kInput...> /*inputs*/) {
  if constexpr ((F::kTraits & formula::kComplex) != 0) {
    return dtype == DType::kComplex64 ? map<F, float, kInput...> : map<F, double, kInput...>;
  }
  return nullptr;
}

}  // namespace

Kernel complex_map(Formula formula, DType dtype) {
  return formula_kernel(formula::All{}, formula, [dtype]<class F>(F /*formula*/, auto inputs) {
    return map_of<F>(dtype, inputs);
  });
}

}  // namespace capstan::cpu
