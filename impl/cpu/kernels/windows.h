#pragma once

// Reading and adding to the input of a sliding window, a vector of output columns at a time.

#include "cpu/kernels/operands.h"

namespace capstan::cpu::CAPSTAN_TARGET {

// The least n >= 0 with n * stride >= distance.
HWY_INLINE Index steps_to_cover(Index distance, Index stride) {
  if (distance <= 0) return 0;
  return stride <= 2 ? (distance + stride - 1) >> (stride - 1) : pieces(distance, stride);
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
        high_(2 * first_ - kLanes, 2 * last_ - 1 - kLanes) {}

  HWY_INLINE Mask inside() const { return inside_.mask(); }
  // Lane 0's column.
  HWY_INLINE Index start() const { return start_; }

  HWY_INLINE V load(const Real* row) const {
    const Real* const from = row + start_;
    if (stride_ == 1) return inside_.load(from);
    if (stride_ == 2)
      return hn::ConcatEven(Reals(), high_.load(from + kLanes).raw, low_.load(from).raw);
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
};

// A rectangle of output positions.
struct Patch {
  Index top;
  Index left;
  Index rows;
  Index cols;
};

// `columns` holds a patch for each of its rows, which are the taps (channel, u, v) from `first_tap`
// on. `planes` has a row for each channel.
void unfold_patch(const Window& window, const Matrix& planes, Index first_tap, const Patch& patch,
                  const Matrix& columns);
// Adds the other way.
void fold_patch(const Window& window, const Matrix& planes, Index first_tap, const Patch& patch,
                const Matrix& columns);

}  // namespace capstan::cpu::CAPSTAN_TARGET
