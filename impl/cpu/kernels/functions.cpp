#include "cpu/kernels/functions.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr float kMostMultiplied = 8;  // beyond it, the rounding errors add up

V whole_power(V x, int exponent) {
  V result = 1.0F;
  V square = exponent < 0 ? 1.0F / x : x;
  for (int rest = exponent < 0 ? -exponent : exponent; rest > 0; rest /= 2) {
    if (rest % 2 != 0) result = result * square;
    square = square * square;
  }
  return result;
}

// For finite x > 0. In double, since exp magnifies the error of e * log(x).
V positive_power(V x, float exponent) {
  const hn::ScalableTag<double> wide;
  const hn::Rebind<float, decltype(wide)> narrow;
  float lanes[kLanes];
  AllLanes::store(x, lanes);
  for (float* half = lanes; half < lanes + kLanes; half += kLanes / 2) {
    const auto logarithm = hn::Log(wide, hn::PromoteTo(wide, hn::LoadU(narrow, half)));
    const auto scaled = hn::Mul(logarithm, hn::Set(wide, exponent));
    const auto bounded = hn::Min(hn::Max(scaled, hn::Set(wide, -200)), hn::Set(wide, 200));
    hn::StoreU(hn::DemoteTo(narrow, hn::Exp(wide, bounded)), narrow, half);
  }
  const V result = AllLanes::load(lanes);
  // Some targets saturate where they should overflow.
  return select(result >= __FLT_MAX__, kInfinity, result);
}

}  // namespace

V pow(V x, V e) {
  const float exponent = first_lane(e);
  const bool whole = __builtin_truncf(exponent) == exponent;
  if (whole && __builtin_fabsf(exponent) <= kMostMultiplied) {
    return whole_power(x, static_cast<int>(exponent));
  }
  const V magnitude = abs(x);
  V result = exponent == 0.5F ? sqrt(magnitude) : positive_power(magnitude, exponent);
  result = select(magnitude == 0.0F, exponent < 0 ? kInfinity : 0.0F, result);
  result = select(magnitude == kInfinity, exponent < 0 ? 0.0F : kInfinity, result);
  result = select(hn::Or(is_nan(x), is_nan(e)), kNan, result);
  if (!whole) {
    return select(x == 1.0F, x, select(hn::And(x<0.0F, x> - kInfinity), kNan, result));
  }
  result = select(magnitude == 1.0F, magnitude, result);
  const bool odd = __builtin_truncf(exponent / 2) != exponent / 2;
  return odd ? V(hn::CopySign(result.raw, x.raw)) : result;
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
