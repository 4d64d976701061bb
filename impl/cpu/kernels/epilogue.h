// What the kernels with packed weights share. Their operands are alike: see ir/primitive.h.
#pragma once

#include "cpu/kernels/gemm_tile.h"
#include "cpu/kernels/operands.h"

namespace capstan::cpu::CAPSTAN_TARGET {

// Turns a sum into a result, in the part's own rows and columns.
class Epilogue {
 public:
  explicit Epilogue(const Part& part)
      : bias_(part.whole(2).data + part.first_col()),
        residual_(part[3]),
        has_residual_(part.call.views[3].slot != 0),
        floor_(part.integer(4) != 0 ? 0 : -kInfinity),
        y_(part[5]) {}

  const Matrix& y() const { return y_; }

  template <class Lanes>
  HWY_INLINE void store(Lanes lanes, V sum, Index i, Index j) const {
    V value = sum + lanes.load(bias_ + j);
    if (has_residual_) value = value + lanes.load(residual_.row(i) + j);
    lanes.store(formula::at_least(value, V(floor_)), y_.row(i) + j);
  }

 private:
  const Real* bias_;
  Matrix residual_;
  bool has_residual_;
  Real floor_;
  Matrix y_;
};

// A panel is too long for one tile to fetch, so successive bands each take a share of the next.
HWY_INLINE void fetch_panel(const Real* panel, Index band, Tile& tile) {
  const bool has_share = band * kLineReals < kTileCols;
  tile.ahead = has_share ? panel + band * tile.depth * kLineReals : tile.b;
  tile.ahead_stride = has_share ? lesser(kLineReals, kTileCols) : 0;
  tile.ahead_steps = tile.depth;
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
