// The innermost loop of a product: one tile of c, held in registers.
#pragma once

#include "cpu/kernels/gemm.h"

namespace capstan::cpu::CAPSTAN_TARGET {

constexpr int kMostRows = 8;  // of a narrow tile, which has registers to spare

constexpr int rows_for(Index vectors) {
  return vectors * kMostRows <= kTileRows * kTileVectors ? kMostRows : kTileRows;
}

struct Tile {
  const Real* a;
  Index a_row_stride;
  Index a_col_stride;
  const Real* b;
  Index b_stride;
  Real* packed;
  Real* c;
  Index c_stride;
  Index depth;
  Index last_lanes;
  // Each step prefetches from here, and moves on by the stride. A kernel that packs stops after
  // `ahead_steps`: prefetching past the end of a buffer can cost a walk of the page tables.
  const Real* ahead;
  Index ahead_stride;
  Index ahead_steps;
  Real alpha;
  bool adds;
};

using TileKernel = void (*)(const Tile&);

// With `packs` the kernel reads b in place, and leaves a packed copy for the tiles below it.
TileKernel tile_kernel(Index rows, Index vectors, bool packs);

}  // namespace capstan::cpu::CAPSTAN_TARGET
