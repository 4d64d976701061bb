#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// base^exponent, by squaring: some ten times quicker than pow.
double power(double base, int32_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 != 0) result *= base;
    base *= base;
  }
  return result;
}

}  // namespace

HWY_FLATTEN void adam(const Part& part) {
  enum Setting : uint8_t { kRate, kBeta1, kBeta2, kEps, kStep, kDecay };
  const float* const settings = part.whole(1).data;
  const int32_t step = part.integer(1, kStep);
  const formula::AdamRates<V> rates{
      settings[kBeta1],
      settings[kBeta2],
      settings[kEps],
      static_cast<float>(settings[kRate] / (1 - power(settings[kBeta1], step))),
      static_cast<float>(1 / __builtin_sqrt(1 - power(settings[kBeta2], step))),
      1 - settings[kRate] * settings[kDecay]};
  const float* const gradients = part[0].data;
  float* const weights = part[2].data;
  float* const first_moments = part[3].data;
  float* const second_moments = part[4].data;
  for_each_vector(part[0].cols, [&](auto lanes, Index j) CAPSTAN_INLINE {
    V w = lanes.load(weights + j);
    V m = lanes.load(first_moments + j);
    V v = lanes.load(second_moments + j);
    formula::adam(rates, lanes.load(gradients + j), w, m, v);
    lanes.store(w, weights + j);
    lanes.store(m, first_moments + j);
    lanes.store(v, second_moments + j);
  });
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
