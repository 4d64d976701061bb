#include "cpu/kernels/kernels.h"
#include "cpu/kernels/windows.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// Calls visit(taps, lanes, input row or null if outside, place in columns) for every vector of
// `columns`. Channels vary fastest: they share their masks, and never overlap in memory.
template <class Visit>
HWY_INLINE void for_each_tap(const Window window, const Matrix planes, Index first_tap,
                             const Patch patch, const Matrix columns, Visit visit) {
  const Index area = Index{window.kernel_height} * window.kernel_width;
  for (Index n = 0; n < lesser(area, columns.rows); ++n) {
    // In the window's own order when whole channels are folded, which keeps the sums' order fixed.
    const Index tap = first_tap + n;
    const Index u = tap % area / window.kernel_width;
    const Index v = tap % window.kernel_width;
    const Index channels = pieces(columns.rows - n, area);
    Real* const first_plane = planes.row(tap / area);
    for (Index j = 0; j < patch.cols; j += kLanes) {
      const Index count = lesser(kLanes, patch.cols - j);
      const Taps taps(window, v, patch.left + j, count);
      const SomeLanes lanes(count);
      for (Index i = 0; i < patch.rows; ++i) {
        const Index y =
            (patch.top + i) * window.stride_height + u * window.dilation_height - window.top;
        Real* place = columns.row(n) + i * patch.cols + j;
        Real* row = y >= 0 && y < window.height ? first_plane + y * window.width : nullptr;
        for (Index channel = 0; channel < channels; ++channel) {
          visit(taps, lanes, row != nullptr ? row + channel * planes.row_stride : nullptr, place);
          place += area * columns.row_stride;
        }
      }
    }
  }
}

Patch whole_output(const Window& window) { return {0, 0, window.out_height, window.out_width}; }

}  // namespace

HWY_FLATTEN void unfold_patch(const Window& window, const Matrix& planes, Index first_tap,
                              const Patch& patch, const Matrix& columns) {
  for_each_tap(window, planes, first_tap, patch, columns,
               [](const Taps& taps, const SomeLanes& lanes, const Real* row, Real* place) {
                 lanes.store(row != nullptr ? taps.load(row) : V(0.0F), place);
               });
}

HWY_FLATTEN void fold_patch(const Window& window, const Matrix& planes, Index first_tap,
                            const Patch& patch, const Matrix& columns) {
  for_each_tap(window, planes, first_tap, patch, columns,
               [](const Taps& taps, const SomeLanes& lanes, Real* row, const Real* place) {
                 if (row != nullptr) taps.add(lanes.load(place), row);
               });
}

void unfold(const Part& part) {
  const Window& window = *part.call.window;
  unfold_patch(window, part.whole(0), part.first_row(), whole_output(window), part[1]);
}

void fold(const Part& part) {
  const Window& window = *part.call.window;
  const Matrix dx = part[1];
  const Matrix all = part.whole(0);
  const Index area = Index{window.kernel_height} * window.kernel_width;
  if (part.merge() != Merge::kAdd) fill_reals(dx.data, dx.rows * dx.cols, 0);
  fold_patch(window, dx, 0, whole_output(window),
             all.block(part.first_row() * area, 0, dx.rows * area, all.cols));
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
