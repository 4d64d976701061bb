// A product with weights that are already in panels. With a window it is a convolution of pixels,
// each band of which is unfolded just before its tiles read it.
#include "cpu/kernels/epilogue.h"
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/windows.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr Index kBandStride = kDeepest + kLineReals;

// May write on to the end of the last vector.
HWY_INLINE void copy_run(const Real* from, Real* to, Index count) {
  for_each_vector(count,
                  [&](auto lanes, Index at) { AllLanes::store(lanes.load(from + at), to + at); });
}

// Unfolds one layer of depth for one output position after another.
class Unfolder {
 public:
  Unfolder(const Window& window, const Matrix& x, Index position, Index first, Index depth)
      : window_(window),
        x_(x),
        depth_(depth),
        first_channel_(first % x.cols),
        first_u_(first / x.cols / window.kernel_width),
        first_v_(first / x.cols % window.kernel_width),
        image_(position / window.out_width / window.out_height),
        i_(position / window.out_width % window.out_height),
        j_(position % window.out_width) {}

  HWY_INLINE void unfold_next(Real* to) {
    const Index top = i_ * window_.stride_height - window_.top;
    const Index left = j_ * window_.stride_width - window_.left;
    // The taps of a row of the window are then one run of memory.
    const bool is_joined =
        window_.dilation_width == 1 && left >= 0 && left + window_.kernel_width <= window_.width;
    Index u = first_u_;
    Index v = first_v_;
    for (Index done = 0, skipped = first_channel_; done < depth_; skipped = 0) {
      const Index taps = is_joined ? window_.kernel_width - v : 1;
      const Index count = lesser(taps * x_.cols - skipped, depth_ - done);
      const Index row = top + u * window_.dilation_height;
      const Index col = left + v * window_.dilation_width;
      if (row >= 0 && row < window_.height && col >= 0 && col < window_.width) {
        copy_run(x_.row((image_ * window_.height + row) * window_.width + col) + skipped, to + done,
                 count);
      } else {
        for (Index at = 0; at < count; at += kLanes) AllLanes::store(0, to + done + at);
      }
      done += count;
      v += taps;
      if (v == window_.kernel_width) v = 0, ++u;
    }
    if (++j_ < window_.out_width) return;
    j_ = 0;
    if (++i_ == window_.out_height) i_ = 0, ++image_;
  }

 private:
  const Window window_;
  const Matrix x_;
  Index depth_;
  Index first_channel_;
  Index first_u_;
  Index first_v_;
  Index image_;
  Index i_;
  Index j_;
};

// Some of the part's panels, over some of the depth.
struct PanelBlock {
  Index first_panel;
  Index panels;
  Index first;
  Index depth;
};

class PackedProduct {
 public:
  explicit PackedProduct(const Part& part)
      : part_(part),
        epilogue_(part),
        depth_(part.whole(1).cols / kTileCols),
        panels_(part.whole(1).row(part.first_col() / kTileCols)) {}

  void run() const {
    const EvenPieces layers(depth_, kDeepest);
    const EvenPieces strips(pieces(epilogue_.y().cols, kTileCols),
                            kPanelBlockReals / kTileCols / layers.size(0));
    const auto block_at = [&](Index index) {
      const Index strip = index / layers.count();
      const Index layer = index % layers.count();
      return PanelBlock{strips.start(strip), strips.size(strip), layers.start(layer),
                        layers.size(layer)};
    };
    const Index count = strips.count() * layers.count();
    for (Index index = 0; index < count; ++index)
      multiply(block_at(index), block_at(lesser(index + 1, count - 1)));
  }

 private:
  const Real* panel_of(const PanelBlock& block, Index panel) const {
    return panels_ +
           ((block.first_panel + lesser(panel, block.panels - 1)) * depth_ + block.first) *
               kTileCols;
  }

  HWY_FLATTEN void multiply(const PanelBlock& block, const PanelBlock& next) const {
    constexpr Window kNoWindow{.out_height = 1, .out_width = 1};
    const Window* const window = part_.call.window;
    const Matrix x = window != nullptr ? part_.whole(0) : part_[0];
    const Matrix& y = epilogue_.y();
    const Index left = block.first_panel * kTileCols;
    const Index width = lesser(block.panels * kTileCols, y.cols - left);
    Unfolder unfolder(window != nullptr ? *window : kNoWindow, x, part_.first_row(), block.first,
                      block.depth);
    Tile tile{.a = part_.workspace(),
              .a_row_stride = window != nullptr ? kBandStride : x.row_stride,
              .a_col_stride = 1,
              .b_stride = kTileCols,
              .c_stride = y.row_stride,
              .depth = block.depth,
              .alpha = 1,
              .adds = block.first > 0};
    const EvenPieces bands(y.rows, kTileRows);
    for (Index band = 0; band < bands.count(); ++band) {
      const Index top = bands.start(band);
      const Index rows = bands.size(band);
      if (window == nullptr) tile.a = x.row(top) + block.first;
      for (Index i = 0; window != nullptr && i < rows; ++i)
        unfolder.unfold_next(part_.workspace() + i * kBandStride);
      for (Index panel = 0; panel < block.panels; ++panel) {
        const Index cols = lesser(kTileCols, width - panel * kTileCols);
        tile.b = panel_of(block, panel);
        tile.c = y.row(top) + left + panel * kTileCols;
        tile.last_lanes = (cols - 1) % kLanes + 1;
        fetch_panel(panel_of(next, panel), band, tile);
        tile_kernel(rows, pieces(cols, kLanes), Reading::kPacked)(tile);
      }
      for (Index i = top; block.first + block.depth == depth_ && i < top + rows; ++i) {
        for_each_vector(width, [&](auto lanes, Index j) {
          epilogue_.store(lanes, lanes.load(y.row(i) + left + j), i, left + j);
        });
      }
    }
  }

  const Part& part_;
  const Epilogue epilogue_;
  Index depth_;
  const Real* panels_;
};

}  // namespace

void packed_product(const Part& part) {
  if constexpr (!kIsDouble) PackedProduct(part).run();
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
