#include "cpu/kernels/kernels.h"
#include "cpu/kernels/windows.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// Calls visit(taps, input row) for the taps of one vector of outputs that lie inside the input,
// row by row.
template <class Visit>
HWY_INLINE void for_each_tap(const Window& window, Index i, Index j, Index count, Visit visit) {
  const Index top = i * window.stride_height;
  const Index bottom = lesser(top + window.kernel_height, window.height);
  const Index reach = lesser(window.kernel_width, window.width - j * window.stride_width);
  if (reach <= 0) return;  // an empty input may still have billions of rows
  for (Index row = top; row < bottom; ++row) {
    for (Index v = 0; v < reach; ++v) visit(Taps(window, v, j, count), row);
  }
}

// Calls visit(i, j, count) for each vector of `y`.
template <class Visit>
HWY_INLINE void for_each_output(const Matrix& y, Visit visit) {
  for (Index i = 0; i < y.rows; ++i) {
    for (Index j = 0; j < y.cols; j += kLanes) visit(i, j, lesser(kLanes, y.cols - j));
  }
}

V window_area(const Window& window) {
  return static_cast<float>(Index{window.kernel_height} * window.kernel_width);
}

}  // namespace

HWY_FLATTEN void max_pool(const Part& part) {
  const Window window = *part.call.window;
  const Matrix x = part.whole(0);
  const Matrix y = part[1];
  const Matrix where = part[2];
  const Bits lane_offsets = counting_from(0) * static_cast<uint32_t>(window.stride_width);
  for_each_output(y, [&](Index i, Index j, Index count) {
    V best = 0.0F;
    V best_index = 0.0F;
    bool first = true;
    for_each_tap(window, part.first_row() + i, part.first_col() + j, count,
                 [&](const Taps& taps, Index row) {
                   const V value = taps.load(x.row(row));
                   // A NaN beats every number, and the first of equals stays.
                   const Mask beats = hn::AndNot(is_nan(best), hn::Not(value <= best));
                   const Mask takes = first ? taps.inside() : hn::And(taps.inside(), beats);
                   const Bits index =
                       lane_offsets + static_cast<uint32_t>(row * x.cols + taps.start());
                   best = select(takes, value, best);
                   best_index = select(takes, signed_to_float(index), best_index);
                   first = false;
                 });
    SomeLanes(count).store(best, y.row(i) + j);
    SomeLanes(count).store(best_index, where.row(i) + j);
  });
}

HWY_FLATTEN void average_pool(const Part& part) {
  const Window window = *part.call.window;
  const Matrix x = part.whole(0);
  const Matrix y = part[1];
  for_each_output(y, [&](Index i, Index j, Index count) {
    V sum = 0.0F;
    for_each_tap(window, part.first_row() + i, part.first_col() + j, count,
                 [&](const Taps& taps, Index row) { sum = sum + taps.load(x.row(row)); });
    SomeLanes(count).store(sum / window_area(window), y.row(i) + j);
  });
}

HWY_FLATTEN void average_pool_gradient(const Part& part) {
  const Window window = *part.call.window;
  const Matrix g = part.whole(0);
  const Matrix dx = part.whole(1);
  for_each_output(g, [&](Index i, Index j, Index count) {
    const V share = SomeLanes(count).load(g.row(i) + j) / window_area(window);
    for_each_tap(window, i, j, count,
                 [&](const Taps& taps, Index row) { taps.add(share, dx.row(row)); });
  });
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
