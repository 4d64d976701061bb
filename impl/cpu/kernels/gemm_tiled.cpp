// The general product. A block of b is packed into panels that stay in the second-level cache;
// a few rows of a then stay in the first while they meet each panel in turn.
#include <utility>

#include "cpu/kernels/gemm.h"
#include "cpu/kernels/transpose.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr Index kDeepest = 256;
constexpr Index kBlockFloats = 64 << 10;
constexpr int kMostRows = 8;  // of a narrow tile, which has registers to spare

constexpr int rows_for(Index vectors) {
  return vectors * kMostRows <= kTileRows * kTileVectors ? kMostRows : kTileRows;
}

struct Tile {
  const float* a;
  Index a_row_stride;
  Index a_col_stride;
  const float* b;
  Index b_stride;
  float* packed;
  float* c;
  Index c_stride;
  Index depth;
  Index last_lanes;
  const float* ahead;  // each step prefetches from here, and moves on by the stride
  Index ahead_stride;
  float alpha;
  bool adds;
};

// With kPacks it reads b in place, and leaves a packed copy for the tiles below it.
template <int kRows, int kVectors, bool kPacks>
HWY_NOINLINE void multiply_tile(const Tile& tile) {
  const SomeLanes last(tile.last_lanes);
  V sums[kRows][kVectors];
  CAPSTAN_UNROLL
  for (int n = 0; n < kRows * kVectors; ++n) {
    sums[n / kVectors][n % kVectors] = 0.0F;
    if (n % kVectors * kLanes % 16 == 0) {
      __builtin_prefetch(tile.c + n / kVectors * tile.c_stride + n % kVectors * kLanes, 1);
    }
  }
  const float* a = tile.a;
  const float* b = tile.b;
  const float* ahead = tile.ahead;
  float* packed = tile.packed;
  const Index a_row_stride = tile.a_row_stride;
  const Index a_col_stride = tile.a_col_stride;
  const Index b_stride = tile.b_stride;
  const Index ahead_stride = tile.ahead_stride;
  Index steps = tile.depth;
  do {
    V row[kVectors];
    CAPSTAN_UNROLL
    for (int n = 0; n < kVectors; ++n) {
      row[n] =
          kPacks && n + 1 == kVectors ? last.load(b + n * kLanes) : AllLanes::load(b + n * kLanes);
      if constexpr (kPacks) AllLanes::store(row[n], packed + n * kLanes);
    }
    CAPSTAN_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const V factor = a[i * a_row_stride];
      CAPSTAN_UNROLL
      for (int n = 0; n < kVectors; ++n) sums[i][n] = fma(factor, row[n], sums[i][n]);
    }
    if constexpr (!kPacks) __builtin_prefetch(ahead, 0, 2);
    ahead += ahead_stride;
    a += a_col_stride;
    b += b_stride;
    packed += kVectors * kLanes;
  } while (--steps > 0);
  const V alpha = tile.alpha;
  float* const c = tile.c;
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

using TileKernel = void (*)(const Tile&);

template <int kEntry>
constexpr TileKernel tile_entry() {
  constexpr int kRows = kEntry % kMostRows + 1;
  constexpr int kVectors = kEntry / kMostRows % kTileVectors + 1;
  if constexpr (kRows <= rows_for(kVectors)) {
    return multiply_tile<kRows, kVectors, (kEntry >= kMostRows * kTileVectors)>;
  }
  return nullptr;
}

template <int... kEntry>
HWY_INLINE TileKernel tile_from(std::integer_sequence<int, kEntry...> /*all*/, Index entry) {
  static constexpr TileKernel kKernels[] = {tile_entry<kEntry>()...};
  return kKernels[entry];
}

