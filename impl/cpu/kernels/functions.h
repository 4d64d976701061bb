#pragma once

// Vectorised elementary functions that give IEEE results at infinities and NaN.

#include "cpu/kernels/simd.h"
// Needs highway.h before it.
#include <hwy/contrib/math/math-inl.h>

namespace capstan::cpu::CAPSTAN_TARGET {

// c[0] + c[1] x + ... The coefficients below are minimax fits for relative error.
template <size_t kCount>
HWY_INLINE V polynomial(V x, const float (&c)[kCount]) {
  V result = c[kCount - 1];
  CAPSTAN_UNROLL
  for (size_t i = 2; i <= kCount; ++i) result = fma(result, x, c[kCount - i]);
  return result;
}

// exp(x) for -87.5 <= x <= 88.3 or NaN, and 0 somewhat below that.
HWY_INLINE V exp_in_range(V x, V exponent_bias = 127.0F) {
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
  const V rounder = 12582912.0F + exponent_bias;
  const V shifted = fma(x, 1.44269504F, rounder);
  const V n = shifted - rounder;
  const V r = fma(n, 2.12194440e-4F, fma(n, -0.693359375F, x));  // x - n ln 2, in two steps
  const V curve =
      polynomial(r, {0.499999934F, 0.166665206F, 0.0416683879F, 0.00836871521F, 0.0013814602F});
  return (fma(curve, r * r, r) + 1.0F) * from_bits(hn::ShiftLeft<23>(bits(shifted).raw));
}

// For x <= 0 or NaN.
HWY_INLINE V exp_of_negative(V x) { return exp_in_range(select(x < -88.0F, -88.0F, x)); }

HWY_INLINE V exp(V x) {
  // A float's exponent cannot hold 2^128, so above 1 it is left one short and doubled afterwards.
  const V clamped = select(x < -88.0F, -88.0F, select(x > 89.0F, 89.0F, x));
  const Mask large = x > 1.0F;
  const V result = exp_in_range(clamped, select(large, 126.0F, 127.0F));
  return select(large, result + result, result);
}

// For x > 0 or NaN.
HWY_INLINE V log(V x) { return select(x < kInfinity, hn::Log(Floats(), x.raw), x); }

HWY_INLINE V tanh(V x) {
  const V square = x * x;
  const V near_zero = fma(polynomial(square, {-0.333332819F, 0.133314422F, -0.0537397152F,
                                              0.0206390875F, -0.00570498725F}) *
                              square,
                          x, x);
  const V decay = exp_of_negative(-2.0F * abs(x));
  const V far = (1.0F - decay) / (1.0F + decay);
  return hn::CopySign(select(abs(x) < 0.625F, near_zero, far).raw, x.raw);
}

HWY_INLINE V gaussian(V x) { return exp_of_negative(-0.5F * x * x); }

HWY_INLINE V normal_pdf(V x) { return 0.398942280F * gaussian(x); }

// (1 + erf(x / sqrt 2)) / 2, by way of the tail, which so keeps its relative accuracy.
HWY_INLINE V normal_cdf(V x) {
  const V t = 1.0F / fma(0.3F, abs(x), 1.0F);
  const V tail = gaussian(x) * t *
                 polynomial(t, {0.11962639F, 0.120798357F, 0.099637503F, 0.129469165F,
                                -0.055393776F, 0.208206524F, -0.15827595F, 0.0359317223F});
  return select(x < 0.0F, tail, 1.0F - tail);
}

// x^e, as C's pow. Every lane of e must be the same.
V pow(V x, V e);

}  // namespace capstan::cpu::CAPSTAN_TARGET
