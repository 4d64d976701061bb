// The textbook formulas.
#pragma once

#include "ir/formula.h"

namespace capstan::formula {

// The derivative of x * sigmoid(u), given sigmoid(u) and x * du/dx.
template <class V>
V gated_slope(V gate, V pull) {
  return gate * fma(pull, V(1) - gate, V(1));
}

// Twice the argument of GELU's tanh, or with a weight of 3 that one's derivative times x.
template <class V>
V gelu_cubic(V x, V weight) {
  return x * fma(x * x, weight * V(0.071354816272600248776), V(1.5957691216057307118));
}

// Adam's settings, with what depends only on them worked out.
template <class V>
struct AdamRates {
  V beta1, beta2, eps;
  V step_size;      // lr / (1 - beta1^step)
  V correction;     // 1 / sqrt(1 - beta2^step)
  V shrink_before;  // 1 - lr * decay for one of these, and 1 for the other
  V shrink_after;
};

template <class V>
void adam(const AdamRates<V>& rates, V g, V& w, V& m, V& v) {
  m = fma(rates.beta1, m, (1.0F - rates.beta1) * g);
  v = fma(rates.beta2, v, (1.0F - rates.beta2) * g * g);
  w = (w * rates.shrink_before - rates.step_size * m / fma(sqrt(v), rates.correction, rates.eps)) *
      rates.shrink_after;
}

// clang-format off
CAPSTAN_FORMULA(Copy, kReal | kSummed, 0, (V x), x);
CAPSTAN_FORMULA(Negate, kNumber, 1, (V x), -x);
CAPSTAN_FORMULA(Add, kNumber, 1, (V a, V b), a + b);
CAPSTAN_FORMULA(Subtract, kNumber, 1, (V a, V b), a - b);
CAPSTAN_FORMULA(Multiply, kNumber | kSummed, 1, (V a, V b), a * b);
CAPSTAN_FORMULA(Divide, kReal | kComplex, 8, (V a, V b), a / b);
CAPSTAN_FORMULA(Exp, kReal | kComplex, 18, (V x), exp(x));
CAPSTAN_FORMULA(Abs, kNumber, 1, (V x), abs(x));
CAPSTAN_FORMULA(Pow, kNumber, 80, (V x, V e), pow(x, e));
CAPSTAN_FORMULA(Relu, kReal, 2, (V x), at_least(x, V(0.0F)));
CAPSTAN_FORMULA(ReluGradient, kReal, 2, (V x, V g), select(x > 0.0F, g, V(0.0F)));
CAPSTAN_FORMULA(Sigmoid, kReal, 26, (V x), 1.0F / (1.0F + exp(-x)));
CAPSTAN_FORMULA(SigmoidGradient, kReal, 3, (V y, V g), g * y * (1.0F - y));
CAPSTAN_FORMULA(Tanh, kReal | kComplex, 36, (V x), tanh(x));
CAPSTAN_FORMULA(TanhGradient, kReal, 3, (V y, V g), g * fma(-y, y, V(1.0F)));
CAPSTAN_FORMULA(Gelu, kReal, 40, (V x), x * normal_cdf(x));
CAPSTAN_FORMULA(GeluGradient, kReal, 44, (V x, V g), g * fma(x, normal_pdf(x), normal_cdf(x)));
CAPSTAN_FORMULA(SquaredDifference, kReal | kSummed, 2, (V a, V b), (a - b) * (a - b));
CAPSTAN_FORMULA(Normalize, kReal, 3, (V x, V mean, V rstd, V gain, V shift),
                fma((x - mean) * rstd, gain, shift));
CAPSTAN_FORMULA(GainGradient, kReal | kSummed, 3, (V g, V x, V mean, V rstd), g * ((x - mean) * rstd));
CAPSTAN_FORMULA(FloorDivide, kOrdered, 90, (V a, V b), floor_divide(a, b));
CAPSTAN_FORMULA(Remainder, kOrdered, 90, (V a, V b), remainder(a, b));
CAPSTAN_FORMULA(Maximum, kOrdered, 4, (V a, V b), select(is_nan(b), b, at_least(a, b)));
CAPSTAN_FORMULA(Minimum, kOrdered, 4, (V a, V b), select(is_nan(b), b, at_most(a, b)));
CAPSTAN_FORMULA(Atan2, kReal, 50, (V a, V b), atan2(a, b));
CAPSTAN_FORMULA(Hypot, kReal, 30, (V a, V b), hypot(a, b));
CAPSTAN_FORMULA(CopySign, kReal, 5, (V a, V b), copysign(a, b));
CAPSTAN_FORMULA(LogAddExp, kReal, 70, (V a, V b),
                Maximum::apply(a, b) + log1p(exp(select(a == b, V(0), -abs(a - b)))));
CAPSTAN_FORMULA(Sign, kNumber, 5, (V x), sign(x));
CAPSTAN_FORMULA(Sqrt, kFloating, 12, (V x), sqrt(x));
CAPSTAN_FORMULA(Where, kNumber, 5, (V condition, V a, V b), select(condition == V(0), b, a));
CAPSTAN_FORMULA(Equal, kNumber, 5, (V a, V b), select(a == b, V(1), V(0)));
CAPSTAN_FORMULA(NotEqual, kNumber, 5, (V a, V b), select(a == b, V(0), V(1)));
CAPSTAN_FORMULA(Less, kOrdered, 5, (V a, V b), select(a < b, V(1), V(0)));
CAPSTAN_FORMULA(LessEqual, kOrdered, 5, (V a, V b), select(a <= b, V(1), V(0)));
CAPSTAN_FORMULA(IsNan, kFloating, 5, (V x), select(is_nan(x), V(1), V(0)));
CAPSTAN_FORMULA(IsInfinite, kFloating, 5, (V x), select(is_infinite(x), V(1), V(0)));
CAPSTAN_FORMULA(IsFinite, kFloating, 5, (V x), select(is_nan(x), V(0), select(is_infinite(x), V(0), V(1))));
CAPSTAN_FORMULA(SignBit, kReal, 5, (V x), select(copysign(V(1), x) < V(0), V(1), V(0)));
CAPSTAN_FORMULA(BitAnd, kInteger, 1, (V a, V b), a & b);
CAPSTAN_FORMULA(BitOr, kInteger, 1, (V a, V b), a | b);
CAPSTAN_FORMULA(BitXor, kInteger, 1, (V a, V b), a ^ b);
CAPSTAN_FORMULA(ShiftLeft, kInteger, 3, (V a, V b), a << b);
CAPSTAN_FORMULA(ShiftRight, kInteger, 3, (V a, V b), a >> b);
CAPSTAN_FORMULA(Expm1, kFloating, 30, (V x), expm1(x));
CAPSTAN_FORMULA(Log, kFloating, 34, (V x), log(x));
CAPSTAN_FORMULA(Log1p, kFloating, 44, (V x), log1p(x));
CAPSTAN_FORMULA(Log2, kFloating, 35, (V x), log2(x));
CAPSTAN_FORMULA(Log10, kFloating, 35, (V x), log10(x));
CAPSTAN_FORMULA(Sin, kFloating, 30, (V x), sin(x));
CAPSTAN_FORMULA(Cos, kFloating, 30, (V x), cos(x));
CAPSTAN_FORMULA(Tan, kFloating, 66, (V x), tan(x));
CAPSTAN_FORMULA(Asin, kFloating, 34, (V x), asin(x));
CAPSTAN_FORMULA(Acos, kFloating, 34, (V x), acos(x));
CAPSTAN_FORMULA(Atan, kFloating, 30, (V x), atan(x));
CAPSTAN_FORMULA(Sinh, kFloating, 56, (V x), sinh(x));
CAPSTAN_FORMULA(Cosh, kFloating, 30, (V x), cosh(x));
CAPSTAN_FORMULA(Asinh, kFloating, 70, (V x), asinh(x));
CAPSTAN_FORMULA(Acosh, kFloating, 62, (V x), acosh(x));
CAPSTAN_FORMULA(Atanh, kFloating, 56, (V x), atanh(x));
CAPSTAN_FORMULA(Ceil, kReal, 5, (V x), ceil(x));
CAPSTAN_FORMULA(Floor, kReal, 5, (V x), floor(x));
CAPSTAN_FORMULA(Round, kFloating, 5, (V x), round(x));
CAPSTAN_FORMULA(Trunc, kReal, 5, (V x), trunc(x));
CAPSTAN_FORMULA(Imag, kComplex, 1, (V z), imag(z));
CAPSTAN_FORMULA(Conjugate, kComplex, 1, (V z), conj(z));
CAPSTAN_FORMULA(MakeComplex, kComplex, 1, (V a, V b), from_real_parts(a, b));
CAPSTAN_FORMULA(LeakyRelu, kReal, 5, (V x, V slope), select(x > V(0), x, x * slope));
CAPSTAN_FORMULA(LeakyReluGradient, kReal, 5, (V x, V g, V slope), select(x > V(0), g, g * slope));
CAPSTAN_FORMULA(Elu, kReal, 34, (V x, V below, V above), select(x > V(0), x * above, expm1(x) * below));
CAPSTAN_FORMULA(EluGradient, kReal, 24, (V x, V g, V below, V above), g * select(x > V(0), above, exp(x) * below));
CAPSTAN_FORMULA(Silu, kReal, 27, (V x), x / (V(1) + exp(-x)));
CAPSTAN_FORMULA(SiluGradient, kReal, 31, (V x, V g), g * gated_slope(Sigmoid::apply(x), x));
CAPSTAN_FORMULA(Softplus, kReal, 66, (V x), Relu::apply(x) + log1p(exp(-abs(x))));
CAPSTAN_FORMULA(GeluTanh, kReal, 31, (V x), x * Sigmoid::apply(gelu_cubic(x, V(1))));
CAPSTAN_FORMULA(GeluTanhGradient, kReal, 38, (V x, V g),
                g * gated_slope(Sigmoid::apply(gelu_cubic(x, V(1))), gelu_cubic(at_most(at_least(x, V(-100)), V(100)), V(3))));
CAPSTAN_FORMULA(LogitLoss, kReal, 68, (V x, V t), fma(-x, t, Relu::apply(x)) + log1p(exp(-abs(x))));
CAPSTAN_FORMULA(DropBelow, kReal, 5, (V x, V draw, V rate, V scale), select(draw > rate, x * scale, V(0)));
CAPSTAN_FORMULA(MultiplyAdd, kFloating, 2, (V a, V x, V y), a * x + y);
CAPSTAN_FORMULA(ScaledSquare, kReal | kSummed, 2, (V x, V scale), (x * scale) * (x * scale));
CAPSTAN_FORMULA(Between, kOrdered, 8, (V x, V low, V high), Minimum::apply(Maximum::apply(x, low), high));
CAPSTAN_FORMULA(ExpOfDifference, kReal | kSummed, 19, (V a, V b), exp(a - b));
// clang-format on

using ArrayFormulas =
    List<Copy, Negate, Add, Subtract, Multiply, Divide, Exp, Abs, Pow, Relu, ReluGradient, Sigmoid,
         SigmoidGradient, Tanh, TanhGradient, Gelu, GeluGradient, SquaredDifference, Normalize,
         GainGradient, FloorDivide, Remainder, Maximum, Minimum, Atan2, Hypot, CopySign, LogAddExp,
         Sign, Sqrt, Where, Equal, NotEqual, Less, LessEqual, IsNan, IsInfinite, IsFinite, SignBit,
         BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight, Expm1, Log, Log1p, Log2, Log10, Sin, Cos,
         Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Ceil, Floor, Round, Trunc, Imag,
         Conjugate, MakeComplex, LeakyRelu, LeakyReluGradient, Elu, EluGradient, Silu, SiluGradient,
         Softplus, GeluTanh, GeluTanhGradient, LogitLoss, DropBelow, MultiplyAdd, ScaledSquare,
         Between, ExpOfDifference>;

}  // namespace capstan::formula
