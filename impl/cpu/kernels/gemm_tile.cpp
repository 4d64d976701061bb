#include "cpu/kernels/gemm_tile.h"

#include <utility>

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

template <int kRows, int kVectors, Reading kReading>
HWY_NOINLINE void multiply_tile(const Tile& tile) {
  constexpr bool kPacksB = kReading == Reading::kPackingB;
  constexpr bool kListed = kReading == Reading::kListed;
  const SomeLanes last(tile.last_lanes);
  V sums[kRows][kVectors];
  CAPSTAN_UNROLL
  for (int n = 0; n < kRows * kVectors; ++n) {
    sums[n / kVectors][n % kVectors] = kListed ? tile.bias[n / kVectors * tile.bias_stride] : 0;
    if (n % kVectors * kLanes % kLineReals == 0) {
      CAPSTAN_PREFETCH_TO_WRITE(tile.c + n / kVectors * tile.c_stride + n % kVectors * kLanes);
    }
  }
  const Real* a = tile.a;
  const Real* b = tile.b;
  const Real* const first_b = b;
  const int32_t* b_offset = tile.b_offsets;
  const Real* ahead = tile.ahead;
  Real* packed = tile.packed;
  const Index a_row_stride = tile.a_row_stride;
  const Index a_col_stride = tile.a_col_stride;
  const Index b_stride = tile.b_stride;
  const Index ahead_stride = tile.ahead_stride;
  const Index ahead_ends = tile.depth - tile.ahead_steps + 1;
  Index steps = tile.depth;
  do {
    if constexpr (kListed) b = first_b + *b_offset++;
    V row[kVectors];
    CAPSTAN_UNROLL
    for (int n = 0; n < kVectors; ++n) {
      row[n] =
          kPacksB && n + 1 == kVectors ? last.load(b + n * kLanes) : AllLanes::load(b + n * kLanes);
      if constexpr (kPacksB) {
        AllLanes::store(row[n], packed + n * kLanes);
        if (n * kLanes % kLineReals == 0) CAPSTAN_PREFETCH_TO_LEVEL_2(ahead + n * kLanes);
      }
    }
    CAPSTAN_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const V factor = a[i * a_row_stride];
      CAPSTAN_UNROLL
      for (int n = 0; n < kVectors; ++n) sums[i][n] = fma(factor, row[n], sums[i][n]);
    }
    if constexpr (kReading == Reading::kPackingA) {
      const hn::CappedTag<Real, kMostRows> tag;
      CAPSTAN_UNROLL
      for (size_t i = 0; i < kMostRows; i += hn::MaxLanes(tag))
        hn::StoreU(hn::LoadU(tag, a + i), tag, packed + i);
    }
    if constexpr (!kPacksB && !kListed) CAPSTAN_PREFETCH_TO_LEVEL_2(ahead);
    if (steps > ahead_ends) ahead += ahead_stride;
    a += a_col_stride;
    b += b_stride;
    if constexpr (kPacksB) packed += kVectors * kLanes;
    if constexpr (kReading == Reading::kPackingA) packed += kMostRows;
  } while (--steps > 0);
  const V alpha = tile.alpha;
  Real* const c = tile.c;
  const Index c_stride = tile.c_stride;
  const auto store_all = [&](bool adds) CAPSTAN_INLINE {
    CAPSTAN_UNROLL
    for (int i = 0; i < kRows; ++i) {
      CAPSTAN_UNROLL
      for (int n = 0; n + 1 < kVectors; ++n) {
        finish(AllLanes(), sums[i][n], alpha, adds, c + i * c_stride + n * kLanes);
      }
      finish(last, sums[i][kVectors - 1], alpha, adds, c + i * c_stride + (kVectors - 1) * kLanes);
    }
  };
  if (tile.adds) {
    store_all(true);
  } else {
    store_all(false);
  }
}

template <int kEntry>
constexpr TileKernel tile_entry() {
  constexpr int kRows = kEntry % kMostRows + 1;
  constexpr int kVectors = kEntry / kMostRows % kTileVectors + 1;
  constexpr auto kReading = static_cast<Reading>(kEntry / kMostRows / kTileVectors);
  // a is packed by the first of several panels, which is never a narrow one.
  if constexpr (kRows <= rows_for(kVectors) &&
                (kReading != Reading::kPackingA || 2 * kVectors > kTileVectors)) {
    return multiply_tile<kRows, kVectors, kReading>;
  }
  return nullptr;
}

template <int... kEntry>
HWY_INLINE TileKernel tile_from(std::integer_sequence<int, kEntry...> /*all*/, Index entry) {
  static constexpr TileKernel kKernels[] = {tile_entry<kEntry>()...};
  return kKernels[entry];
}

}  // namespace

TileKernel tile_kernel(Index rows, Index vectors, Reading reading) {
  return tile_from(std::make_integer_sequence<int, 4 * kMostRows * kTileVectors>(),
                   (static_cast<int>(reading) * kTileVectors + vectors - 1) * kMostRows + rows - 1);
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
