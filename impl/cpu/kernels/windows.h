#pragma once

// Reading and adding to the input of a sliding window, a vector of output columns at a time.

#include "cpu/kernels/operands.h"

namespace capstan::cpu::CAPSTAN_TARGET {

HWY_INLINE Index area_of(const Window& window) {
  return Index{window.kernel_height} * window.kernel_width;
}

// The least n >= 0 with n * stride >= distance.
HWY_INLINE Index steps_to_cover(Index distance, Index stride) {
  if (distance <= 0) return 0;
  return stride <= 2 ? (distance + stride - 1) >> (stride - 1) : pieces(distance, stride);
}

// Calls body(window). Inlined in each branch, the body is compiled for the usual strides apart.
template <class Body>
HWY_INLINE void with_known_stride(Window window, Body body) {
  const auto run = [&](int32_t stride) CAPSTAN_INLINE {
    window.stride_width = stride;
    body(window);
  };
  if (window.stride_width == 1 || window.out_width == 1) return run(1);
  if (window.stride_width == 2) return run(2);
  body(window);
}

// The elements of an input row that tap `v` of output columns [first, first + count) meets.
// Lanes that fall outside the row read as zero and are not written.
class Taps {
 public:
  HWY_INLINE Taps(const Window& window, Index v, Index first, Index count)
      : stride_(window.stride_width),
        start_(first * stride_ + v * window.dilation_width - window.left),
        first_(steps_to_cover(-start_, stride_)),
        last_(lesser(count, steps_to_cover(window.width - start_, stride_))),
        inside_(first_, last_),
        low_(2 * first_, 2 * last_ - 1),
        high_(2 * first_ - kLanes, 2 * last_ - 1 - kLanes),
        is_picked_(kHasMaskedMemory && stride_ <= 4 && first_ == 0 &&
                   start_ + stride_ * kLanes <= window.width) {}

  HWY_INLINE Mask inside() const { return inside_.mask(); }
  // Lane 0's column.
  HWY_INLINE Index start() const { return start_; }

  HWY_INLINE V load(const Real* row) const {
    const Real* const from = row + start_;
    if (stride_ == 1) return inside_.load(from);
    if (stride_ == 2)
      return hn::ConcatEven(Reals(), high_.load(from + kLanes).raw, low_.load(from).raw);
    if (is_picked_) return inside_.keep(pick(from), 0.0F);
    if (first_ >= last_) return 0.0F;
    // Lanes outside the row read its first element instead.
    const Bits columns = multiples_of(stride_) + static_cast<Word>(start_);
    const auto safe = hn::BitCast(Ints(), inside_.keep(from_bits(columns), 0.0F).raw);
    return inside_.keep(hn::GatherIndex(Reals(), row, safe), 0.0F);
  }

  HWY_INLINE void add(V value, Real* row) const {
    Real* const to = row + start_;
    if (stride_ == 1) return inside_.store(inside_.load(to) + value, to);
    if (stride_ == 2) {
      low_.store(low_.load(to) + spread(value, 0), to);
      if (last_ > kLanes / 2)
        high_.store(high_.load(to + kLanes) + spread(value, kLanes), to + kLanes);
      return;
    }
    Real lanes[kLanes];
    AllLanes::store(value, lanes);
    for (Index lane = first_; lane < last_; ++lane) to[lane * stride_] += lanes[lane];
  }

 private:
  // From whole vectors, which for a short stride is several times as quick as gathering.
  HWY_INLINE V pick(const Real* from) const {
    const Bits places = multiples_of(stride_);
    const auto lanes =
        hn::IndicesFromVec(Reals(), hn::BitCast(Ints(), (places & (kLanes - 1)).raw));
    V picked = hn::TableLookupLanes(AllLanes::load(from).raw, lanes);
    for (Index at = kLanes; at < stride_ * kLanes; at += kLanes) {
      picked = select(signed_to_float(places) >= at,
                      hn::TableLookupLanes(AllLanes::load(from + at).raw, lanes), picked);
    }
    return picked;
  }

  // Half of the lanes, each followed by a zero.
  static HWY_INLINE V spread(V value, Index first) {
    const auto sources = hn::BitCast(Ints(), shift_right<1>(counting_from(first)).raw);
    return hn::OddEven(V(-0.0F).raw,
                       hn::TableLookupLanes(value.raw, hn::IndicesFromVec(Reals(), sources)));
  }

  Index stride_;
  Index start_;
  Index first_;
  Index last_;
  SomeLanes inside_;
  // For a stride of 2: the two vectors of memory that the lanes lie in.
  SomeLanes low_;
  SomeLanes high_;
  bool is_picked_;
};

// Of `count` output rows from `top` on, those at which tap `u` meets the input: [first, last).
struct RowsInside {
  HWY_INLINE RowsInside(const Window& window, Index u, Index top, Index count)
      : start(top * window.stride_height + u * window.dilation_height - window.top),
        first(lesser(count, steps_to_cover(-start, window.stride_height))),
        last(lesser(count, steps_to_cover(window.height - start, window.stride_height))) {}

  Index start;  // the input row that the top one meets
  Index first;
  Index last;
};

// Fetches the start of the input of `count` output rows from `top` on, which may be the next
// plane's. A band is read down its columns, which the CPU does not foresee.
HWY_INLINE void prefetch_band(const Window& window, const Real* plane, Index top, Index count) {
  constexpr Index kMostReals = 128 * kLineReals;
  const Real* const from = plane + lesser(top * window.stride_height, window.height) * window.width;
  const Index length = lesser(count * window.stride_height, window.height) * window.width;
  for (Index at = 0; at < lesser(length, kMostReals); at += kLineReals)
    CAPSTAN_PREFETCH_TO_LEVEL_2(from + at);
}

// A rectangle of output positions.
struct Patch {
  Index top;
  Index left;
  Index rows;
  Index cols;
};

// Calls visit(patch, its first flat position) for patches of up to `most` positions that tile the
// output rows [top, bottom).
template <class Visit>
void for_each_patch(const Window& window, Index top, Index bottom, Index most, Visit visit) {
  const Index width = window.out_width;
  const Index rows = pieces(bottom - top, pieces(bottom - top, greater(1, most / width)));
  for (Index i = top; i < bottom; i += rows) {
    for (Index j = 0; j < width; j += most) {
      visit(Patch{i, j, lesser(rows, bottom - i), lesser(most, width - j)}, i * width + j);
    }
  }
}

constexpr Index kBlockTaps = 640 / sizeof(Real);  // the most that are unfolded together

// How many taps to take at a time: whole channels if they fit, and about as many each time.
HWY_INLINE Index taps_at_once(const Window& window, Index taps) {
  const Index unit = area_of(window) <= kBlockTaps ? area_of(window) : 1;
  return pieces(taps / unit, pieces(taps / unit, kBlockTaps / unit)) * unit;
}

// `columns` holds a patch for each of its rows, which are the taps (channel, u, v) from `first_tap`
// on. `planes` has a row for each channel.
void unfold_patch(const Window& window, const Matrix& planes, Index first_tap, const Patch& patch,
                  const Matrix& columns);
// Adds the other way.
void fold_patch(const Window& window, const Matrix& planes, Index first_tap, const Patch& patch,
                const Matrix& columns);

}  // namespace capstan::cpu::CAPSTAN_TARGET
