// A 3x3 convolution of pixels by Winograd's F(4x4, 3x3), with the points 0, 1, -1, 2, -2 and
// infinity: 36 multiplications for a square of 16 outputs, rather than 144.
#include "cpu/kernels/epilogue.h"
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr Index kSide = kWinogradSide;
constexpr Index kReach = kSide + 2;
constexpr Index kPoints = kReach * kReach;

HWY_INLINE void transform_inputs(const V* d, V* to, Index to_step) {
  const V even = fma(d[2], -4, d[4]);
  const V odd = fma(d[1], -4, d[3]);
  const V far_even = d[4] - d[2];
  const V far_odd = d[3] - d[1];
  to[0] = fma(d[0], 4, fma(d[2], -5, d[4]));
  to[to_step] = even + odd;
  to[2 * to_step] = even - odd;
  to[3 * to_step] = fma(far_odd, 2, far_even);
  to[4 * to_step] = fma(far_odd, -2, far_even);
  to[5 * to_step] = fma(d[1], 4, fma(d[3], -5, d[5]));
}

HWY_INLINE void transform_sums(const V* m, V* to, Index to_step) {
  const V even = m[1] + m[2];
  const V odd = m[1] - m[2];
  const V far_even = m[3] + m[4];
  const V far_odd = m[3] - m[4];
  to[0] = m[0] + even + far_even;
  to[to_step] = fma(far_odd, 2, odd);
  to[2 * to_step] = fma(far_even, 4, even);
  to[3 * to_step] = fma(far_odd, 8, odd) + m[5];
}

// A matrix for each point, with a row for each square. An odd number of cache lines parts them.
struct PerPoint {
  PerPoint(Real* memory, Index rows, Index row_length)
      : data(memory), cols(row_length), step((pieces(rows * cols, kLineReals) | 1) * kLineReals) {}

  HWY_INLINE Real* at(Index point, Index square) const {
    return data + point * step + square * cols;
  }

  Real* data;
  Index cols;
  Index step;
};

class Winograd {
 public:
  explicit Winograd(const Part& part)
      : part_(part),
        window_(*part.call.window),
        x_(part.whole(0)),
        epilogue_(part),
        across_(pieces(window_.out_width, kSide)),
        down_(pieces(window_.out_height, kSide)) {}

  void run() const {
    const Index first = squares_before(part_.first_row());
    const EvenPieces blocks(squares_before(part_.first_row() + epilogue_.y().rows) - first,
                            most_squares());
    for (Index block = 0; block < blocks.count(); ++block)
      run_block(first + blocks.start(block), blocks.size(block));
  }

 private:
  struct Square {
    Index image;
    Index top;
    Index left;
  };

  // A part starts at an image, or at a row of squares.
  Index squares_before(Index position) const {
    const Index row = position / window_.out_width;
    return (row / window_.out_height * down_ + row % window_.out_height / kSide) * across_;
  }

  Square square_at(Index index) const {
    return {index / across_ / down_, index / across_ % down_ * kSide, index % across_ * kSide};
  }

  // Every block reads all the weights. Where they are many, that counts for more than a block's
  // staying in the second-level cache.
  Index most_squares() const {
    const Index wanted = x_.cols <= 128 ? 3 * kTileRows : 11 * kTileRows;
    const Index room = kWinogradWorkspaceBytes / sizeof(Real) / kPoints - 4 * kLineReals;
    return lesser(wanted, room / (x_.cols + kLanes + kTileCols));
  }

  void run_block(Index first, Index count) const {
    const PerPoint inputs(part_.workspace(), count, pieces(x_.cols, kLanes) * kLanes);
    const PerPoint sums(inputs.at(kPoints, 0), count, kTileCols);
    for (Index square = 0; square < count; ++square)
      read_square(square_at(first + square), inputs, square);
    for (Index left = 0; left < epilogue_.y().cols; left += kTileCols) {
      const Index cols = lesser(kTileCols, epilogue_.y().cols - left);
      multiply(inputs, part_.whole(1).row((part_.first_col() + left) / kTileCols), sums, count,
               pieces(cols, kLanes));
      for (Index square = 0; square < count; ++square)
        write_square(square_at(first + square), sums, square, left, cols);
    }
  }

