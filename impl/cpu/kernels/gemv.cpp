// Products that use each element of b only once or twice, and so do not pack it. They are bound by
// the caches, which deliver most when asked for a few sequential streams that lie far apart.
#include "cpu/kernels/blocks.h"
#include "cpu/kernels/gemm.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr int kStreams = 4;
// Sums are handed over to c after this many terms, so long ones lose little.
constexpr Index kLongestRun = 4096;

// Stores alpha times the dot products of x with four rows, or adds them.
HWY_INLINE void four_dots(const Real* x, const Real* const (&rows)[kStreams], Index depth,
                          Real alpha, bool adds, Real* out) {
  V sums[kStreams] = {0.0F, 0.0F, 0.0F, 0.0F};
  for_each_vector(depth, [&](auto lanes, Index k) CAPSTAN_INLINE {
    const V factor = lanes.load(x + k);
    CAPSTAN_UNROLL
    for (int n = 0; n < kStreams; ++n) sums[n] = fma(factor, lanes.load(rows[n] + k), sums[n]);
  });
  CAPSTAN_UNROLL
  for (int n = 0; n < kStreams; n += kBlockLanes) {
    const auto old = adds ? hn::LoadU(Block(), out + n) : hn::Zero(Block());
    hn::StoreU(hn::MulAdd(hn::Set(Block(), alpha), sums_of_lanes(sums + n), old), Block(), out + n);
  }
}

// Columns [first, first + 4 * apart) of c, taking four that are `apart` at a time. Those past the
// end repeat the last.
HWY_INLINE void spread_dots(const Product& p, Index first, Index apart) {
  for (Index j = first; j < first + apart; ++j) {
    Index at[kStreams];
    const Real* rows[kStreams];
    CAPSTAN_UNROLL
    for (int n = 0; n < kStreams; ++n) {
      at[n] = lesser(j + n * apart, p.c.cols - 1);
      rows[n] = p.b.at(0, at[n]);
    }
    for (Index i = 0; i < p.c.rows; ++i) {
      Real* const out = p.c.row(i);
      const auto old = [&](int n) { return p.adds ? out[at[n]] : 0.0F; };
      Real four[kStreams] = {old(0), old(1), old(2), old(3)};
      four_dots(p.a.row(i), rows, p.a.cols, p.alpha, true, four);
      CAPSTAN_UNROLL
      for (int n = 0; n < kStreams; ++n) out[at[n]] = four[n];
    }
  }
}

// The first `count` columns of c, four neighbours at a time.
HWY_INLINE void adjacent_dots(const Product& p, Index count) {
  const Index stride = p.b.col_stride;
  for (Index i = 0; i < p.c.rows; ++i) {
    const Real* const x = p.a.row(i);
    Real* const out = p.c.row(i);
    const Real* row = p.b.data;
    for (Index j = 0; j < count; j += kStreams, row += kStreams * stride) {
      four_dots(x, {row, row + stride, row + 2 * stride, row + 3 * stride}, p.a.cols, p.alpha,
                p.adds, out + j);
    }
  }
}

// Calls run(product) for each stretch of the depth.
template <class Run>
HWY_INLINE void in_runs(const Product& p, Run run) {
  for (Index k = 0; k < p.a.cols; k += kLongestRun) {
    const Index depth = lesser(kLongestRun, p.a.cols - k);
    run(Product{p.a.block(0, k, p.a.rows, depth), p.b.block(k, 0, depth, p.b.cols), p.c, p.alpha,
                p.adds || k > 0});
  }
}

// Adds each of b's rows, weighted, to the sums in `totals`.
HWY_INLINE void weigh_rows(const Real* weights, const Matrix b, Real* totals) {
  const Index apart = b.rows / kStreams;
  for (Index k = 0; k < apart; ++k) {
    V weight[kStreams];
    CAPSTAN_UNROLL
    for (int n = 0; n < kStreams; ++n) weight[n] = weights[k + n * apart];
    for_each_vector(b.cols, [&](auto lanes, Index j) CAPSTAN_INLINE {
      V sum = weight[0] * lanes.load(b.row(k) + j);
      CAPSTAN_UNROLL
      for (int n = 1; n < kStreams; ++n)
        sum = fma(weight[n], lanes.load(b.row(k + n * apart) + j), sum);
      AllLanes::store(AllLanes::load(totals + j) + sum, totals + j);
    });
  }
  for (Index k = kStreams * apart; k < b.rows; ++k) {
    for_each_vector(b.cols, [&](auto lanes, Index j) CAPSTAN_INLINE {
      AllLanes::store(fma(weights[k], lanes.load(b.row(k) + j), AllLanes::load(totals + j)),
                      totals + j);
    });
  }
}

