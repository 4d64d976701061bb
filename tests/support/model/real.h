// A float64 value that carries a bound on how far float32 arithmetic may stray from it. So each
// element's tolerance follows from its own formula and inputs, and no test picks one.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace capstan::test::model {

// The relative error of one float32 operation.
constexpr double kRounding = 0x1p-24;
// Four units in the last place: what vector maths libraries commonly promise.
constexpr double kFunctionError = 4 * 0x1p-23;

struct Real {
  Real(double exact = 0, double bound = 0) : value(exact), error(bound) {}  // Implicit on purpose.

  double value;
  double error;
};

// FLT_MIN is there because denormals may be flushed to zero.
inline Real rounded(double value, double inherited = 0, double relative = kRounding) {
  return {value, inherited + (relative * std::abs(value)) + FLT_MIN};
}

inline Real operator-(Real a) { return {-a.value, a.error}; }
inline Real operator+(Real a, Real b) { return rounded(a.value + b.value, a.error + b.error); }
inline Real operator-(Real a, Real b) { return a + -b; }

inline Real operator*(Real a, Real b) {
  return rounded(a.value * b.value, (std::abs(a.value) * b.error) + (std::abs(b.value) * a.error));
}

// Two roundings, since multiplying by a reciprocal is fair.
inline Real operator/(Real a, Real b) {
  const double quotient = a.value / b.value;
  return rounded(quotient, (a.error + (std::abs(quotient) * b.error)) / std::abs(b.value),
                 2 * kRounding);
}

inline Real& operator+=(Real& a, Real b) { return a = a + b; }
inline Real& operator-=(Real& a, Real b) { return a = a - b; }

// Both keep a NaN in `a`.
inline Real max(Real a, Real b) { return {a.value < b.value ? b.value : a.value, a.error}; }
inline Real min(Real a, Real b) { return {a.value > b.value ? b.value : a.value, a.error}; }

inline Real exp(Real x) {
  const double y = std::exp(x.value);
  return rounded(y, y * x.error, kFunctionError);
}

inline Real log(Real x) { return rounded(std::log(x.value), x.error / x.value, kFunctionError); }

inline Real sqrt(Real x) {
  const double y = std::sqrt(x.value);
  return rounded(y, std::sqrt(x.value + x.error) - y);
}

// A sum whose terms may be added in any order.
class Sum {
 public:
  void add(Real term) {
    total_ += term.value;
    magnitude_ += std::abs(term.value);
    inherited_ += term.error;
    ++count_;
  }

  // Roundings add up like a random walk. The cap demands that long sums be taken in blocks.
  [[nodiscard]] Real total() const {
    const double roundings = std::sqrt(std::min(count_, 1024.0));
    return {total_, inherited_ + (roundings * kRounding * magnitude_)};
  }

  [[nodiscard]] Real mean() const { return total() / count_; }

 private:
  double total_ = 0;
  double magnitude_ = 0;
  double inherited_ = 0;
  double count_ = 0;
};

// Twice the bound, because a kernel may rearrange a formula and so round in other places. A bound
// that passed through an infinity means nothing, and the result must then be exact.
inline double tolerance(Real expected) {
  return std::isfinite(expected.error) ? 2 * expected.error : 0;
}

inline bool allows(Real expected, float actual) {
  if (std::isnan(expected.value)) return std::isnan(actual);
  if (std::abs(expected.value) > FLT_MAX) {
    return std::isinf(actual) && std::signbit(actual) == std::signbit(expected.value);
  }
  return std::abs(actual - expected.value) <= tolerance(expected);
}

}  // namespace capstan::test::model
