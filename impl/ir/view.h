#pragma once

#include <compare>
#include <cstdint>

#include "base/dtype.h"

namespace capstan {

// A strided matrix inside a slot. A stride of 0 repeats a row or a column.
struct View {
  int32_t slot = 0;
  int32_t offset = 0;
  int32_t rows = 0;
  int32_t cols = 0;
  int32_t row_stride = 0;
  int32_t col_stride = 0;
  DType dtype = DType::kFloat32;  // the offset and strides count elements of this

  static View dense(int32_t slot, int32_t rows, int32_t cols) {
    return {slot, 0, rows, cols, cols, 1};
  }

  int64_t elements() const { return int64_t{rows} * cols; }
  int32_t extent(int axis) const { return axis == 0 ? rows : cols; }
  int32_t stride(int axis) const { return axis == 0 ? row_stride : col_stride; }

  // One past the last element that it touches.
  int64_t end() const {
    if (elements() == 0) return offset;
    return offset + int64_t{rows - 1} * row_stride + int64_t{cols - 1} * col_stride + 1;
  }

  // Whether its elements follow one another in memory, row after row.
  bool is_dense() const {
    return (cols <= 1 || col_stride == 1) && (rows <= 1 || row_stride == cols);
  }

  bool is_uniform() const {
    return (cols <= 1 || col_stride == 0) && (rows <= 1 || row_stride == 0);
  }

  View transposed() const { return {slot, offset, cols, rows, col_stride, row_stride, dtype}; }

  View row_range(int32_t first, int32_t count) const {
    return {
        slot, count > 0 ? offset + first * row_stride : offset, count, cols, row_stride, col_stride,
        dtype};
  }

  View col_range(int32_t first, int32_t count) const {
    return rows > 0 ? transposed().row_range(first, count).transposed()
                    : View{slot, offset, rows, count, row_stride, col_stride, dtype};
  }

  // The same elements in another shape. The view must be dense or uniform.
  View reshaped(int32_t new_rows, int32_t new_cols) const {
    if (!is_dense()) return {slot, offset, new_rows, new_cols, 0, 0, dtype};
    return {slot, offset, new_rows, new_cols, new_cols, 1, dtype};
  }

  View flat() const { return reshaped(1, static_cast<int32_t>(elements())); }

  // Repeats a single row or column to match `other`.
  View broadcast_to(const View& other) const {
    return {slot,
            offset,
            other.rows,
            other.cols,
            rows == other.rows ? row_stride : 0,
            cols == other.cols ? col_stride : 0,
            dtype};
  }

  auto operator<=>(const View&) const = default;
};

}  // namespace capstan
