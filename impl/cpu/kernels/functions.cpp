#include "cpu/kernels/functions.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr int kMostMultiplied = 8;  // beyond it, the rounding errors add up
constexpr Real kWholeUpTo = kIsDouble ? 0x1p52 : 0x1p23;

HWY_INLINE bool any(Mask mask) { return !hn::AllFalse(Reals(), mask); }

V small_whole_power(V x, V e) {
  V result = 1;
  V square = select(e < 0, 1 / x, x);
  for (V rest = select(abs(e) <= kMostMultiplied, trunc(abs(e)), 0); any(rest > 0);
       square = square * square) {
    const V half = floor(rest * 0.5);
    result = select(rest == half + half, result, result * square);
    rest = half;
  }
  return result;
}

// For finite x > 0. In double, since exp magnifies the error of e * log(x).
template <class Tag>
V widened_power(Tag /*tag*/, V x, V e) {
  const hn::Repartition<double, Tag> wide;
  const hn::Rebind<float, decltype(wide)> narrow;
  hn::TFromD<Tag> bases[kLanes];
  hn::TFromD<Tag> exponents[kLanes];
  AllLanes::store(x, bases);
  AllLanes::store(e, exponents);
  for (int half = 0; half < kLanes; half += kLanes / 2) {
    const auto logarithm = hn::Log(wide, hn::PromoteTo(wide, hn::LoadU(narrow, bases + half)));
    const auto scaled =
        hn::Mul(logarithm, hn::PromoteTo(wide, hn::LoadU(narrow, exponents + half)));
    const auto bounded = hn::Min(hn::Max(scaled, hn::Set(wide, -200)), hn::Set(wide, 200));
    hn::StoreU(hn::DemoteTo(narrow, hn::Exp(wide, bounded)), narrow, bases + half);
  }
  const V result = AllLanes::load(bases);
  // Some targets saturate where they should overflow.
  return select(result >= __FLT_MAX__, kInfinity, result);
}

// Sets `hard` where it cannot be trusted.
template <class Tag>
V positive_power(Tag tag, V x, V e, Mask& hard) {
  if constexpr (sizeof(hn::TFromD<Tag>) == sizeof(float)) {
    return widened_power(tag, x, e);
  } else {
    // What rounding took from the logarithm and the product is put back afterwards. That leaves an
    // error of about e units in the last place.
    const V logarithm = log(x);
    const V scaled = e * logarithm;
    const V lost = fma(e, fma(x, exp(-logarithm), -1), fma(e, logarithm, -scaled));
    const Mask extreme = max(abs(scaled), abs(logarithm)) > 700;
    hard = hn::Or(hard, hn::Or(extreme, abs(e) > (HWY_NATIVE_FMA ? 1 : 0)));
    const V result = exp(scaled);
    return fma(result, lost, result);
  }
}

// C's fmod. The fused product is exact wherever the quotient is a whole number that fits.
V truncated_remainder(V a, V b) {
  const V quotient = trunc(abs(a / b));
  const V rest = fma(-quotient, abs(b), abs(a));
  const V fast = copysign(select(rest < 0, rest + abs(b), rest), a);
  const Mask ordinary = hn::And(abs(b) < kInfinity, abs(b) > 0x1p-100);  // nothing gets flushed
  const Mask hard = hn::Not(hn::And(quotient < (HWY_NATIVE_FMA ? kWholeUpTo : 0), ordinary));
  return any(hard)
             ? mend_lanes(fast, hard, a, b, [](double p, double q) { return __builtin_fmod(p, q); })
             : fast;
}

HWY_INLINE Mask signs_differ(V rest, V b) {
  return hn::Or(hn::And(rest < 0, b > 0), hn::And(rest > 0, b < 0));
}

}  // namespace

V mend_lanes(V fast, Mask hard, V a, V b, double (*function)(double, double)) {
  Real lanes[4][kLanes];
  AllLanes::store(fast, lanes[0]);
  AllLanes::store(select(hard, 1, 0), lanes[1]);
  AllLanes::store(a, lanes[2]);
  AllLanes::store(b, lanes[3]);
  for (int n = 0; n < kLanes; ++n) {
    if (lanes[1][n] != 0) lanes[0][n] = static_cast<Real>(function(lanes[2][n], lanes[3][n]));
  }
  return AllLanes::load(lanes[0]);
}

V pow(V x, V e) {
  const Mask whole = trunc(e) == e;
  const Mask multiplied = hn::And(whole, abs(e) <= kMostMultiplied);
  const Mask rooted = hn::And(e == 0.5, x > 0);
  const Mask easy = hn::Or(multiplied, rooted);
  V result = any(multiplied) ? small_whole_power(x, e) : V(0);
  if (any(rooted)) result = select(rooted, sqrt(x), result);
  if (hn::AllTrue(Reals(), easy)) return result;
  Mask hard = hn::Not(hn::And(hn::And(x > 0, x < kInfinity), abs(e) < kInfinity));
  result = select(easy, result, positive_power(Reals(), x, e, hard));
  hard = hn::AndNot(easy, hard);
  return any(hard) ? mend_lanes(result, hard, x, e,
                                [](double p, double q) { return __builtin_pow(p, q); })
                   : result;
}

V remainder(V a, V b) {
  const V rest = truncated_remainder(a, b);
  return copysign(select(signs_differ(rest, b), rest + b, rest), b);
}

V floor_divide(V a, V b) {
  const V rest = truncated_remainder(a, b);
  const V nearly = (a - rest) / b - select(signs_differ(rest, b), 1, 0);
  const V quotient = floor(nearly) + select(nearly - floor(nearly) > 0.5, 1, 0);
  return copysign(select(is_nan(rest), a / b, quotient), a / b);
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
