#include "cpu/kernels/kernels.h"
#include "cpu/kernels/windows.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr Index kBand = 16;  // output rows that share the masks of each tap

// Calls visit(window, patch) for bands of `y` that are one vector wide.
template <class Visit>
HWY_INLINE void for_each_band(const Part& part, const Matrix& input, const Matrix& y, Visit visit) {
  with_known_stride(*part.call.window, [&](const Window& window) CAPSTAN_INLINE {
    // A band is read down its columns, which the CPU does not foresee, so each patch fetches a
    // share of the next band, or of the next plane.
    const Index band = lesser(kBand * window.stride_height, window.height) * window.width;
    const Index share = lesser(pieces(band, pieces(greater(y.cols, 1), kLanes)), 128 * kLineReals);
    for (Index i = 0; i < y.rows; i += kBand) {
      const Real* next =
          input.row(lesser((part.first_row() + i + kBand) * window.stride_height, window.height));
      for (Index j = 0; j < y.cols; j += kLanes, next += share) {
        for (Index at = 0; at < share; at += kLineReals) CAPSTAN_PREFETCH_TO_LEVEL_2(next + at);
        visit(window, Patch{part.first_row() + i, part.first_col() + j, lesser(kBand, y.rows - i),
                            lesser(kLanes, y.cols - j)});
      }
    }
  });
}

// Calls visit(taps, input row, row of the patch) for the taps that can lie inside the input, in
// the window's own order. A window may be far larger than the input.
template <class Visit>
HWY_INLINE void for_each_tap(const Window& window, const Patch& patch, Visit visit) {
  const Index top = patch.top * window.stride_height - window.top;
  const Index left = patch.left * window.stride_width - window.left;
  const Index last_v = lesser(window.kernel_width, window.width - left);
  if (last_v <= 0) return;  // an empty input may still have billions of rows
  const Index first_u = greater(0, -top - (patch.rows - 1) * window.stride_height);
  const Index first_v = greater(0, -left - (patch.cols - 1) * window.stride_width);
  for (Index u = first_u; u < lesser(window.kernel_height, window.height - top); ++u) {
    const RowsInside rows(window, u, patch.top, patch.rows);
    for (Index v = first_v; v < last_v; ++v) {
      const Taps taps(window, v, patch.left, patch.cols);
      for (Index i = rows.first; i < rows.last; ++i)
        visit(taps, rows.start + i * window.stride_height, i);
    }
  }
}

}  // namespace

HWY_FLATTEN void max_pool(const Part& part) {
  const Matrix x = part.whole(0);
  const Bits lane_offsets = multiples_of(part.call.window->stride_width);
  for_each_band(part, x, part[1], [&](const Window& window, const Patch& patch) {
    V best[kBand];
    V place[kBand];
    for (Index i = 0; i < patch.rows; ++i) best[i] = place[i] = -1;
    for_each_tap(window, patch, [&](const Taps& taps, Index row, Index i) {
      const V value = taps.load(x.row(row));
      // A NaN beats every number, and the first of equals stays.
      const Mask beats = hn::AndNot(is_nan(best[i]), hn::Not(value <= best[i]));
      const Mask takes = hn::And(taps.inside(), hn::Or(beats, place[i] < 0));
      const Bits index = lane_offsets + static_cast<Word>(row * x.cols + taps.start());
      best[i] = select(takes, value, best[i]);
      place[i] = select(takes, signed_to_float(index), place[i]);
    });
    const SomeLanes lanes(patch.cols);
    for (Index i = 0; i < patch.rows; ++i) {
      lanes.store(best[i], part.whole(1).row(patch.top + i) + patch.left);
      lanes.store(place[i], part.whole(2).row(patch.top + i) + patch.left);
    }
  });
}

HWY_FLATTEN void max_pool_pixels(const Part& part) {
  const Window window = *part.call.window;
  const Matrix x = part.whole(0);
  const Matrix y = part[1];
  for (Index done = 0; done < y.rows; ++done) {
    const auto position = static_cast<uint32_t>(part.first_row() + done);
    const uint32_t line = position / window.out_width;
    const Real* const image = x.row(Index{line / window.out_height} * window.height * window.width);
    const Index top = Index{line % window.out_height} * window.stride_height - window.top;
    const Index left = Index{position % window.out_width} * window.stride_width - window.left;
    const Index bottom = lesser(top + window.kernel_height, window.height);
    const Index right = lesser(left + window.kernel_width, window.width);
    for_each_vector(y.cols, [&](auto lanes, Index channel) {
      V best = -kInfinity;
      V nans = 0;
      for (Index i = greater(top, 0); i < bottom; ++i) {
        for (Index j = greater(left, 0); j < right; ++j) {
          const V value = lanes.load(image + (i * window.width + j) * x.cols + channel);
          best = max(best, value);
          nans = select(is_nan(value), value, nans);
        }
      }
      lanes.store(select(is_nan(nans), nans, best), y.row(done) + channel);
    });
  }
}

HWY_FLATTEN void average_pool(const Part& part) {
  const Matrix x = part.whole(0);
  const Matrix y = part.whole(1);
  for_each_band(part, x, part[1], [&](const Window& window, const Patch& patch) {
    V sums[kBand];
    for (Index i = 0; i < patch.rows; ++i) sums[i] = 0;
    for_each_tap(window, patch, [&](const Taps& taps, Index row, Index i) {
      sums[i] = sums[i] + taps.load(x.row(row));
    });
    for (Index i = 0; i < patch.rows; ++i) {
      SomeLanes(patch.cols).store(sums[i] / area_of(window), y.row(patch.top + i) + patch.left);
    }
  });
}

HWY_FLATTEN void average_pool_gradient(const Part& part) {
  const Matrix g = part.whole(0);
  const Matrix dx = part.whole(1);
  for_each_band(part, dx, g, [&](const Window& window, const Patch& patch) {
    V shares[kBand];
    for (Index i = 0; i < patch.rows; ++i) {
      shares[i] = SomeLanes(patch.cols).load(g.row(patch.top + i) + patch.left) / area_of(window);
    }
    for_each_tap(window, patch,
                 [&](const Taps& taps, Index row, Index i) { taps.add(shares[i], dx.row(row)); });
  });
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