// The same with the sums in registers, for rows of kVectors. Only the last may be partial.
template <int kVectors>
HWY_INLINE void weigh_short_rows(const Product& p) {
  const SomeLanes last(p.b.cols - Index{kVectors - 1} * kLanes);
  V sums[kStreams][kVectors];
  CAPSTAN_UNROLL
  for (int n = 0; n < kStreams * kVectors; ++n) sums[n / kVectors][n % kVectors] = 0.0F;
  const auto add_row = [&](Index k, V(&into)[kVectors]) CAPSTAN_INLINE {
    const V weight = p.a.data[k];
    CAPSTAN_UNROLL
    for (int n = 0; n < kVectors; ++n) {
      const Real* const from = p.b.row(k) + n * kLanes;
      into[n] = fma(weight, n + 1 < kVectors ? AllLanes::load(from) : last.load(from), into[n]);
    }
  };
  const Index apart = p.b.rows / kStreams;
  for (Index k = 0; k < apart; ++k) {
    CAPSTAN_UNROLL
    for (int n = 0; n < kStreams; ++n) add_row(k + n * apart, sums[n]);
  }
  for (Index k = kStreams * apart; k < p.b.rows; ++k) add_row(k, sums[0]);
  CAPSTAN_UNROLL
  for (int n = 0; n < kVectors; ++n) {
    const V sum = (sums[0][n] + sums[1][n]) + (sums[2][n] + sums[3][n]);
    finish(n + 1 < kVectors ? SomeLanes(kLanes) : last, sum, p.alpha, p.adds,
           p.c.data + n * kLanes);
  }
}

}  // namespace

HWY_FLATTEN void multiply_by_dots(const Product& product, Real* /*workspace*/) {
  in_runs(product, [](const Product& p) CAPSTAN_INLINE {
    const Index fours = p.c.cols / kStreams;
    // Short rows make one stream by themselves.
    if (p.b.col_stride <= 64) {
      adjacent_dots(p, kStreams * fours);
    } else {
      spread_dots(p, 0, fours);
    }
    if (p.c.cols % kStreams != 0) spread_dots(p, kStreams * fours, 1);
  });
}

HWY_FLATTEN void multiply_row(const Product& product, Real* workspace) {
  constexpr Index kStrip = 4096;  // of sums that stay in the first-level cache
  in_runs(product, [&](const Product& p) CAPSTAN_INLINE {
    for (Index left = 0; left < p.b.cols; left += kStrip) {
      const Index width = lesser(kStrip, p.b.cols - left);
      fill_reals(workspace, pieces(width, kLanes) * kLanes, 0);
      weigh_rows(p.a.data, p.b.block(0, left, p.b.rows, width), workspace);
      for_each_vector(width, [&](auto lanes, Index j) CAPSTAN_INLINE {
        finish(lanes, AllLanes::load(workspace + j), p.alpha, p.adds, p.c.data + left + j);
      });
    }
  });
}

HWY_FLATTEN void multiply_short_row(const Product& product, Real* /*workspace*/) {
  in_runs(product, [](const Product& p) CAPSTAN_INLINE {
    if (p.b.cols <= kLanes) return weigh_short_rows<1>(p);
    if (p.b.cols <= 2 * kLanes) return weigh_short_rows<2>(p);
    weigh_short_rows<3>(p);
  });
}

HWY_FLATTEN void multiply_outer(const Product& product, Real* /*workspace*/) {
  const Product p = product;
  // A short row's loop is over before it has paid for itself, so there the rows go inside.
  const Index band = p.c.cols <= 4 * kLanes ? 32 : 1;
  for (Index top = 0; top < p.c.rows; top += band) {
    const Index bottom = lesser(top + band, p.c.rows);
    for_each_vector(p.c.cols, [&](auto lanes, Index j) CAPSTAN_INLINE {
      const V factor = lanes.load(p.b.data + j);
      for (Index i = top; i < bottom; ++i) {
        finish(lanes, factor * *p.a.row(i), p.alpha, p.adds, p.c.row(i) + j);
      }
    });
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
