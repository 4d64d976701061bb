// Kernels that look for the largest element of a row.
#include "cpu/kernels/exponential.h"
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// May miss a NaN.
HWY_INLINE Real row_max(const Real* x, Index count) {
  V best = -kInfinity;
  for_each_vector(count, [&](auto lanes, Index j) {
    best = max(best, lanes.keep(lanes.load(x + j), -kInfinity));
  });
  return max_of_lanes(best);
}

HWY_INLINE Real sum_of_exp(const Real* x, Index count, V top) {
  return static_cast<Real>(sum_over(count, [&](auto lanes, Index j) CAPSTAN_INLINE {
    return exp_of_negative(lanes.load(x + j) - top);
  }));
}

// The first j for which the mask test(x[j]) holds, or -1.
template <class Test>
HWY_INLINE Index find_first(const Real* x, Index count, Test test) {
  for (Index at = 0; at < count; at += kLanes) {
    const SomeLanes lanes(lesser(count - at, kLanes));
    const Index lane = hn::FindFirstTrue(Reals(), hn::And(lanes.mask(), test(lanes.load(x + at))));
    if (lane >= 0) return at + lane;
  }
  return -1;
}

}  // namespace

HWY_FLATTEN void softmax(const Part& part) {
  const Matrix x = part[0];
  const Matrix y = part[1];
  // Each step waits for a sum across lanes, so a few short rows go through it together.
  constexpr Index kMostRows = 8;
  const Index batch = x.cols <= 512 ? kMostRows : 1;
  for (Index first = 0; first < x.rows; first += batch) {
    const Index count = lesser(batch, x.rows - first);
    Real each[kMostRows];
    for (Index i = 0; i < count; ++i) each[i] = row_max(x.row(first + i), x.cols);
    for (Index i = 0; i < count; ++i) {
      const V top = each[i];
      each[i] = static_cast<Real>(sum_over(x.cols, [&](auto lanes, Index j) CAPSTAN_INLINE {
        const V weight = exp_of_negative(lanes.load(x.row(first + i) + j) - top);
        lanes.store(weight, y.row(first + i) + j);
        return weight;
      }));
    }
    for (Index i = 0; i < count; ++i) {
      const V scale = 1 / each[i];
      Real* const out = y.row(first + i);
      for_each_vector(
          x.cols, [&](auto lanes, Index j) { lanes.store(lanes.load(out + j) * scale, out + j); });
    }
  }
}

HWY_FLATTEN void softmax_gradient(const Part& part) {
  const Matrix g = part[0];
  const Matrix y = part[1];
  const Matrix dx = part[2];
  const Merge merge = part.merge();
  for (Index i = 0; i < y.rows; ++i) {
    const V mean = static_cast<Real>(sum_over(y.cols, [&](auto lanes, Index j) {
      return lanes.load(g.row(i) + j) * lanes.load(y.row(i) + j);
    }));
    for_each_vector(y.cols, [&](auto lanes, Index j) {
      const V value = lanes.load(y.row(i) + j) * (lanes.load(g.row(i) + j) - mean);
      merge_into(merge, lanes, value, dx.row(i) + j);
    });
  }
}

HWY_FLATTEN void cross_entropy(const Part& part) {
  const Matrix logits = part[0];
  const Matrix ids = part[1];
  const Matrix loss = part[2];
  for (Index first = 0; first < logits.rows; first += kLanes) {
    const Index count = lesser(kLanes, logits.rows - first);
    Real sums[kLanes] = {};
    Real margins[kLanes] = {};
    for (Index i = 0; i < count; ++i) {
      const Real* const x = logits.row(first + i);
      const Index id = index_below(*ids.row(first + i), logits.cols);
      const Real top = row_max(x, logits.cols);
      sums[i] = sum_of_exp(x, logits.cols, top);
      margins[i] = id >= 0 ? top - x[id] : kNan;
    }
    SomeLanes(count).store(log(AllLanes::load(sums)) + AllLanes::load(margins), loss.row(first));
  }
}

HWY_FLATTEN void cross_entropy_gradient(const Part& part) {
  const Matrix logits = part[0];
  const Matrix ids = part[1];
  const Matrix g = part[2];
  const Matrix dx = part[3];
  const Merge merge = part.merge();
  for (Index i = 0; i < logits.rows; ++i) {
    const Real* const x = logits.row(i);
    const Index id = index_below(*ids.row(i), logits.cols);
    if (id < 0) {
      if (merge != Merge::kAdd) fill_reals(dx.row(i), dx.cols, 0);
      continue;
    }
    const V top = row_max(x, logits.cols);
    const V scale = 1 / sum_of_exp(x, logits.cols, top);
    const V incoming = *g.row(i);
    for_each_vector(logits.cols, [&](auto lanes, Index j) CAPSTAN_INLINE {
      const V probability = exp_of_negative(lanes.load(x + j) - top) * scale;
      const Mask is_target = hn::AndNot(first_lanes(id - j), first_lanes(id - j + 1));
      const V error = select(is_target, probability - 1.0F, probability);
      merge_into(merge, lanes, incoming * error, dx.row(i) + j);
    });
  }
}

HWY_FLATTEN void argmax(const Part& part) {
  const Matrix x = part[0];
  const Matrix y = part[1];
  for (Index i = 0; i < x.rows; ++i) {
    Index found = find_first(x.row(i), x.cols, [](V value) { return is_nan(value); });
    if (found < 0) {
      const V top = row_max(x.row(i), x.cols);
      found = find_first(x.row(i), x.cols, [&](V value) { return value == top; });
    }
    *y.row(i) = static_cast<Real>(found);
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
