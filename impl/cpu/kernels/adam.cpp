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

HWY_FLATTEN void update(const Part& part, bool decays_first) {
  enum Setting : uint8_t { kRate, kBeta1, kBeta2, kEps };
  const Real* const settings = part.whole(1).data;
  const int32_t step = part.integer(2);
  const Real shrink = 1 - settings[kRate] * part.scalar(3);
  const formula::AdamRates<V> rates{settings[kBeta1],
                                    settings[kBeta2],
                                    settings[kEps],
                                    settings[kRate] / (1 - power(settings[kBeta1], step)),
                                    1 / std::sqrt(1 - power(settings[kBeta2], step)),
                                    decays_first ? shrink : 1,
                                    decays_first ? 1 : shrink};
  const Real* const gradients = part[0].data;
  Real* const weights = part[4].data;
  Real* const first_moments = part[5].data;
  Real* const second_moments = part[6].data;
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

}  // namespace

void adam(const Part& part) { update(part, false); }
void adamw(const Part& part) { update(part, true); }

}  // namespace capstan::cpu::CAPSTAN_TARGET