  HWY_FLATTEN void read_square(const Square& square, const PerPoint inputs, Index place) const {
    const Index top = square.top - window_.top;
    const Index left = square.left - window_.left;
    const Index origin = (square.image * window_.height + top) * window_.width + left;
    const Index channels = x_.cols;
    const Index width = window_.width;
    const Real* const x = x_.data;
    const auto transform = [&](auto is_inside) CAPSTAN_INLINE {
      for_each_vector(channels, [&](auto lanes, Index channel) CAPSTAN_INLINE {
        V turned[kPoints];
        for (Index u = 0; u < kReach; ++u) {
          V line[kReach];
          CAPSTAN_UNROLL
          for (Index v = 0; v < kReach; ++v)
            line[v] = is_inside(u, v)
                          ? lanes.load(x + (origin + u * width + v) * channels + channel)
                          : V(0);
          transform_inputs(line, turned + u, kReach);
        }
        for (Index v = 0; v < kReach; ++v) {
          V line[kReach];
          transform_inputs(turned + v * kReach, line, 1);
          CAPSTAN_UNROLL
          for (Index u = 0; u < kReach; ++u)
            AllLanes::store(line[u], inputs.at(u * kReach + v, place) + channel);
        }
      });
    };
    const Index height = window_.height;
    if (top >= 0 && left >= 0 && top + kReach <= height && left + kReach <= width)
      return transform([](Index /*u*/, Index /*v*/) { return true; });
    transform([=](Index u, Index v) {
      return top + u >= 0 && top + u < height && left + v >= 0 && left + v < width;
    });
  }

  void multiply(const PerPoint& inputs, const Real* panel, const PerPoint& sums, Index squares,
                Index vectors) const {
    const EvenPieces bands(squares, kTileRows);
    Tile tile{.a_row_stride = inputs.cols,
              .a_col_stride = 1,
              .b_stride = kTileCols,
              .c_stride = kTileCols,
              .depth = x_.cols,
              .last_lanes = kLanes,
              .alpha = 1};
    for (Index point = 0; point < kPoints; ++point) {
      tile.b = panel + point * tile.depth * kTileCols;
      for (Index band = 0; band < bands.count(); ++band) {
        tile.a = inputs.at(point, bands.start(band));
        tile.c = sums.at(point, bands.start(band));
        fetch_panel(tile.b + tile.depth * kTileCols, band, tile);
        tile_kernel(bands.size(band), vectors, Reading::kPacked)(tile);
      }
    }
  }

  HWY_FLATTEN void write_square(const Square& square, const PerPoint sums, Index place, Index left,
                                Index cols) const {
    const Epilogue epilogue = epilogue_;
    const Index width = window_.out_width;
    const Index rows = lesser(kSide, window_.out_height - square.top);
    const Index pixels = lesser(kSide, width - square.left);
    const Index origin =
        (square.image * window_.out_height + square.top) * width + square.left - part_.first_row();
    for_each_vector(cols, [&](auto lanes, Index j) CAPSTAN_INLINE {
      V turned[kSide * kReach];
      for (Index v = 0; v < kReach; ++v) {
        V line[kReach];
        CAPSTAN_UNROLL
        for (Index u = 0; u < kReach; ++u)
          line[u] = AllLanes::load(sums.at(u * kReach + v, place) + j);
        transform_sums(line, turned + v, kReach);
      }
      for (Index u = 0; u < rows; ++u) {
        V line[kSide];
        transform_sums(turned + u * kReach, line, 1);
        CAPSTAN_UNROLL
        for (Index v = 0; v < kSide; ++v) {
          if (v < pixels) epilogue.store(lanes, line[v], origin + u * width + v, left + j);
        }
      }
    });
  }

  const Part& part_;
  const Window window_;
  const Matrix x_;
  const Epilogue epilogue_;
  Index across_;
  Index down_;
};

}  // namespace

void winograd(const Part& part) {
  if constexpr (!kIsDouble) Winograd(part).run();
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
