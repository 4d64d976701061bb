// The formulas' value type for reals and integers: an expression, which is written out as source
// once its dtype is known.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/dtype.h"

namespace capstan::gpu {

struct Term {
  using Pointer = std::shared_ptr<const Term>;

  // Source, with {0}, {1} and {2} for the arguments, T for the dtype and U for it unsigned.
  const char* real = nullptr;
  const char* integer = nullptr;
  const char* type = "T";
  std::vector<Pointer> arguments;
  std::string source;  // with no pattern: this, or if it is empty the literal
  double literal = 0;
};

template <class Result, class... Arguments>
Result term(const char* real, const char* integer, const Arguments&... arguments) {
  return Result(std::make_shared<Term>(Term{real, integer, Result::kType, {arguments.term...}}));
}

struct Truth {
  static constexpr const char* kType = "bool";
  Term::Pointer term;
};

struct Scalar {
  static constexpr const char* kType = "T";
  Term::Pointer term;

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Scalar(Number value)
      : term(std::make_shared<Term>(Term{.literal = static_cast<double>(value)})) {}
  explicit Scalar(Term::Pointer made) : term(std::move(made)) {}
  static Scalar of(std::string source) {
    return Scalar(std::make_shared<Term>(Term{.source = std::move(source)}));
  }
};

// The pattern of a float32.
struct Bits {
  static constexpr const char* kType = "u32";
  Term::Pointer term;

