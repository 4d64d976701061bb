// The formulas that only flutter_ml's opcodes use, quirks included.
#pragma once

#include "ir/formula.h"

namespace capstan::formula {

template <class V>
V floored(V x) {
  return at_least(x, V(1e-7F));
}

template <class V>
V bce_probability(V p) {
  return at_most(at_least(p, V(1e-9F)), V(0.999999F));
}

// 1 - bce_probability(p), which float32 could not get by subtracting.
template <class V>
V bce_complement(V p) {
  return at_most(at_least(1.0F - p, V(1e-6F)), V(1.0F));
}

template <class V>
V dropout_draw(V position, V seed) {
  auto state = bits(position) * 0x853C49E6U + bits(seed);
  state = (state ^ shift_right<13>(state)) * 0x00815451U;
  return signed_to_float((state ^ shift_right<11>(state)) & 0xFFFFFFU) * 0x1p-24F;
}

template <class V>
V symmetric_draw(V position, V seed) {
  auto state = bits(position) ^ bits(seed);
  state = (state ^ shift_right<16>(state)) * 0x7FEB352DU;
  state = (state ^ shift_right<15>(state)) * 0x846CA68BU;
  return signed_to_float(state ^ shift_right<16>(state) ^ 0x80000000U) * 0x1p-31F;
}

// clang-format off
CAPSTAN_FORMULA(MultiplyThree, kFloat32, 2, (V a, V b, V c), a * b * c);
CAPSTAN_FORMULA(NegatedProduct, kFloat32, 2, (V a, V b), -(a * b));
CAPSTAN_FORMULA(DivisorGradient, kFloat32, 18, (V g, V a, V b), -(g / b) * (a / b));
CAPSTAN_FORMULA(FlooredLog, kFloat32, 34, (V x), log(floored(x)));
CAPSTAN_FORMULA(FlooredLogGradient, kFloat32, 10, (V g, V x), g / floored(x));
CAPSTAN_FORMULA(AbsGradient, kFloat32, 5, (V g, V x),
                g * select(x > 0.0F, V(1.0F), select(x < 0.0F, V(-1.0F), x)));
CAPSTAN_FORMULA(FlooredSqrt, kFloat32, 14, (V x), sqrt(floored(x)));
CAPSTAN_FORMULA(FlooredSqrtGradient, kFloat32, 11, (V g, V y), g / (2.0F * floored(y)));
CAPSTAN_FORMULA(PowGradient, kFloat32, 80, (V g, V x, V e), g * e * pow(x, e - 1.0F));
CAPSTAN_FORMULA(Clamp, kFloat32, 4, (V x, V low, V high), at_most(at_least(x, low), high));
CAPSTAN_FORMULA(ClampGradient, kFloat32, 4, (V g, V x, V low, V high),
                select(x >= low, select(x <= high, g, V(0.0F)), V(0.0F)));
CAPSTAN_FORMULA(Clip, kFloat32, 6, (V x, V limit), Clamp::apply(x, -abs(limit), abs(limit)));
CAPSTAN_FORMULA(ScaledDifference, kFloat32, 3, (V a, V b, V g, V scale), (a - b) * (g * scale));
CAPSTAN_FORMULA(BinaryCrossEntropy, kFloat32 | kSummed, 74, (V p, V t),
                -(t * log(bce_probability(p)) + (1.0F - t) * log(bce_complement(p))));
CAPSTAN_FORMULA(BinaryCrossEntropyGradient, kFloat32, 20, (V p, V t, V g),
                g * ((1.0F - t) * bce_probability(p) - t * bce_complement(p)) /
                    (bce_probability(p) * bce_complement(p)));
CAPSTAN_FORMULA(Blend, kFloat32, 3, (V old, V now, V momentum),
                fma(momentum, old, (1.0F - momentum) * now));
CAPSTAN_FORMULA(ReciprocalStd, kFloat32, 20, (V variance, V eps), 1.0F / sqrt(variance + eps));
CAPSTAN_FORMULA(Share, kFloat32, 10, (V part, V total, V fallback),
                select(total == 0.0F, fallback, part / total));
CAPSTAN_FORMULA(Masked, kFloat32, 3, (V x, V mask), select(mask == 0.0F, mask, x * mask));
CAPSTAN_FORMULA(DropoutMask, kFloat32 | kPositional, 20, (V position, V rate, V seed),
                select(dropout_draw(position, seed) >= rate, 1.0F / (1.0F - rate), V(0.0F)));
CAPSTAN_FORMULA(Uniform, kFloat32 | kPositional, 14, (V position, V scale, V seed),
                symmetric_draw(position, seed) * scale);
// clang-format on

using TapeFormulas =
    List<MultiplyThree, NegatedProduct, DivisorGradient, FlooredLog, FlooredLogGradient,
         AbsGradient, FlooredSqrt, FlooredSqrtGradient, PowGradient, Clamp, ClampGradient, Clip,
         ScaledDifference, BinaryCrossEntropy, BinaryCrossEntropyGradient, Blend, ReciprocalStd,
         Share, Masked, DropoutMask, Uniform>;

}  // namespace capstan::formula
