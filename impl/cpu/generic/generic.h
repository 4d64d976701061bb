// Kernels that are compiled once: they only move data, or call those of an instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/call.h"
#include "ir/program.h"

namespace capstan::cpu {

using Index = ptrdiff_t;

// What these kernels need to know beyond their call.
struct Extras {
  const Loops* loops = nullptr;
  DType dtype = DType::kFloat32;  // that it computes in
  Kernel dense = nullptr;         // the formula on dense rows of that dtype; null for a copy
  Kernel unbatched = nullptr;
  Batch batch;
  int operand_count = 0;
};

// A view with its address, of any dtype.
struct Grid {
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
  T* row(Index i) const {
    return reinterpret_cast<T*>(data) + i * row_stride;
  }
  int32_t integer() const { return *row<int32_t>(0); }
};

// Runs `unbatched` for each index of the batch.
void run_batched(const Call& call, const Context& context, int32_t begin, int32_t end);

// A map or a fold of any dtypes and strides, through buffers that `dense` can work on.
void staged_map(const Call& call, const Context& context, int32_t begin, int32_t end);
void fold_rows(const Call& call, const Context& context, int32_t begin, int32_t end);
void fold_columns(const Call& call, const Context& context, int32_t begin, int32_t end);
Kernel complex_map(Formula formula, DType dtype);

Kernel scan_kernel(Primitive primitive, DType dtype);
Kernel sort_kernel(Primitive primitive, DType dtype);
// For kCheckIndices, kTake, kPutAdd, kIota and kShuffle.
Kernel index_kernel(Primitive primitive, DType dtype);

}  // namespace capstan::cpu
