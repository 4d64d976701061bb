// The innermost loop of a product: one tile of c, held in registers.
#pragma once

#include "cpu/kernels/gemm.h"

namespace capstan::cpu::CAPSTAN_TARGET {

constexpr int kMostRows = 8;  // of a narrow tile, which has registers to spare

// CPUs with AVX-512 have a megabyte of second-level cache, and others may have half of that. It
// must hold a block of b's panels and the next.
constexpr Index kDeepest = (kIsAvx512 ? 1536 : 1024) / sizeof(Real);
constexpr Index kPanelBlockReals = kDeepest * (kIsAvx512 ? 256 : 192);

constexpr int rows_for(Index vectors) {
  return vectors * kMostRows <= kTileRows * kTileVectors ? kMostRows : kTileRows;
}

// Cuts a length into nearly equal pieces of at most `most`, so that none is wastefully short.
class EvenPieces {
 public:
  EvenPieces(Index length, Index most)
      : count_(static_cast<int32_t>(pieces(length, most))),
        size_(static_cast<int32_t>(length) / count_),
        longer_(static_cast<int32_t>(length) % count_) {}

  Index count() const { return count_; }
  Index start(Index piece) const { return piece * size_ + lesser(piece, longer_); }
  Index size(Index piece) const { return size_ + (piece < longer_ ? 1 : 0); }

 private:
  int32_t count_;
  int32_t size_;
  int32_t longer_;
};

// How a tile's kernel comes by its factors. One that packs reads a factor in place, and leaves a
// packed copy for the other tiles that need it.
enum class Reading : uint8_t {
  kPacked,  // b is
  kPackingB,
  kPackingA,  // whose rows are interleaved, and which runs on for kMostRows
  kListed,    // b is read in place, from `b_offsets`, and in whole vectors
};

struct Tile {
  const Real* a;
  Index a_row_stride;
  Index a_col_stride;
  const Real* b;
  Index b_stride;
  const int32_t* b_offsets;
  Real* packed;
  Real* c;
  Index c_stride;
  Index depth;
  Index last_lanes;
  // Each of the first `ahead_steps` prefetches from here, and moves on by the stride. Past the end
  // of a block lie another thread's lines, or pages that cost a walk of the tables.
  const Real* ahead;
  Index ahead_stride;
  Index ahead_steps;
  const Real* bias;  // if listed, what the sums of each row start from
  Index bias_stride;
  Real alpha;
  bool adds;
};

using TileKernel = void (*)(const Tile&);

TileKernel tile_kernel(Index rows, Index vectors, Reading reading);

}  // namespace capstan::cpu::CAPSTAN_TARGET
