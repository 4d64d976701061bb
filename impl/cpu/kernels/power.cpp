#include "cpu/kernels/functions.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr int kMostMultiplied = 8;  // beyond it, the rounding errors add up
constexpr int kFractionBits = kIsDouble ? 52 : 23;
constexpr Real kSmallestNormal = kIsDouble ? 0x1p-1022 : 0x1p-126;
// Logarithms of results that are surely normal, and of those that are surely 0 or infinite. Without
// a fused instruction a float32 result's last correction must be normal too.
constexpr Real kNormalBelow = kIsDouble ? 700 : (HWY_NATIVE_FMA ? 87 : 66);
constexpr Real kOutsideAbove = kIsDouble ? 750 : 105;

// A number to nearly twice the precision of a Real.
struct Wide {
  V high;
  V low;
};

// a * b + c, where the two nearly cancel. Without a fused instruction the factors are split into
// halves whose products are exact.
HWY_INLINE V residue(V a, V b, V c) {
  if (HWY_NATIVE_FMA) return fma(a, b, c);
  const Bits top = ~Word{0} << (kFractionBits / 2 + 1);
  const V a_top = from_bits(bits(a) & top);
  const V b_top = from_bits(bits(b) & top);
  return (a_top * b_top + c) + a_top * (b - b_top) + (a - a_top) * b_top +
         (a - a_top) * (b - b_top);
}

HWY_INLINE Wide wide_product(V a, V b) { return {a * b, residue(a, b, -(a * b))}; }

// For a = 0 or |a| >= |b|.
HWY_INLINE Wide wide_sum(V a, V b) { return {a + b, (a - (a + b)) + b}; }

// (log(m) - s - s^3 / 12) / s^5 as a polynomial in s^2, where s = 2 (m - 1) / (m + 1).
struct LogSeries {
  double terms[kIsDouble ? 10 : 4]{};

  constexpr LogSeries() {
    int n = 2;
    for (double& term : terms) {
      term = 1.0 / (2 * n + 1) / (1 << 2 * n);
      ++n;
    }
  }
};

// For finite, normal x > 0.
HWY_INLINE Wide wide_log(V x) {
  // x = 2^k m, with m between the square roots of 1/2 and 2.
  constexpr Word kLowest = __builtin_bit_cast(Word, static_cast<Real>(0.70710678118654752));
  constexpr Word kOne = __builtin_bit_cast(Word, Real{1});
  constexpr Word kUnit = Word{1} << kFractionBits;
  const Bits moved = bits(x) + (kOne - kLowest);
  const V m = from_bits((moved & (kUnit - 1)) + kLowest);
  const V k = from_bits(shift_right<kFractionBits>(moved) + bits(V(kUnit))) -
              (kUnit + (kOne >> kFractionBits));

  const V rise = m - 1;
  const Wide mean = wide_sum(1, 0.5 * rise);
  const V inverse = 1 / mean.high;
  const V s = rise * inverse;
  const V s_low = fma(-s, mean.low, residue(-s, mean.high, rise)) * inverse;

  static constexpr LogSeries kSeries;
  constexpr Real kTwelfth = 1.0 / 12;
  constexpr Real kTwelfthLow = kIsDouble ? 4.625929269271485e-18 : 1.0 / 12 - double{kTwelfth};
  const Wide square = wide_product(s, s);
  const Wide cube = wide_product(square.high, s);
  const Wide second = wide_product(cube.high, kTwelfth);
  const V later = cube.high * fma(square.high, polynomial(square.high, kSeries.terms), kTwelfthLow);
  const V slope = fma(square.high, fma(square.high, 0.0625, 0.25), 1);
  const V lost = fma(s_low, slope, fma(fma(square.low, s, cube.low), kTwelfth, second.low));

  // The first part of ln 2 is short, so that its product is exact.
  constexpr double kLn2High = kIsDouble ? 0x1.62e42feep-1 : 0x1.62e4p-1;
  constexpr double kLn2Low = kIsDouble ? 0x1.a39ef35793c76p-33 : kLn2 - kLn2High;
  const Wide first_sum = wide_sum(k * kLn2High, s);
  const Wide second_sum = wide_sum(first_sum.high, second.high);
  return wide_sum(second_sum.high,
                  fma(k, kLn2Low, (first_sum.low + second_sum.low) + lost) + later);
}