HWY_INLINE TileKernel tile_kernel(Index rows, Index vectors, bool packs) {
  return tile_from(std::make_integer_sequence<int, 2 * kMostRows * kTileVectors>(),
                   ((packs ? kTileVectors : 0) + vectors - 1) * kMostRows + rows - 1);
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

// A few rows of a whose elements lie a long way apart, gathered for a step to read together.
void pack_rows(const Matrix& a, float* packed) {
  const hn::CappedTag<float, kMostRows> tag;
  if (a.rows < 4) {
    for (Index k = 0; k < a.cols; ++k) {
      for (Index i = 0; i < a.rows; ++i) packed[k * kMostRows + i] = *a.at(i, k);
    }
    return;
  }
  const hn::FixedTag<float, 4> quad;
  (void)tag;
  for (Index k = 0; k < a.cols; ++k) {
    const float* const from = a.at(0, k);
    __builtin_prefetch(from + 24, 0, 2);
    hn::StoreU(hn::LoadU(quad, from), quad, packed + k * kMostRows);
    hn::StoreU(hn::LoadU(quad, from + a.rows - 4), quad, packed + k * kMostRows + a.rows - 4);
  }
}

// `next` is the block of b that comes after this one, to be fetched meanwhile.
void multiply_block(const Product& p, const Matrix& next, float* workspace) {
  float* const packed_a = workspace;
  float* const packed_b = workspace + 2 * kDeepest * kMostRows;
  const Index depth = p.a.cols;
  const EvenPieces panels(pieces(p.b.cols, kLanes), kTileVectors);
  const EvenPieces bands(p.c.rows, rows_for(panels.size(0)));
  const bool b_is_upright = p.b.col_stride == 1;
  const bool packs_a = p.a.col_stride >= 64 && panels.count() > 1 && depth > 16;
  const Matrix upcoming = next.col_stride == 1 ? next : next.transposed();
  Index fetched_rows = 0;
  Index fetched_cols = 0;
  Tile tile{};
  tile.depth = depth;
  tile.alpha = p.alpha;
  tile.adds = p.adds;
  tile.c_stride = p.c.row_stride;
  for (Index band = 0; band < bands.count(); ++band) {
    Matrix a = p.a.block(bands.start(band), 0, bands.size(band), depth);
    if (packs_a) {
      pack_rows(a, packed_a);
      a = {packed_a, a.rows, depth, 1, kMostRows};
    }
    tile.a = a.data;
    tile.a_row_stride = a.row_stride;
    tile.a_col_stride = a.col_stride;
    for (Index panel = 0; panel < panels.count(); ++panel) {
      const Index vectors = panels.size(panel);
      const Index first = panels.start(panel) * kLanes;
      const Index width = lesser(vectors * kLanes, p.b.cols - first);
      tile.b = tile.packed = packed_b + first * depth;
      tile.b_stride = vectors * kLanes;
      const bool packs = band == 0 && b_is_upright;
      if (packs) {
        tile.b = p.b.at(0, first);
        tile.b_stride = p.b.row_stride;
      } else if (band == 0) {
        copy_transposed(p.b.block(0, first, depth, width),
                        {tile.packed, depth, width, tile.b_stride, 1}, true);
      }
      tile.ahead = tile.b;
      tile.ahead_stride = 0;
      if (!packs && fetched_rows < upcoming.rows) {
        tile.ahead = upcoming.at(fetched_rows, fetched_cols);
        tile.ahead_stride = upcoming.row_stride;
        fetched_cols += 16;
        if (fetched_cols >= upcoming.cols) {
          fetched_cols = 0;
          fetched_rows += depth;
        }
      }
      tile.c = p.c.row(bands.start(band)) + first;
      tile.last_lanes = width - (vectors - 1) * kLanes;
      tile_kernel(a.rows, vectors, packs)(tile);
    }
  }
}

}  // namespace

void multiply_tiled(const Product& product, float* workspace) {
  const Product& p = product;
  const EvenPieces layers(p.a.cols, kDeepest);
  const EvenPieces strips(pieces(p.b.cols, kTileCols),
                          greater(1, kBlockFloats / kTileCols / layers.size(0)));
  const auto block_of_b = [&](Index number) {
    const Index strip = number / layers.count();
    const Index layer = number % layers.count();
    const Index first = strips.start(strip) * kTileCols;
    return p.b.block(layers.start(layer), first, layers.size(layer),
                     lesser(strips.size(strip) * kTileCols, p.b.cols - first));
  };
  Index number = 0;
  for (Index strip = 0; strip < strips.count(); ++strip) {
    for (Index layer = 0; layer < layers.count(); ++layer) {
      const Matrix b = block_of_b(number++);
      const bool more = number < strips.count() * layers.count();
      multiply_block({p.a.block(0, layers.start(layer), p.a.rows, b.rows), b,
                      p.c.block(0, strips.start(strip) * kTileCols, p.c.rows, b.cols), p.alpha,
                      p.adds || layer > 0},
                     more ? block_of_b(number) : Matrix{}, workspace);
    }
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
