#pragma once

#include <cstddef>
#include <cstdint>

#include "base/compiler.h"
#include "cpu/call.h"

namespace capstan::cpu {

// A view with its address, of any dtype. Unlike a view's, its strides may be negative. The loops of
// an instruction set may use its fields and row().
struct Grid {
  using Index = ptrdiff_t;

  std::byte* data;
  Index rows;
  Index cols;
  Index row_stride;
  Index col_stride;
  DType dtype;

  // The operand, cut down to [begin, end) if it is tied to the call's axis.
  static Grid of(const Call& call, const Context& context, int operand, Index begin, Index end) {
    const View& view = call.views[operand];
    const Grid whole{
        static_cast<std::byte*>(context.slots[view.slot]) + view.offset * element_bytes(view.dtype),
        view.rows,
        view.cols,
        view.row_stride,
        view.col_stride,
        view.dtype};
    if ((call.tied >> operand & 1) == 0) return whole;
    return call.axis == 0 ? whole.block(begin, 0, end - begin, whole.cols)
                          : whole.block(0, begin, whole.rows, end - begin);
  }

  Grid block(Index i, Index j, Index block_rows, Index block_cols) const {
    return {data + (i * row_stride + j * col_stride) * static_cast<Index>(element_bytes(dtype)),
            block_rows,
            block_cols,
            row_stride,
            col_stride,
            dtype};
  }
  Grid transposed() const { return {data, cols, rows, col_stride, row_stride, dtype}; }
  bool is_dense() const {
    return (cols == 1 || col_stride == 1) && (rows == 1 || row_stride == cols);
  }

  template <class T>
  CAPSTAN_ALWAYS_INLINE T* row(Index i) const {
    return reinterpret_cast<T*>(data) + i * row_stride;
  }
  int32_t integer() const { return *row<int32_t>(0); }
};

}  // namespace capstan::cpu
