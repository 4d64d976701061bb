#pragma once

#include "cpu/call.h"
#include "cpu/kernels/simd.h"

namespace capstan::cpu::CAPSTAN_TARGET {

// A view with its address.
struct Matrix {
  Real* data;
  Index rows;
  Index cols;
  Index row_stride;
  Index col_stride;

  HWY_INLINE Real* row(Index i) const { return data + i * row_stride; }
  HWY_INLINE Real* at(Index i, Index j) const { return row(i) + j * col_stride; }
  HWY_INLINE Matrix block(Index i, Index j, Index block_rows, Index block_cols) const {
    return {at(i, j), block_rows, block_cols, row_stride, col_stride};
  }
  HWY_INLINE Matrix transposed() const { return {data, cols, rows, col_stride, row_stride}; }

  // For a column stride of 0 or 1.
  template <class Lanes>
  HWY_INLINE V load(Lanes lanes, Index i, Index j) const {
    return col_stride != 0 ? lanes.load(row(i) + j) : V(*row(i));
  }
};

// How a result meets the output.
enum class Merge : uint8_t { kReplace, kAdd, kAddToZero };

template <class Lanes>
HWY_INLINE void merge_into(Merge merge, Lanes lanes, V value, Real* to) {
  if (merge == Merge::kAdd) value = lanes.load(to) + value;
  if (merge == Merge::kAddToZero) value = value + 0.0F;  // as on stored zeros, -0 becomes 0
  lanes.store(value, to);
}

HWY_INLINE void merge_into(Merge merge, Real value, Real* to) {
  *to = merge == Merge::kReplace ? value : value + (merge == Merge::kAdd ? *to : 0.0F);
}

// One part of a call, as its kernel sees it.
struct Part {
  const Call& call;
  const Context& context;
  Index begin;
  Index end;

  HWY_INLINE Matrix whole(int operand) const {
    const View& view = call.views[operand];
    return {static_cast<Real*>(context.slots[view.slot]) + view.offset, view.rows, view.cols,
            view.row_stride, view.col_stride};
  }

  // The operand, cut down to this part if it is tied to the axis.
  HWY_INLINE Matrix operator[](int operand) const {
    Matrix matrix = whole(operand);
    const bool tied = (call.tied >> operand & 1) != 0;
    const bool by_rows = call.axis == 0;
    matrix.data += tied ? begin * (by_rows ? matrix.row_stride : matrix.col_stride) : 0;
    matrix.rows = tied && by_rows ? end - begin : matrix.rows;
    matrix.cols = tied && !by_rows ? end - begin : matrix.cols;
    return matrix;
  }

  // Where this part starts in the first output.
  HWY_INLINE Index first_row() const { return call.axis == 0 ? begin : 0; }
  HWY_INLINE Index first_col() const { return call.axis == 1 ? begin : 0; }

  HWY_INLINE Real scalar(int operand) const { return *whole(operand).data; }
  HWY_INLINE int32_t integer(int operand) const {
    const View& view = call.views[operand];
    return static_cast<const int32_t*>(context.slots[view.slot])[view.offset];
  }
  HWY_INLINE Real* workspace() const { return static_cast<Real*>(context.workspace); }

  HWY_INLINE Merge merge() const {
    if (call.write == Write::kAccumulateMaybeZero) {
      const bool zero = context.known_zero[call.views[call.input_count].slot] != 0;
      return zero ? Merge::kAddToZero : Merge::kAdd;
    }
    if (call.write == Write::kAccumulate) return Merge::kAdd;
    return call.write == Write::kAccumulateOnZero ? Merge::kAddToZero : Merge::kReplace;
  }
};

// Wraps a function of a Part as a Kernel.
template <void (*kFunction)(const Part&)>
void kernel(const Call& call, const Context& context, int32_t begin, int32_t end) {
  kFunction({call, context, begin, end});
}

// An id held in a float, truncated; -1 if it is not below `limit`.
HWY_INLINE Index index_below(Real id, Index limit) {
  const Index index = id > -1.0F && id < 0x1p31F ? static_cast<Index>(id) : -1;
  return index < limit ? index : -1;
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
