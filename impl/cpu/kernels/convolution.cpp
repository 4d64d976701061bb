// Convolution as matrix products with the unfolded input, one cache-sized block at a time.
#include "cpu/kernels/gemm.h"
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/windows.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr Index kBlockPositions = 256;
constexpr Index kBlockTaps = 640 / sizeof(Real);
constexpr Index kBlockStride = kBlockPositions + 16;  // keeps the rows in different cache sets
static_assert((kProductWorkspace + kBlockTaps * kBlockStride) * sizeof(Real) <= kWorkspaceBytes);

// Calls visit(patch, its first flat position) for patches that tile the output rows [top, bottom).
template <class Visit>
void for_each_patch(const Window& window, Index top, Index bottom, Visit visit) {
  const Index width = window.out_width;
  const Index most_rows = greater(1, kBlockPositions / width);
  const Index rows = pieces(bottom - top, pieces(bottom - top, most_rows));
  for (Index i = top; i < bottom; i += rows) {
    for (Index j = 0; j < width; j += kBlockPositions) {
      visit(Patch{i, j, lesser(rows, bottom - i), lesser(kBlockPositions, width - j)},
            i * width + j);
    }
  }
}

Matrix block_of_columns(const Part& part, Index taps, const Patch& patch) {
  return {part.workspace() + kProductWorkspace, taps, patch.rows * patch.cols, kBlockStride, 1};
}

// How many taps to take at a time: whole channels if they fit, and about as many each time.
Index taps_at_once(const Window& window, Index taps) {
  const Index area = Index{window.kernel_height} * window.kernel_width;
  const Index unit = area <= kBlockTaps ? area : 1;
  return pieces(taps / unit, pieces(taps / unit, kBlockTaps / unit)) * unit;
}

}  // namespace

void convolve(const Part& part) {
  const Window& window = *part.call.window;
  const Matrix x = part.whole(0);
  const Matrix w = part[1];
  const Matrix bias = part[2];
  const Matrix y = part[3];
  const Index top = part.first_col() / window.out_width;
  const Method multiply = part.whole(1).rows == 1 ? multiply_row : multiply_tiled;
  const Index step = w.cols > 0 ? taps_at_once(window, w.cols) : 1;
  for_each_patch(window, top, top + y.cols / window.out_width, [&](const Patch& patch, Index at) {
    const Matrix out = y.block(0, at - part.first_col(), y.rows, patch.rows * patch.cols);
    for (Index o = 0; o < out.rows; ++o) fill_reals(out.row(o), out.cols, *bias.row(o));
    for (Index tap = 0; tap < w.cols; tap += step) {
      const Matrix columns = block_of_columns(part, lesser(step, w.cols - tap), patch);
      unfold_patch(window, x, tap, patch, columns);
      multiply({w.block(0, tap, w.rows, columns.rows), columns, out, 1, true}, part.workspace());
    }
  });
}

void convolve_input_gradient(const Part& part) {
  const Window& window = *part.call.window;
  const Matrix g = part.whole(0);
  const Matrix dx = part[2];
  const Index area = Index{window.kernel_height} * window.kernel_width;
  const Matrix w = part.whole(1).block(0, part.first_row() * area, g.rows, dx.rows * area);
  if (part.merge() != Merge::kAdd) fill_reals(dx.data, dx.rows * dx.cols, 0);
  const Index step = taps_at_once(window, area <= kBlockTaps ? w.cols : area);
  // A block holds whole channels or part of one, so each sum's order is the same in every part.
  const Index run = greater(step, area);
  for_each_patch(window, 0, window.out_height, [&](const Patch& patch, Index at) {
    for (Index start = 0; start < w.cols; start += run) {
      const Index end = lesser(start + run, w.cols);
      for (Index tap = start; tap < end; tap += step) {
        const Matrix columns = block_of_columns(part, lesser(step, end - tap), patch);
        multiply_tiled({w.block(0, tap, w.rows, columns.rows).transposed(),
                        g.block(0, at, g.rows, columns.cols), columns, 1, false},
                       part.workspace());
        fold_patch(window, dx, tap, patch, columns);
      }
    }
  });
}

void convolve_kernel_gradient(const Part& part) {
  const Window& window = *part.call.window;
  const Matrix x = part.whole(0);
  const Matrix g = part[1];
  const Matrix dw = part[2];
  const bool adds = part.merge() == Merge::kAdd;
  const Index step = pieces(pieces(dw.cols, pieces(dw.cols, kBlockTaps)), kLanes) * kLanes;
  for_each_patch(window, 0, window.out_height, [&](const Patch& patch, Index at) {
    const Index positions = patch.rows * patch.cols;
    const Method multiply =
        method_for(part.whole(1).block(0, at, part.whole(1).rows, positions),
                   block_of_columns(part, part.whole(2).cols, patch).transposed());
    for (Index tap = 0; tap < dw.cols; tap += step) {
      const Matrix columns = block_of_columns(part, lesser(step, dw.cols - tap), patch);
      unfold_patch(window, x, part.first_col() + tap, patch, columns);
      multiply({g.block(0, at, g.rows, positions), columns.transposed(),
                dw.block(0, tap, dw.rows, columns.rows), 1, adds || at > 0},
               part.workspace());
    }
  });
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