  Bits(uint32_t value)
      : term(std::make_shared<Term>(Term{.source = std::to_string(value) + "u"})) {}
  explicit Bits(Term::Pointer made) : term(std::move(made)) {}
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and operators
#define CAPSTAN_UNARY(Result, name, Operand, real, integer) \
  inline Result name(const Operand& x) { return term<Result>(real, integer, x); }
#define CAPSTAN_BINARY(Result, name, Operand, real, integer) \
  inline Result name(const Operand& a, const Operand& b) {   \
    return term<Result>(real, integer, a, b);                \
  }
#define CAPSTAN_BUILT_IN(name) CAPSTAN_UNARY(Scalar, name, Scalar, #name "({0})", nullptr)
#define CAPSTAN_INFIX(Result, symbol, Operand) \
  CAPSTAN_BINARY(Result, operator symbol, Operand, "{0} " #symbol " {1}", "{0} " #symbol " {1}")
#define CAPSTAN_WRAPPING(symbol)                                         \
  CAPSTAN_BINARY(Scalar, operator symbol, Scalar, "{0} " #symbol " {1}", \
                 "(U){0} " #symbol " (U){1}")
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
CAPSTAN_WRAPPING(+) CAPSTAN_WRAPPING(-) CAPSTAN_WRAPPING(*)
CAPSTAN_INFIX(Scalar, /, Scalar) CAPSTAN_INFIX(Scalar, &, Scalar)
CAPSTAN_INFIX(Scalar, |, Scalar) CAPSTAN_INFIX(Scalar, ^, Scalar)
CAPSTAN_INFIX(Truth, ==, Scalar) CAPSTAN_INFIX(Truth, <, Scalar) CAPSTAN_INFIX(Truth, >, Scalar)
CAPSTAN_INFIX(Truth, <=, Scalar) CAPSTAN_INFIX(Truth, >=, Scalar)
CAPSTAN_INFIX(Truth, &, Truth) CAPSTAN_INFIX(Truth, |, Truth)
CAPSTAN_INFIX(Bits, +, Bits) CAPSTAN_INFIX(Bits, *, Bits)
CAPSTAN_INFIX(Bits, &, Bits) CAPSTAN_INFIX(Bits, ^, Bits) CAPSTAN_INFIX(Bits, >>, Bits)

CAPSTAN_BUILT_IN(sqrt) CAPSTAN_BUILT_IN(exp) CAPSTAN_BUILT_IN(expm1) CAPSTAN_BUILT_IN(erfc)
CAPSTAN_BUILT_IN(log) CAPSTAN_BUILT_IN(log1p) CAPSTAN_BUILT_IN(log2) CAPSTAN_BUILT_IN(log10)
CAPSTAN_BUILT_IN(sin) CAPSTAN_BUILT_IN(cos) CAPSTAN_BUILT_IN(tan)
CAPSTAN_BUILT_IN(asin) CAPSTAN_BUILT_IN(acos) CAPSTAN_BUILT_IN(atan)
CAPSTAN_BUILT_IN(sinh) CAPSTAN_BUILT_IN(cosh) CAPSTAN_BUILT_IN(tanh)
CAPSTAN_BUILT_IN(asinh) CAPSTAN_BUILT_IN(acosh) CAPSTAN_BUILT_IN(atanh)
CAPSTAN_BUILT_IN(ceil) CAPSTAN_BUILT_IN(floor) CAPSTAN_BUILT_IN(trunc)

CAPSTAN_UNARY(Scalar, operator-, Scalar, "-{0}", "0 - (U){0}")
CAPSTAN_UNARY(Scalar, abs, Scalar, "fabs({0})", "{0} > 0 ? (U){0} : 0 - (U){0}")
CAPSTAN_UNARY(Scalar, round, Scalar, "rint({0})", nullptr)
CAPSTAN_UNARY(Truth, is_nan, Scalar, "isnan({0})", "false")
CAPSTAN_UNARY(Truth, is_infinite, Scalar, "isinf({0})", nullptr)
CAPSTAN_UNARY(Bits, bits, Scalar, "BITS_OF({0})", nullptr)
CAPSTAN_UNARY(Scalar, signed_to_float, Bits, "(int){0}", nullptr)

CAPSTAN_BINARY(Scalar, atan2, Scalar, "atan2({0}, {1})", nullptr)
CAPSTAN_BINARY(Scalar, hypot, Scalar, "hypot({0}, {1})", nullptr)
CAPSTAN_BINARY(Scalar, copysign, Scalar, "copysign({0}, {1})", nullptr)
CAPSTAN_BINARY(Scalar, pow, Scalar, "{1} == 2 ? {0} * {0} : pow({0}, {1})", "power_integer({0}, {1})")
CAPSTAN_BINARY(Scalar, floor_divide, Scalar, "NAMED(floor_divide, T)({0}, {1})", "floor_divide_integer({0}, {1})")
CAPSTAN_BINARY(Scalar, remainder, Scalar, "NAMED(remainder, T)({0}, {1})", "remainder_integer({0}, {1})")
CAPSTAN_BINARY(Scalar, operator<<, Scalar, nullptr, "(U){1} < 8 * sizeof(T) ? (U){0} << {1} : 0")
CAPSTAN_BINARY(Scalar, operator>>, Scalar, nullptr, "(U){1} < 8 * sizeof(T) ? {0} >> {1} : {0} >> (8 * sizeof(T) - 1) >> 1")

#undef CAPSTAN_UNARY
#undef CAPSTAN_BINARY
#undef CAPSTAN_BUILT_IN
#undef CAPSTAN_INFIX
#undef CAPSTAN_WRAPPING

inline Scalar select(const Truth& condition, const Scalar& yes, const Scalar& no) {
  return term<Scalar>("{0} ? {1} : {2}", "{0} ? {1} : {2}", condition, yes, no);
}
// clang-format on

inline Scalar fma(const Scalar& a, const Scalar& b, const Scalar& c) {
  return term<Scalar>("fma({0}, {1}, {2})", nullptr, a, b, c);
}

inline Scalar sign(const Scalar& x) { return select(x > 0, 1, select(x < 0, -1, x)); }
inline Scalar normal_cdf(const Scalar& x) { return 0.5 * erfc(x * -0.70710678118654752440); }
inline Scalar normal_pdf(const Scalar& x) { return exp(-0.5 * x * x) * 0.39894228040143267794; }

template <uint32_t kCount>
Bits shift_right(const Bits& x) {
  return x >> kCount;
}

// Writes expressions as statements, each shared part once.
class Statements {
 public:
  explicit Statements(DType dtype) : dtype_(dtype) {}

  // What stands for it after the statements.
  std::string name_of(const Term::Pointer& term);
  const std::string& source() const { return source_; }

 private:
  std::string literal(double value) const;

  DType dtype_;
  std::map<Term::Pointer, std::string> names_;
  std::string source_;
};

}  // namespace capstan::gpu
