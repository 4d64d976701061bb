#include "cpu/kernels/functions.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr Real kWholeUpTo = kIsDouble ? 0x1p52 : 0x1p23;

// C's fmod. The fused product is exact wherever the quotient is a whole number that fits.
V truncated_remainder(V a, V b) {
  const V quotient = trunc(abs(a / b));
  const V rest = fma(-quotient, abs(b), abs(a));
  const V fast = copysign(select(rest < 0, rest + abs(b), rest), a);
  const Mask ordinary = hn::And(abs(b) < kInfinity, abs(b) > 0x1p-100);  // nothing gets flushed
  const Mask hard = hn::Not(hn::And(quotient < (HWY_NATIVE_FMA ? kWholeUpTo : 0), ordinary));
  return any(hard)
             ? mend_lanes(fast, hard, a, b, [](double p, double q) { return std::fmod(p, q); })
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