// exp magnifies the error of its argument, so that is kept wide.
HWY_INLINE Wide log_of_power(V x, V e) {
  const Wide logarithm = wide_log(x);
  const Wide scaled = wide_product(e, logarithm.high);
  return {scaled.high, fma(e, logarithm.low, scaled.low)};
}

// For whole e up to kMostMultiplied in magnitude.
HWY_INLINE V small_whole_power(V x, V e) {
  if (any(e < 0)) x = select(e < 0, 1 / x, x);
  const V square = x * x;
  const V factors[] = {square * square, square, x};
  V result = select(abs(e) == kMostMultiplied, factors[0], 1);
  V rest = abs(e) - select(abs(e) == kMostMultiplied, 4, 0);
  CAPSTAN_UNROLL
  for (int n = 0; n < 3; ++n) {
    const Mask takes = rest >= (4 >> n);
    result = select(takes, result * factors[n], result);
    rest = select(takes, rest - (4 >> n), rest);
  }
  return result;
}

HWY_INLINE Mask is_multiplied(V e) { return hn::And(trunc(e) == e, abs(e) <= kMostMultiplied); }
HWY_INLINE Mask is_rooted(V x, V e) { return hn::And(e == 0.5, x > 0); }
HWY_INLINE Mask is_easy(V x, V e) { return hn::Or(is_multiplied(e), is_rooted(x, e)); }
HWY_INLINE Mask is_ordinary(V x) { return hn::And(x >= kSmallestNormal, x < kInfinity); }

HWY_INLINE V easy_power(V x, V e) {
  const V whole = small_whole_power(x, e);
  return any(is_rooted(x, e)) ? select(is_rooted(x, e), sqrt(x), whole) : whole;
}

// `result`, with the lanes in `odd` put right.
HWY_INLINE V mend_power(V result, Mask odd, V x, V e, V logarithm) {
  // Zeros, overflow and underflow are too common to leave to the C library.
  const Mask zero = hn::And(hn::And(x == 0, copysign(1, x) > 0), e > 0);
  const Mask outside = hn::And(is_ordinary(x), abs(logarithm) > kOutsideAbove);
  result = select(zero, 0, select(outside, select(logarithm > 0, kInfinity, 0), result));
  const Mask hard = hn::AndNot(hn::Or(zero, outside), odd);
  if (!any(hard)) return result;
  return mend_lanes(result, hard, x, e, [](double p, double q) { return std::pow(p, q); });
}

HWY_INLINE V general_power(V x, V e, Wide logarithm) {
  const V nearly = kIsDouble ? hn::Exp(Reals(), logarithm.high.raw) : narrow_exp(logarithm.high);
  const V result = fma(nearly, logarithm.low, nearly);
  const Mask sound = hn::And(is_ordinary(x), abs(logarithm.high) < kNormalBelow);
  if (hn::AllTrue(Reals(), sound)) return result;
  return mend_power(result, hn::AndNot(is_easy(x, e), hn::Not(sound)), x, e, logarithm.high);
}

}  // namespace

HWY_FLATTEN void raise_each(V* x, const V* e, Index count) {
  enum Lanes : uint8_t { kNoneEasy, kSomeEasy, kAllEasy };
  Lanes kinds[kMostRaised];
  Wide logarithms[kMostRaised];
  for (Index n = 0; n < count; ++n) {
    const Mask easy = is_easy(x[n], e[n]);
    kinds[n] = !any(easy) ? kNoneEasy : (hn::AllTrue(Reals(), easy) ? kAllEasy : kSomeEasy);
    if (kinds[n] == kAllEasy) {
      x[n] = easy_power(x[n], e[n]);
    } else {
      logarithms[n] = log_of_power(x[n], e[n]);
    }
  }
  for (Index n = 0; n < count; ++n) {
    if (kinds[n] == kAllEasy) continue;
    const V result = general_power(x[n], e[n], logarithms[n]);
    x[n] = kinds[n] == kNoneEasy ? result
                                 : select(is_easy(x[n], e[n]), easy_power(x[n], e[n]), result);
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
