// Products that use each element of b only once or twice, and so do not pack it.
#include "cpu/kernels/gemm.h"
#include "cpu/kernels/quads.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr int kDots = 8;  // enough independent sums to hide the latency of a multiply-add
// Sums are handed over to c after this many terms a lane, so long ones lose little.
constexpr Index kLongestRun = 1024;

// The dot products of x with `count` rows, each `stride` after the last.
template <bool kFull>
HWY_INLINE void dots(const float* x, const float* rows, Index stride, Index depth, Index count,
                     float alpha, bool adds, float* out) {
  V sums[kDots];
  const float* row[kDots];
  CAPSTAN_UNROLL
  for (int n = 0; n < kDots; ++n) {
    sums[n] = 0.0F;
    row[n] = rows + (kFull ? n : lesser(n, count - 1)) * stride;
  }
  for_each_vector(depth, [&](auto lanes, Index k) CAPSTAN_INLINE {
    const V factor = lanes.load(x + k);
    CAPSTAN_UNROLL
    for (int n = 0; n < kDots; ++n) sums[n] = fma(factor, lanes.load(row[n] + k), sums[n]);
  });
  const Quad quad;
  float spare[kDots] = {};
  float* const target = kFull ? out : spare;
  for (Index n = 0; !kFull && adds && n < count; ++n) spare[n] = out[n];
  CAPSTAN_UNROLL
  for (int n = 0; n < kDots; n += 4) {
    const auto four = sums_of_four(sums[n], sums[n + 1], sums[n + 2], sums[n + 3]);
    const auto old = adds ? hn::LoadU(quad, target + n) : hn::Zero(quad);
    hn::StoreU(hn::MulAdd(hn::Set(quad, alpha), four, old), quad, target + n);
  }
  for (Index n = 0; !kFull && n < count; ++n) out[n] = spare[n];
}

// kVectors of c, with kWays rows of b in flight. Only the last vector may be partial.
template <int kVectors, int kWays>
HWY_NOINLINE void weigh_rows(const float* weights, const Matrix& b, float alpha, bool adds,
                             float* out) {
  const SomeLanes last(b.cols - Index{kVectors - 1} * kLanes);
  V sums[kWays][kVectors];
  CAPSTAN_UNROLL
  for (int n = 0; n < kWays * kVectors; ++n) sums[n / kVectors][n % kVectors] = 0.0F;
  const auto add_row = [&](Index k, V(&into)[kVectors]) CAPSTAN_INLINE {
    const V weight = weights[k];
    const float* const row = b.row(k);
    CAPSTAN_UNROLL
    for (int n = 0; n < kVectors; ++n) {
      const float* const from = row + n * kLanes;
      into[n] = fma(weight, n + 1 < kVectors ? AllLanes::load(from) : last.load(from), into[n]);
    }
  };
  Index k = 0;
  for (; k + kWays <= b.rows; k += kWays) {
    CAPSTAN_UNROLL
    for (int way = 0; way < kWays; ++way) add_row(k + way, sums[way]);
  }
  for (; k < b.rows; ++k) add_row(k, sums[0]);
  CAPSTAN_UNROLL
  for (int n = 0; n < kVectors; ++n) {
    CAPSTAN_UNROLL
    for (int way = 1; way < kWays; ++way) sums[0][n] = sums[0][n] + sums[way][n];
    if (n + 1 < kVectors) {
      finish(AllLanes(), sums[0][n], alpha, adds, out + n * kLanes);
    } else {
      finish(last, sums[0][n], alpha, adds, out + n * kLanes);
    }
  }
}

using RowKernel = void (*)(const float*, const Matrix&, float, bool, float*);

// `kernels` has one entry for each width in vectors.
template <size_t kWidest>
HWY_INLINE void sweep(const Product& p, Index run, const RowKernel (&kernels)[kWidest]) {
  constexpr Index kStrip = kWidest * kLanes;
  for (Index k = 0; k < p.b.rows; k += run) {
    for (Index j = 0; j < p.b.cols; j += kStrip) {
      const Matrix block = p.b.block(k, j, lesser(run, p.b.rows - k), lesser(kStrip, p.b.cols - j));
      kernels[pieces(block.cols, kLanes) - 1](p.a.data + k, block, p.alpha, p.adds || k > 0,
                                              p.c.data + j);
    }
  }
}

}  // namespace

HWY_FLATTEN void multiply_by_dots(const Product& product, float* /*workspace*/) {
  const Product p = product;
  constexpr Index kRun = kLongestRun * 4;
  for (Index k = 0; k < p.a.cols; k += kRun) {
    const Index depth = lesser(kRun, p.a.cols - k);
    const bool adds = p.adds || k > 0;
    for (Index j = 0; j < p.c.cols; j += kDots) {
      const Index count = lesser(kDots, p.c.cols - j);
      const float* const columns = p.b.at(k, j);
      for (Index i = 0; i < p.c.rows; ++i) {
        const float* const x = p.a.row(i) + k;
        float* const out = p.c.row(i) + j;
        if (count == kDots) {
          dots<true>(x, columns, p.b.col_stride, depth, count, p.alpha, adds, out);
        } else {
          dots<false>(x, columns, p.b.col_stride, depth, count, p.alpha, adds, out);
        }
      }
    }
  }
}

void multiply_row(const Product& product, float* /*workspace*/) {
  // Long rows are taken a few at a time, so that each is a stream that the CPU prefetches.
  const Index run = product.b.row_stride > 256 ? 16 : kLongestRun;
  sweep(product, run, {weigh_rows<1, 2>, weigh_rows<2, 2>, weigh_rows<3, 2>, weigh_rows<4, 2>});
}

void multiply_row_narrow(const Product& product, float* /*workspace*/) {
  sweep(product, kLongestRun, {weigh_rows<1, 4>, weigh_rows<2, 4>});
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
