// The rest of the functions that formulas name, with the results of their namesakes in C.
#pragma once

#include "cpu/kernels/exponential.h"

namespace capstan::cpu::CAPSTAN_TARGET {

HWY_INLINE Mask is_infinite(V x) { return abs(x) == kInfinity; }
HWY_INLINE V sign(V x) { return select(x > 0, 1, select(x < 0, -1, x)); }
HWY_INLINE V ceil(V x) { return copysign(hn::Ceil(x.raw), x); }
HWY_INLINE V floor(V x) { return copysign(hn::Floor(x.raw), x); }
HWY_INLINE V round(V x) { return copysign(hn::Round(x.raw), x); }
HWY_INLINE V trunc(V x) { return copysign(hn::Trunc(x.raw), x); }

// `fast`, with the lanes in `hard` replaced by the C library's function of a and b.
V mend_lanes(V fast, Mask hard, V a, V b, double (*function)(double, double));

// Highway's range reduction holds only so far.
HWY_INLINE V periodic(V x, V fast, double (*function)(double, double)) {
  const Mask hard = hn::Not(abs(x) <= 39000);
  return hn::AllFalse(Reals(), hard) ? fast : mend_lanes(fast, hard, x, x, function);
}

HWY_INLINE V sin(V x) {
  return periodic(x, select(x == 0, x, hn::Sin(Reals(), x.raw)),
                  [](double a, double) { return std::sin(a); });
}

HWY_INLINE V cos(V x) {
  return periodic(x, hn::Cos(Reals(), x.raw), [](double a, double) { return std::cos(a); });
}

HWY_INLINE V tan(V x) { return sin(x) / cos(x); }
HWY_INLINE V asin(V x) { return select(abs(x) <= 1, hn::Asin(Reals(), x.raw), kNan); }
HWY_INLINE V acos(V x) { return select(abs(x) <= 1, hn::Acos(Reals(), x.raw), kNan); }
HWY_INLINE V atan(V x) { return hn::Atan(Reals(), x.raw); }

HWY_INLINE V atan2(V y, V x) {
  const V slope = select(abs(y) == abs(x), select(y == 0, 0, 1), abs(y / x));
  const V angle = atan(slope);
  return copysign(select(copysign(1, x) < 0, 3.14159265358979323846 - angle, angle), y);
}

HWY_INLINE V hypot(V a, V b) {
  const Mask swaps = abs(a) < abs(b);
  const V large = abs(select(swaps, b, a));
  const V small = abs(select(swaps, a, b));
  const V ratio = select(small == 0, 0, small / large);
  return select(hn::Or(is_infinite(a), is_infinite(b)), kInfinity,
                large * sqrt(fma(ratio, ratio, 1)));
}

// x[n] = pow(x[n], e[n]). One power is a longer chain of instructions than the CPU can overlap
// with the next, so several are taken through each half of it together.
constexpr Index kMostRaised = 16;
void raise_each(V* x, const V* e, Index count);

HWY_INLINE V pow(V x, V e) {
  raise_each(&x, &e, 1);
  return x;
}

// These two round towards minus infinity, as Python does.
V floor_divide(V a, V b);
V remainder(V a, V b);

}  // namespace capstan::cpu::CAPSTAN_TARGET
