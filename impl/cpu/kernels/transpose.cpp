#include "cpu/kernels/transpose.h"

#include "cpu/kernels/blocks.h"
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// One vector's width of columns. Lanes past the last column repeat it.
template <class Lanes>
HWY_INLINE void copy_strip(const Matrix from, const Matrix to, Lanes lanes) {
  constexpr int kBlocks = kLanes / kBlockLanes;
  const Real* sources[kBlockLanes][kBlocks];
  CAPSTAN_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    sources[lane % kBlockLanes][lane / kBlockLanes] = from.at(0, lesser(lane, from.cols - 1));
  }
  const auto copy_rows = [&](Index i) CAPSTAN_INLINE {
    hn::Vec<Reals> v[kBlockLanes];
    CAPSTAN_UNROLL
    for (int n = 0; n < kBlockLanes; ++n) v[n] = load_blocks(Reals(), sources[n], i);
    transpose_blocks(Reals(), v);
    CAPSTAN_UNROLL
    for (int n = 0; n < kBlockLanes; ++n) lanes.store(v[n], to.row(i + n));
  };
  if (from.rows >= kBlockLanes) {
    for (Index i = 0; i < from.rows; i += kBlockLanes)
      copy_rows(lesser(i, from.rows - kBlockLanes));
    return;
  }
  for (Index i = 0; i < from.rows; ++i) {
    Real row[kLanes];
    for (int lane = 0; lane < kLanes; ++lane)
      row[lane] = sources[lane % kBlockLanes][lane / kBlockLanes][i];
    lanes.store(AllLanes::load(row), to.row(i));
  }
}

}  // namespace

HWY_FLATTEN void copy_transposed(const Matrix& from, const Matrix& to, bool padded) {
  for (Index j = 0; j < from.cols; j += kLanes) {
    const Index width = lesser(kLanes, from.cols - j);
    const Matrix source = from.block(0, j, from.rows, width);
    const Matrix target = to.block(0, j, from.rows, width);
    if (width == kLanes || padded) {
      copy_strip(source, target, AllLanes());
    } else {
      copy_strip(source, target, SomeLanes(width));
    }
  }
}

void transpose(const Part& part) {
  constexpr Index kBlock = 64;  // both sides of a block stay in the first-level cache
  const Matrix x = part[0];
  const Matrix y = part[1];
  for (Index i = 0; i < y.rows; i += kBlock) {
    for (Index j = 0; j < y.cols; j += kBlock) {
      const Index rows = lesser(kBlock, y.rows - i);
      const Index cols = lesser(kBlock, y.cols - j);
      copy_transposed(x.block(i, j, rows, cols), y.block(i, j, rows, cols), false);
    }
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
