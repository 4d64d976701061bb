// The general product. A block of b is packed into panels that stay in the second-level cache;
// a band of a's rows then stays in the first while it meets each panel in turn.
#include "cpu/kernels/gemm_tile.h"
#include "cpu/kernels/transpose.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr Index kBandReals = kDeepest * kMostRows;
// A panel this deep stays in the first-level cache.
constexpr Index kShallow = (32 << 10) / sizeof(Real) / kTileCols;
constexpr Index kCachedReals = 7 * kPanelBlockReals / 4;
constexpr Index kRowsAhead = 24;  // of b as it is packed: the CPU does not foresee long strides
constexpr Index kTurnedReals = (256 << 10) / sizeof(Real);

static_assert(kTurnedReals + kBandReals + kPanelBlockReals <= kProductWorkspace);
static_assert(4 * kDeepest * kTileCols <= kPanelBlockReals);

// Whether a band of it would fall into a few sets of the cache.
bool is_spread_out(const Matrix& a, Index depth) { return a.col_stride >= 128 && depth > 64; }

struct Blocking {
  Index deepest;
  bool streams_a = false;  // it is the large factor, and is read only once
};

// Has the tile fetch a band of a, which the CPU would otherwise start on only once it is needed.
void fetch_band(const Matrix& band, Tile& tile) {
  const Index stride = band.rows * band.row_stride / tile.depth;
  if (stride > 2 * kLineReals) return;
  tile.ahead = band.data;
  tile.ahead_stride = stride;
  tile.ahead_steps = tile.depth;
}

// Hands each tile a column of cache lines of an upcoming block, to fetch as it works.
class Lookahead {
 public:
  explicit Lookahead(const Matrix& block)
      : block_(block.col_stride == 1 ? block : block.transposed()) {}

  void assign(Tile& tile) {
    if (row_ >= block_.rows) return;
    tile.ahead = block_.at(row_, col_);
    tile.ahead_stride = block_.row_stride;
    tile.ahead_steps = block_.rows - row_;
    col_ += kLineReals;
    if (col_ >= block_.cols) {
      col_ = 0;
      row_ += tile.depth;
    }
  }

 private:
  Matrix block_;
  Index row_ = 0;
  Index col_ = 0;
};

void multiply_block(const Product& p, bool streams_a, Lookahead next_block, Real* workspace) {
  Real* const packed_a = workspace;
  Real* const packed_b = workspace + kBandReals;
  const Index depth = p.a.cols;
  const EvenPieces panels(pieces(p.b.cols, kLanes), kTileVectors);
  const EvenPieces bands(p.c.rows, rows_for(panels.size(0)));
  Tile tile{};
  tile.a_row_stride = p.a.row_stride;
  tile.c_stride = p.c.row_stride;
  tile.depth = depth;
  tile.alpha = p.alpha;
  tile.adds = p.adds;
  for (Index band = 0; band < bands.count(); ++band) {
    const Index top = bands.start(band);
    const bool packs_a =
        is_spread_out(p.a, depth) && panels.count() > 1 && band > 0 && top + kMostRows <= p.a.rows;
    tile.a = p.a.row(top);
    tile.a_col_stride = p.a.col_stride;
    for (Index panel = 0; panel < panels.count(); ++panel) {
      const Index vectors = panels.size(panel);
      const Index first = panels.start(panel) * kLanes;
      const Index width = lesser(vectors * kLanes, p.b.cols - first);
      tile.ahead = tile.b = tile.packed = packed_b + first * depth;
      tile.b_stride = vectors * kLanes;
      tile.ahead_stride = 0;
      const bool packs_b = band == 0 && p.b.col_stride == 1;
      if (packs_b) {
        tile.b = p.b.at(0, first);
        tile.b_stride = tile.ahead_stride = p.b.row_stride;
        const Index lead = lesser(kRowsAhead, depth - 1);
        tile.ahead = p.b.at(lead, first);
        tile.ahead_steps = depth - lead;
      } else if (band == 0) {
        copy_transposed(p.b.block(0, first, depth, width),
                        {tile.packed, depth, width, tile.b_stride, 1}, true);
      }
      if (!packs_b && streams_a && panel == 0 && band + 1 < bands.count()) {
        fetch_band(p.a.block(bands.start(band + 1), 0, bands.size(band + 1), depth), tile);
      } else if (!packs_b) {
        next_block.assign(tile);
      }
      tile.c = p.c.row(top) + first;
      tile.last_lanes = width - (vectors - 1) * kLanes;
      if (packs_a && panel == 0) {
        tile.packed = packed_a;
        tile_kernel(bands.size(band), vectors, Reading::kPackingA)(tile);
        tile.a = packed_a;
        tile.a_col_stride = kMostRows;
      } else {
        tile_kernel(bands.size(band), vectors,
                    packs_b ? Reading::kPackingB : Reading::kPacked)(tile);
      }
    }
  }
}

void multiply_in_layers(const Product& p, Blocking blocking, Real* workspace) {
  const EvenPieces layers(p.a.cols, blocking.deepest);
  const Index depth = layers.size(0);
  // If all of it fits the second-level cache, each panel is a block, and stays in the first.
  const bool by_panels = p.a.cols <= kShallow && !is_spread_out(p.a, depth) &&
                         (p.a.rows + depth) * p.b.cols + p.a.rows * depth <= kCachedReals;
  const Index unit = by_panels ? kLanes : kTileCols;
  const EvenPieces strips(pieces(p.b.cols, unit),
                          by_panels ? kTileVectors : kPanelBlockReals / kTileCols / depth);
  const auto block_of_b = [&](Index strip, Index layer) {
    if (strip == strips.count()) return Matrix{};
    const Index first = strips.start(strip) * unit;
    return p.b.block(layers.start(layer), first, layers.size(layer),
                     lesser(strips.size(strip) * unit, p.b.cols - first));
  };
  for (Index strip = 0; strip < strips.count(); ++strip) {
    for (Index layer = 0; layer < layers.count(); ++layer) {
      const Matrix b = block_of_b(strip, layer);
      const Matrix next =
          layer + 1 < layers.count() ? block_of_b(strip, layer + 1) : block_of_b(strip + 1, 0);
      multiply_block({p.a.block(0, layers.start(layer), p.a.rows, b.rows), b,
                      p.c.block(0, strips.start(strip) * unit, p.c.rows, b.cols), p.alpha,
                      p.adds || layer > 0},
                     blocking.streams_a, Lookahead(next), workspace);
    }
  }
}

}  // namespace

void multiply_tiled(const Product& product, Real* workspace) {
  multiply_in_layers(product, {kDeepest}, workspace);
}

void multiply_turned(const Product& product, Real* workspace) {
  const Product& p = product;
  const Index stride = pieces(p.c.rows, kLanes) * kLanes;
  const EvenPieces strips(p.c.cols, kTurnedReals / stride);
  for (Index strip = 0; strip < strips.count(); ++strip) {
    const Matrix b = p.b.block(0, strips.start(strip), p.b.rows, strips.size(strip));
    const Matrix c = p.c.block(0, strips.start(strip), p.c.rows, b.cols);
    const Matrix turned{workspace, c.cols, c.rows, stride, 1};
    if (p.adds) copy_transposed(c.transposed(), turned, true);
    multiply_in_layers({b.transposed(), p.a.transposed(), turned, p.alpha, p.adds},
                       {4 * kDeepest, true}, workspace + turned.rows * stride);
    copy_transposed(turned.transposed(), c, false);
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
