#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// Layer norm if kCentred, else RMS norm.
template <bool kCentred>
HWY_INLINE void normalize(const Part& part) {
  const Matrix x = part[0];
  const Real* const gain = part.whole(1).data;
  const double eps = part.scalar(2);
  const Real* const shift = kCentred ? part.whole(3).data : nullptr;
  const Matrix y = part[kCentred ? 4 : 3];
  const Matrix rstds = part[kCentred ? 5 : 4];
  const double share = 1 / static_cast<double>(x.cols);
  // Each step waits for a sum across lanes, so a few short rows go through it together.
  constexpr Index kMostRows = 8;
  const Index batch = x.cols <= 512 ? kMostRows : 1;
  for (Index first = 0; first < x.rows; first += batch) {
    const Index count = lesser(batch, x.rows - first);
    Real means[kMostRows] = {};
    for (Index i = 0; kCentred && i < count; ++i) {
      const Real* const in = x.row(first + i);
      means[i] = static_cast<Real>(
          share * sum_over(x.cols, [&](auto lanes, Index j) { return lanes.load(in + j); }));
      *part[6].row(first + i) = means[i];
    }
    for (Index i = 0; i < count; ++i) {
      const double squares = sum_over(x.cols, [&](auto lanes, Index j) {
        const V deviation = lanes.load(x.row(first + i) + j) - means[i];
        return deviation * deviation;
      });
      *rstds.row(first + i) = 1 / root(static_cast<Real>(squares * share + eps));
    }
    for (Index i = 0; i < count; ++i) {
      const V rstd = *rstds.row(first + i);
      for_each_vector(x.cols, [&](auto lanes, Index j) {
        const V unit = (lanes.load(x.row(first + i) + j) - means[i]) * rstd;
        const V scale = lanes.load(gain + j);
        lanes.store(kCentred ? fma(unit, scale, lanes.load(shift + j)) : unit * scale,
                    y.row(first + i) + j);
      });
    }
  }
}

template <bool kCentred>
HWY_INLINE void normalize_gradient(const Part& part) {
  const Matrix g = part[0];
  const Matrix x = part[1];
  const Real* const gain = part.whole(2).data;
  const Matrix rstds = part[3];
  const Matrix means = part[kCentred ? 4 : 3];
  const Matrix dx = part[kCentred ? 5 : 4];
  const Merge merge = part.merge();
  const double share = 1 / static_cast<double>(x.cols);
  for (Index i = 0; i < x.rows; ++i) {
    const V rstd = *rstds.row(i);
    const V mean = kCentred ? *means.row(i) : 0.0F;
    const auto unit = [&](auto lanes, Index j) { return (lanes.load(x.row(i) + j) - mean) * rstd; };
    const auto pull = [&](auto lanes, Index j) {
      return lanes.load(g.row(i) + j) * lanes.load(gain + j);
    };
    const V along_ones = kCentred ? static_cast<Real>(share * sum_over(x.cols, pull)) : 0.0F;
    const V along_unit = static_cast<Real>(share * sum_over(x.cols, [&](auto lanes, Index j) {
                                             return pull(lanes, j) * unit(lanes, j);
                                           }));
    for_each_vector(x.cols, [&](auto lanes, Index j) {
      const V value = rstd * fma(-along_unit, unit(lanes, j), pull(lanes, j) - along_ones);
      merge_into(merge, lanes, value, dx.row(i) + j);
    });
  }
}

}  // namespace

HWY_FLATTEN void layer_norm(const Part& part) { normalize<true>(part); }
HWY_FLATTEN void rms_norm(const Part& part) { normalize<false>(part); }
HWY_FLATTEN void layer_norm_gradient(const Part& part) { normalize_gradient<true>(part); }
HWY_FLATTEN void rms_norm_gradient(const Part& part) { normalize_gradient<false>(part); }

}  // namespace capstan::cpu::CAPSTAN_TARGET
