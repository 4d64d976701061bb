// Every scalar formula, written once over a value type V that a back end supplies.
//
// V converts from float and has arithmetic, comparisons and, found by argument-dependent lookup:
// select, fma, abs, sqrt, exp, log, pow, tanh, normal_cdf and normal_pdf. bits(v) is its uint32
// pattern, with ^ & + * and shift_right<n>; signed_to_float converts that back by value.
#pragma once

#include <cstdint>
#include <type_traits>

namespace capstan {
namespace formula {

// Unlike the hardware's min and max, these keep a NaN in x.
template <class V>
V at_least(V x, V low) {
  return select(x < low, low, x);
}

template <class V>
V at_most(V x, V high) {
  return select(x > high, high, x);
}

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

// Adam's settings, with what depends only on them worked out.
template <class V>
struct AdamRates {
  V beta1, beta2, eps;
  V step_size;   // lr / (1 - beta1^step)
  V correction;  // 1 / sqrt(1 - beta2^step)
  V shrink;      // 1 - lr * decay
};

template <class V>
void adam(const AdamRates<V>& rates, V g, V& w, V& m, V& v) {
  m = fma(rates.beta1, m, (1.0F - rates.beta1) * g);
  v = fma(rates.beta2, v, (1.0F - rates.beta2) * g * g);
  w = (w - rates.step_size * m / fma(sqrt(v), rates.correction, rates.eps)) * rates.shrink;
}

enum Traits : uint8_t {
  kPlain = 0,
  kSummed = 1,      // the sum primitives may use it too
  kPositional = 2,  // its first argument is not an operand but the bits of the flat index
};

// `cost` is about how many vector instructions it takes, for the scheduler.
#define CAPSTAN_FORMULA(Name, traits, cost, parameters, ...) \
  struct Name {                                              \
    static constexpr const char* kName = #Name;              \
    static constexpr Traits kTraits = traits;                \
    static constexpr int kCost = cost;                       \
    template <class V>                                       \
    static V apply parameters {                              \
      return __VA_ARGS__;                                    \
    }                                                        \
  }

// clang-format off
CAPSTAN_FORMULA(Copy, kSummed, 0, (V x), x);
CAPSTAN_FORMULA(Negate, kPlain, 1, (V x), -x);
CAPSTAN_FORMULA(Add, kPlain, 1, (V a, V b), a + b);
CAPSTAN_FORMULA(Subtract, kPlain, 1, (V a, V b), a - b);
CAPSTAN_FORMULA(Multiply, kPlain, 1, (V a, V b), a * b);
CAPSTAN_FORMULA(MultiplyThree, kPlain, 2, (V a, V b, V c), a * b * c);
CAPSTAN_FORMULA(NegatedProduct, kPlain, 2, (V a, V b), -(a * b));
CAPSTAN_FORMULA(Divide, kPlain, 8, (V a, V b), a / b);
CAPSTAN_FORMULA(DivisorGradient, kPlain, 18, (V g, V a, V b), -(g / b) * (a / b));
CAPSTAN_FORMULA(Exp, kPlain, 18, (V x), exp(x));
CAPSTAN_FORMULA(FlooredLog, kPlain, 34, (V x), log(floored(x)));
CAPSTAN_FORMULA(FlooredLogGradient, kPlain, 10, (V g, V x), g / floored(x));
CAPSTAN_FORMULA(Abs, kPlain, 1, (V x), abs(x));
CAPSTAN_FORMULA(AbsGradient, kPlain, 5, (V g, V x),
                g * select(x > 0.0F, V(1.0F), select(x < 0.0F, V(-1.0F), x)));
CAPSTAN_FORMULA(FlooredSqrt, kPlain, 14, (V x), sqrt(floored(x)));
CAPSTAN_FORMULA(FlooredSqrtGradient, kPlain, 11, (V g, V y), g / (2.0F * floored(y)));
CAPSTAN_FORMULA(Pow, kPlain, 80, (V x, V e), pow(x, e));
CAPSTAN_FORMULA(PowGradient, kPlain, 80, (V g, V x, V e), g * e * pow(x, e - 1.0F));
CAPSTAN_FORMULA(Clamp, kPlain, 4, (V x, V low, V high), at_most(at_least(x, low), high));
CAPSTAN_FORMULA(ClampGradient, kPlain, 4, (V g, V x, V low, V high),
                select(x >= low, select(x <= high, g, V(0.0F)), V(0.0F)));
CAPSTAN_FORMULA(Clip, kPlain, 6, (V x, V limit), Clamp::apply(x, -abs(limit), abs(limit)));
CAPSTAN_FORMULA(Relu, kPlain, 2, (V x), at_least(x, V(0.0F)));
CAPSTAN_FORMULA(ReluGradient, kPlain, 2, (V x, V g), select(x > 0.0F, g, V(0.0F)));
CAPSTAN_FORMULA(Sigmoid, kPlain, 26, (V x), 1.0F / (1.0F + exp(-x)));
CAPSTAN_FORMULA(SigmoidGradient, kPlain, 3, (V y, V g), g * y * (1.0F - y));
CAPSTAN_FORMULA(Tanh, kPlain, 36, (V x), tanh(x));
CAPSTAN_FORMULA(TanhGradient, kPlain, 3, (V y, V g), g * fma(-y, y, V(1.0F)));
CAPSTAN_FORMULA(Gelu, kPlain, 40, (V x), x * normal_cdf(x));
CAPSTAN_FORMULA(GeluGradient, kPlain, 44, (V x, V g), g * fma(x, normal_pdf(x), normal_cdf(x)));
CAPSTAN_FORMULA(SquaredDifference, kSummed, 2, (V a, V b), (a - b) * (a - b));
CAPSTAN_FORMULA(ScaledDifference, kPlain, 3, (V a, V b, V g, V scale), (a - b) * (g * scale));
CAPSTAN_FORMULA(BinaryCrossEntropy, kSummed, 74, (V p, V t),
                -(t * log(bce_probability(p)) + (1.0F - t) * log(bce_complement(p))));
CAPSTAN_FORMULA(BinaryCrossEntropyGradient, kPlain, 20, (V p, V t, V g),
                g * ((1.0F - t) * bce_probability(p) - t * bce_complement(p)) /
                    (bce_probability(p) * bce_complement(p)));
CAPSTAN_FORMULA(Blend, kPlain, 3, (V old, V now, V momentum),
                fma(momentum, old, (1.0F - momentum) * now));
CAPSTAN_FORMULA(ReciprocalStd, kPlain, 20, (V variance, V eps), 1.0F / sqrt(variance + eps));
CAPSTAN_FORMULA(Normalize, kPlain, 3, (V x, V mean, V rstd, V gain, V shift),
                fma((x - mean) * rstd, gain, shift));
CAPSTAN_FORMULA(GainGradient, kSummed, 3, (V g, V x, V mean, V rstd), g * ((x - mean) * rstd));
CAPSTAN_FORMULA(Share, kPlain, 10, (V part, V total, V fallback),
                select(total == 0.0F, fallback, part / total));
CAPSTAN_FORMULA(Masked, kPlain, 3, (V x, V mask), select(mask == 0.0F, mask, x * mask));
CAPSTAN_FORMULA(DropoutMask, kPositional, 20, (V position, V rate, V seed),
                select(dropout_draw(position, seed) >= rate, 1.0F / (1.0F - rate), V(0.0F)));
CAPSTAN_FORMULA(Uniform, kPositional, 14, (V position, V scale, V seed),
                symmetric_draw(position, seed) * scale);
// clang-format on

#undef CAPSTAN_FORMULA

template <class... Members>
struct List {};

using All =
    List<Copy, Negate, Add, Subtract, Multiply, MultiplyThree, NegatedProduct, Divide,
         DivisorGradient, Exp, FlooredLog, FlooredLogGradient, Abs, AbsGradient, FlooredSqrt,
         FlooredSqrtGradient, Pow, PowGradient, Clamp, ClampGradient, Clip, Relu, ReluGradient,
         Sigmoid, SigmoidGradient, Tanh, TanhGradient, Gelu, GeluGradient, SquaredDifference,
         ScaledDifference, BinaryCrossEntropy, BinaryCrossEntropyGradient, Blend, ReciprocalStd,
         Normalize, GainGradient, Share, Masked, DropoutMask, Uniform>;

template <class Wanted, class First, class... Rest>
consteval uint8_t position_in(List<First, Rest...> /*list*/) {
  if constexpr (std::is_same_v<Wanted, First>) {
    return 0;
  } else {
    return 1 + position_in<Wanted>(List<Rest...>{});
  }
}

template <class... Parameters>
consteval int count_parameters(float (* /*function*/)(Parameters...)) {
  return sizeof...(Parameters);
}

// How many operands a formula reads.
template <class F>
inline constexpr int kArity =
    count_parameters(static_cast<decltype(&F::template apply<float>)>(nullptr)) -
    (F::kTraits == kPositional ? 1 : 0);

}  // namespace formula

// A formula's place in formula::All.
enum class Formula : uint8_t {};

template <class F>
inline constexpr Formula kFormula{formula::position_in<F>(formula::All{})};

const char* name_of(Formula formula);
int cost_of(Formula formula);

}  // namespace capstan
