#include <numbers>

#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/pointwise.h"

namespace capstan::array_ops {
namespace {

using enum Result;
namespace f = formula;

template <class F, Kinds kKinds, Result kResult = kSame>
Arrays swapped(Builder& builder, const ArrayUse& use) {
  return pointwise<F, kKinds, kResult>(builder, {use, {use.in[1], use.in[0]}});
}

template <class F>
Arrays logical(Builder& builder, const ArrayUse& use) {
  for (const Array& x : use.in) expect_kind(x.dtype, kComputable);
  return {builder.map(kFormula<F>, DType::kBool, use.in, DType::kBool)};
}

Values logical_not(Graph& /*graph*/, const ValueUse& use) {
  return {call("equal", {use.in[0], constant(use.in[0], 0)})};
}

Arrays invert(Builder& builder, const ArrayUse& use) {
  const Array& x = use.in[0];
  const double ones = x.dtype == DType::kUint8 ? UINT8_MAX : -1;
  return {
      builder.map(kFormula<f::BitXor>, {x, builder.constant(expect_kind(x.dtype, kBits), ones)})};
}

// An op that leaves whole numbers as they are.
template <class F, Kinds kKinds = kReals>
Arrays rounding(Builder& builder, const ArrayUse& use) {
  return kind_of(use.in[0].dtype) == Kind::kInteger ? use.in : pointwise<F, kKinds>(builder, use);
}

Arrays positive(Builder& /*builder*/, const ArrayUse& use) {
  expect_kind(use.in[0].dtype, kNumbers);
  return use.in;
}

Arrays real(Builder& builder, const ArrayUse& use) {
  return {builder.cast(use.in[0], real_part(expect_kind(use.in[0].dtype, kNumbers)))};
}

Arrays imag(Builder& builder, const ArrayUse& use) {
  const Array& x = use.in[0];
  if (kind_of(expect_kind(x.dtype, kNumbers)) == Kind::kComplex)
    return pointwise<f::Imag, kComplexes, kReal>(builder, use);
  return {builder.constant(x.dtype, 0).broadcast_to(x.shape)};
}

// A complex number's goes through the real kernels, which are vectorised.
Arrays magnitude(Builder& builder, const ArrayUse& use) {
  const Array& x = use.in[0];
  if (kind_of(x.dtype) != Kind::kComplex) return pointwise<f::Abs, kNumbers>(builder, use);
  const DType part = real_part(x.dtype);
  return {builder.map(kFormula<f::Hypot>, part, {x, imag(builder, use)[0]}, part)};
}

Arrays conj(Builder& builder, const ArrayUse& use) {
  const bool complex = kind_of(use.in[0].dtype) == Kind::kComplex;
  return complex ? pointwise<f::Conjugate, kComplexes>(builder, use) : positive(builder, use);
}

Arrays complex(Builder& builder, const ArrayUse& use) {
  const DType part = expect_kind(promote(use.in[0].dtype, use.in[1].dtype), kReals);
  const DType dtype = promote(part, DType::kComplex64);
  return {builder.map(kFormula<f::MakeComplex>, dtype, use.in, dtype)};
}

Arrays choose(Builder& builder, const ArrayUse& use) {
  expect_kind(use.in[0].dtype, kBools);
  const DType dtype = expect_kind(promote(use.in[1].dtype, use.in[2].dtype), kComputable);
  return {builder.map(kFormula<f::Where>, dtype, use.in, dtype)};
}

// g where the condition is `when`, and 0 elsewhere.
Value gated(const Value& g, const Value& condition, bool when) {
  return when ? where(condition, g, constant(g, 0)) : where(condition, constant(g, 0), g);
}

// A tie shares the gradient equally.
Value extreme_gradient(const Backward& use, size_t input) {
  const Value wins = astype(call("equal", {use.in[input], use.y()}), use.g().dtype());
  return use.g() * where(call("equal", {use.in[0], use.in[1]}), constant(wins, 0.5), wins);
}

Values clip(Graph& /*graph*/, const ValueUse& use) {
  const DType dtype = expect_kind(use.in[0].dtype(), kOrdered);
  Values given = use.in;
  std::erase_if(given, [](const Value& x) { return !x.present(); });
  if (given.size() == 1) return given;
  for (const Value& x : given) {
    if (kind_of(dtype) == Kind::kInteger) expect_kind(x.dtype(), kIntegers);
  }
  const char* const one_sided = use.in[1].present() ? "at_least" : "at_most";
  return {astype(call(given.size() == 3 ? "between" : one_sided, given), dtype)};
}

// That of at_least and then at_most.
Value between_gradient(const Backward& use, size_t input) {
  const Value raised = call("at_least", {use.x(), use.in[1]});
  const Value g = gated(use.g(), call("equal", {raised, use.y()}), input != 2);
  return input == 2 ? g : gated(g, call("equal", {use.x(), raised}), input == 0);
}

// Where the formula has 0 * inf, the limit is 0.
Value power_gradient(const Backward& use, size_t input) {
  const Value& g = use.g();
  const Value base = astype(use.in[0], g.dtype());
  const Value exponent = astype(use.in[1], g.dtype());
  const Value zero = constant(g, 0);
  const Value slope =
      input == 0 ? exponent * call("pow", {base, exponent - 1}) : use.y() * call("log", {base});
  return g * where(call("equal", {input == 0 ? exponent : base, zero}), zero, slope);
}

Value root(const Value& x) { return call("sqrt", {x}); }

Value as_floating(const Value& x) { return astype(x, floating(x.dtype())); }

}  // namespace

Arrays apply_formula(Builder& builder, const ArrayUse& use, Formula formula, Kinds kinds,
                     Result result) {
  DType dtype = use.in[0].dtype;
  for (const Array& x : use.in) dtype = promote(dtype, x.dtype);
  if ((kinds & kIntegers) == 0) dtype = floating(dtype);
  expect_kind(dtype, kinds);
  Arrays inputs = use.in;
  for (const double value : use.floats) inputs.push_back(builder.constant(dtype, value));
  const DType part = result == kReal ? real_part(dtype) : dtype;
  return {builder.map(formula, dtype, inputs, result == kBool ? DType::kBool : part)};
}

std::vector<ArrayOp> elementwise() {
  using std::numbers::ln10;
  using std::numbers::ln2;
  return {
      {3100, "add", "a b", "`a + b`", pointwise<f::Add, kNumbers>, CAPSTAN_GRADIENT(g)},
      {3101, "subtract", "a b", "`a - b`", pointwise<f::Subtract, kNumbers>,
       CAPSTAN_GRADIENT(first ? g : -g)},
      {3102, "multiply", "a b", "`a * b`", pointwise<f::Multiply, kNumbers>,
       CAPSTAN_GRADIENT(g * (first ? b : a))},
      {3103, "divide", "a b", "`a / b`", pointwise<f::Divide, kFloating>,
       CAPSTAN_GRADIENT(first ? g / b : -(g / b * y))},
      {3104, "floor_divide", "a b", "`floor(a / b)`; an integer over 0 gives 0",
       pointwise<f::FloorDivide, kOrdered>, no_gradient},
      {3105, "remainder", "a b", "`a - b * floor_divide(a, b)`; an integer over 0 gives 0",
       pointwise<f::Remainder, kOrdered>,
       CAPSTAN_GRADIENT(first ? g : -(g * call("floor_divide", {a, b})))},
      {3106, "pow", "a b", "a to the power b; an integer to a negative power is truncated",
       pointwise<f::Pow, kNumbers>, power_gradient},
      {3107, "maximum", "a b", "The larger, or NaN if either is",
       pointwise<f::Maximum, kComparable>, extreme_gradient},
      {3108, "minimum", "a b", "The smaller, or NaN if either is",
       pointwise<f::Minimum, kComparable>, extreme_gradient},
      {3109, "atan2", "a b", "The angle of the point (b, a)", pointwise<f::Atan2, kReals>,
       CAPSTAN_GRADIENT(g * (first ? b : -a) / (a * a + b * b))},
      {3110, "hypot", "a b", "`sqrt(a^2 + b^2)`, without overflow", pointwise<f::Hypot, kReals>,
       CAPSTAN_GRADIENT(g * (first ? a : b) / y)},
      {3111, "copysign", "a b", "a's magnitude with b's sign", pointwise<f::CopySign, kReals>,
       CAPSTAN_GRADIENT(first ? g * call("sign", {a}) * call("sign", {y}) : Value())},
      {3112, "logaddexp", "a b", "`log(exp(a) + exp(b))`, without overflow",
       pointwise<f::LogAddExp, kReals>, CAPSTAN_GRADIENT(g * call("exp", {(first ? a : b) - y}))},
      {3113, "negative", "x", "`-x`", pointwise<f::Negate, kNumbers>, CAPSTAN_GRADIENT(-g)},
      {3114, "positive", "x", "x", positive, CAPSTAN_GRADIENT(g)},
      {3115, "abs", "x", "The magnitude", magnitude, CAPSTAN_GRADIENT(g * call("sign", {x}))},
      {3116, "sign", "x", "`x / abs(x)`, or 0 at 0", pointwise<f::Sign, kNumbers>, no_gradient},
      {3117, "square", "x", "`x * x`",
       [](Graph&, const ValueUse& use) -> Values { return {use.in[0] * use.in[0]}; }},
      {3118, "sqrt", "x", "The square root", pointwise<f::Sqrt, kFloating>,
       CAPSTAN_GRADIENT(g / (y * 2))},
      {3119, "reciprocal", "x", "`1 / x`",
       [](Graph&, const ValueUse& use) -> Values {
         return {constant(as_floating(use.in[0]), 1) / use.in[0]};
       }},
      {3120, "clip", "x min? max?", "x, kept within the bounds that are given", clip},
      {3121, "where", "condition a b", "a where the boolean condition holds, and b elsewhere",
       choose, CAPSTAN_GRADIENT(gated(g, x, input == 1))},

      {3130, "equal", "a b", "`a == b`", pointwise<f::Equal, kComputable, kBool>, no_gradient},
      {3131, "not_equal", "a b", "`a != b`", pointwise<f::NotEqual, kComputable, kBool>,
       no_gradient},
      {3132, "less", "a b", "`a < b`", pointwise<f::Less, kComparable, kBool>, no_gradient},
      {3133, "less_equal", "a b", "`a <= b`", pointwise<f::LessEqual, kComparable, kBool>,
       no_gradient},
      {3134, "greater", "a b", "`a > b`", swapped<f::Less, kComparable, kBool>, no_gradient},
      {3135, "greater_equal", "a b", "`a >= b`", swapped<f::LessEqual, kComparable, kBool>,
       no_gradient},
      {3136, "isnan", "x", "Whether x is NaN", pointwise<f::IsNan, kFloating, kBool>, no_gradient},
      {3137, "isinf", "x", "Whether x is infinite", pointwise<f::IsInfinite, kFloating, kBool>,
       no_gradient},
      {3138, "isfinite", "x", "Whether x is neither NaN nor infinite",
       pointwise<f::IsFinite, kFloating, kBool>, no_gradient},
      {3139, "signbit", "x", "Whether x's sign bit is set", pointwise<f::SignBit, kReals, kBool>,
       no_gradient},
      {3140, "logical_and", "a b", "Whether both are non-zero", logical<f::BitAnd>, no_gradient},
      {3141, "logical_or", "a b", "Whether either is non-zero", logical<f::BitOr>, no_gradient},
      {3142, "logical_xor", "a b", "Whether just one is non-zero", logical<f::BitXor>, no_gradient},
      {3143, "logical_not", "x", "Whether x is zero", logical_not},
      {3144, "bitwise_and", "a b", "The bits set in both", pointwise<f::BitAnd, kBits>,
       no_gradient},
      {3145, "bitwise_or", "a b", "The bits set in either", pointwise<f::BitOr, kBits>,
       no_gradient},
      {3146, "bitwise_xor", "a b", "The bits set in just one", pointwise<f::BitXor, kBits>,
       no_gradient},
      {3147, "bitwise_invert", "x", "The bits not set", invert, no_gradient},
      {3148, "bitwise_left_shift", "a b",
       "`a << b`; a shift that is negative or too long moves every bit out",
       pointwise<f::ShiftLeft, kIntegers>, no_gradient},
      {3149, "bitwise_right_shift", "a b",
       "`a >> b`, keeping the sign; a shift that is negative or too long moves every bit out",
       pointwise<f::ShiftRight, kIntegers>, no_gradient},

      {3160, "exp", "x", "e to the power x", pointwise<f::Exp, kFloating>, CAPSTAN_GRADIENT(g * y)},
      {3161, "expm1", "x", "`exp(x) - 1`, accurate near 0", pointwise<f::Expm1, kFloating>,
       CAPSTAN_GRADIENT(g * call("exp", {x}))},
      {3162, "log", "x", "The natural logarithm", pointwise<f::Log, kFloating>,
       CAPSTAN_GRADIENT(g / x)},
      {3163, "log1p", "x", "`log(1 + x)`, accurate near 0", pointwise<f::Log1p, kFloating>,
       CAPSTAN_GRADIENT(g / (x + 1))},
      {3164, "log2", "x", "The logarithm to base 2", pointwise<f::Log2, kFloating>,
       CAPSTAN_GRADIENT(g / (x * ln2))},
      {3165, "log10", "x", "The logarithm to base 10", pointwise<f::Log10, kFloating>,
       CAPSTAN_GRADIENT(g / (x * ln10))},
      {3166, "sin", "x", "The sine", pointwise<f::Sin, kFloating>,
       CAPSTAN_GRADIENT(g * call("cos", {x}))},
      {3167, "cos", "x", "The cosine", pointwise<f::Cos, kFloating>,
       CAPSTAN_GRADIENT(-(g * call("sin", {x})))},
      {3168, "tan", "x", "The tangent", pointwise<f::Tan, kFloating>,
       CAPSTAN_GRADIENT(g * (y * y + 1))},
      {3169, "asin", "x", "The inverse sine", pointwise<f::Asin, kFloating>,
       CAPSTAN_GRADIENT(g / root(1 - x * x))},
      {3170, "acos", "x", "The inverse cosine", pointwise<f::Acos, kFloating>,
       CAPSTAN_GRADIENT(-(g / root(1 - x * x)))},
      {3171, "atan", "x", "The inverse tangent", pointwise<f::Atan, kFloating>,
       CAPSTAN_GRADIENT(g / (x * x + 1))},
      {3172, "sinh", "x", "The hyperbolic sine", pointwise<f::Sinh, kFloating>,
       CAPSTAN_GRADIENT(g * call("cosh", {x}))},
      {3173, "cosh", "x", "The hyperbolic cosine", pointwise<f::Cosh, kFloating>,
       CAPSTAN_GRADIENT(g * call("sinh", {x}))},
      {3174, "tanh", "x", "The hyperbolic tangent", pointwise<f::Tanh, kFloating>,
       CAPSTAN_GRADIENT(call("tanh_gradient", {y, g}))},
      {3175, "asinh", "x", "The inverse hyperbolic sine", pointwise<f::Asinh, kFloating>,
       CAPSTAN_GRADIENT(g / root(x * x + 1))},
      {3176, "acosh", "x", "The inverse hyperbolic cosine", pointwise<f::Acosh, kFloating>,
       CAPSTAN_GRADIENT(g / root(x * x - 1))},
      {3177, "atanh", "x", "The inverse hyperbolic tangent", pointwise<f::Atanh, kFloating>,
       CAPSTAN_GRADIENT(g / (1 - x * x))},

      {3180, "ceil", "x", "Rounds up", rounding<f::Ceil>, no_gradient},
      {3181, "floor", "x", "Rounds down", rounding<f::Floor>, no_gradient},
      {3182, "round", "x", "Rounds to nearest, with ties to even", rounding<f::Round, kFloating>,
       no_gradient},
      {3183, "trunc", "x", "Rounds towards 0", rounding<f::Trunc>, no_gradient},

      {3190, "real", "x", "The real part", real, CAPSTAN_GRADIENT(g)},
      {3191, "imag", "x", "The imaginary part", imag, no_gradient},
      {3192, "conj", "x", "The complex conjugate", conj, CAPSTAN_GRADIENT(g)},
      {3193, "complex", "real imag", "The complex numbers with these parts", complex, nullptr},

      // Unlike maximum and minimum, these give x the whole gradient at the bound.
      {ArrayOp::kInternal, "at_least", "x bound", "", pointwise<f::Maximum, kOrdered>,
       CAPSTAN_GRADIENT(gated(g, call("equal", {x, y}), first))},
      {ArrayOp::kInternal, "between", "x low high", "", pointwise<f::Between, kOrdered>,
       between_gradient},
      {ArrayOp::kInternal, "at_most", "x bound", "", pointwise<f::Minimum, kOrdered>,
       CAPSTAN_GRADIENT(gated(g, call("equal", {x, y}), first))},
  };
}

}  // namespace capstan::array_ops
