#include <algorithm>
#include <array>

#include "base/error.h"
#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

// Prefixes the error of a check on an integer with the tensor that sets its bounds.
template <class Check>
auto bounded_by(const Tensor& tensor, Check check) {
  try {
    return check();
  } catch (const Error& error) {
    fail(error.status(), "{}, as {}", error.what(), tensor.describe());
  }
}

void guard_block(Lowering& lowering, const Tensor& data, const Tensor& block, const Scalar& index) {
  expect_fit(block.size() <= data.size(), block, data);
  const int32_t last = block.size() > 0 ? data.size() / block.size() - 1 : INT32_MAX;
  bounded_by(data, [&] { lowering.guard(index, 0, last); });
}

void load_block(Lowering& lowering, const Tensor& data, const Tensor& y, const Scalar& index) {
  guard_block(lowering, data, y, index);
  lowering.emit(Primitive::kLoadBlock, kOverwrite, {data.flat(), index.view, y.flat()});
}

void store_block(Lowering& lowering, const Tensor& x, const Tensor& data, const Scalar& index) {
  guard_block(lowering, data, x, index);
  lowering.emit(Primitive::kStoreBlock, kAccumulate, {x.flat(), index.view, data.flat()});
}

void transpose(Lowering& lowering, const Tensor& x, const Tensor& y) {
  expect_same_size(x, {y});
  const View turned = x.matrix().transposed();
  if (turned.rows == 1 || turned.cols == 1) {
    lowering.copy(kOverwrite, x.flat(), y.flat());
  } else {
    lowering.emit(Primitive::kTranspose, kOverwrite, {turned, y.like(turned)});
  }
}

// The columns of `whole` that `part` stands for.
View column_slice(const Tensor& whole, const Tensor& part, const Integer& start,
                  const Integer& end) {
  const View matrix = whole.matrix();
  const View slice = bounded_by(whole, [&] {
    const int32_t first = start.within(0, matrix.cols);
    return matrix.col_range(first, end.within(first, matrix.cols) - first);
  });
  expect_size(part, slice.elements(), {whole});
  return slice;
}

void slice_column(Lowering& lowering, const Tensor& x, const Tensor& y, const Integer& start,
                  const Integer& end) {
  const View slice = column_slice(x, y, start, end);
  lowering.copy(kOverwrite, slice, y.like(slice));
}

void slice_column_backward(Lowering& lowering, const Tensor& g, const Tensor& dx,
                           const Integer& start, const Integer& end) {
  const View slice = column_slice(dx, g, start, end);
  lowering.copy(kAccumulate, g.like(slice), slice);
}

// Calls visit(part, its place in whole) for parts that lie end to end, or else side by side.
template <class Visit>
void for_each_part(const Tensor& whole, std::span<const Tensor> parts, bool side_by_side,
                   Visit visit) {
  const int32_t rows = side_by_side ? parts[0].matrix().rows : 1;
  int64_t cols = 0;
  for (const Tensor& part : parts) {
    if (side_by_side) expect_fit(part.matrix().rows == rows, part, parts[0]);
    cols += side_by_side ? part.matrix().cols : part.size();
  }
  const int64_t size = capped_product({rows, cols});
  if (parts.size() == 2) {
    expect_size(whole, size, {parts[0], parts[1]});
  } else {
    expect_size(whole, size);
  }
  if (size == 0) return;
  int32_t first = 0;
  for (const Tensor& part : parts) {
    const View place =
        whole.as(rows, static_cast<int32_t>(cols)).col_range(first, part.size() / rows);
    visit(part.like(place), place);
    first += place.cols;
  }
}

void join(Lowering& lowering, const Tensor& whole, std::span<const Tensor> parts,
          bool side_by_side) {
  for_each_part(whole, parts, side_by_side,
                [&](View part, View place) { lowering.copy(kOverwrite, part, place); });
}

void split(Lowering& lowering, Write write, const Tensor& whole, std::span<const Tensor> parts,
           bool side_by_side) {
  for_each_part(whole, parts, side_by_side,
                [&](View part, View place) { lowering.copy(write, place, part); });
}

void stack(Lowering& lowering, std::span<const Tensor> xs, const Tensor& y) {
  join(lowering, y, xs, false);
}

void stack_backward(Lowering& lowering, const Tensor& g, std::span<const Tensor> dxs) {
  split(lowering, kOverwrite, g, dxs, false);
}

void concatenate(Lowering& lowering, const Tensor& a, const Tensor& b, const Tensor& y,
                 const Integer& axis) {
  join(lowering, y, std::array{a, b}, axis.within(0, 1) == 1);
}

void concatenate_backward(Lowering& lowering, const Tensor& g, const Tensor& da, const Tensor& db,
                          const Integer& axis, const Integer& split_at) {
  const bool side_by_side = axis.within(0, 1) == 1;
  split(lowering, kAccumulate, g, std::array{da, db}, side_by_side);
  const int32_t first_extent = da.rank() > 0 ? (*da.shape)[0] : 1;
  const int32_t extent = side_by_side ? da.matrix().cols : first_extent;
  bounded_by(da, [&] { return split_at.within(extent, extent); });
}

struct Padding {
  View outer;
  View inner;
};

Padding take_padding(Lowering& lowering, const Tensor& inner, const Tensor& outer) {
  std::array<int32_t, 4> border{};
  for (int32_t& side : border) side = lowering.next<Integer>().at_least(0);
  const auto [top, bottom, left, right] = border;
  const View matrix = inner.matrix();
  const int64_t rows = int64_t{matrix.rows} + top + bottom;
  const int64_t cols = int64_t{matrix.cols} + left + right;
  expect_size(outer, capped_product({rows, cols}), {inner});
  if (outer.size() == 0) return {outer.flat(), outer.flat()};
  const View padded = outer.as(static_cast<int32_t>(rows), static_cast<int32_t>(cols));
  return {padded, padded.row_range(top, matrix.rows).col_range(left, matrix.cols)};
}

void pad(Lowering& lowering, const Tensor& x, const Tensor& y) {
  const Padding padding = take_padding(lowering, x, y);
  lowering.fill(padding.outer, 0);
  lowering.copy(kOverwrite, x.like(padding.inner), padding.inner);
}

void pad_backward(Lowering& lowering, const Tensor& g, const Tensor& dx) {
  const Padding padding = take_padding(lowering, dx, g);
  lowering.copy(kAccumulate, padding.inner, dx.like(padding.inner));
}

}  // namespace

std::vector<Op> layout_ops() {
  return {
      {2, "LOAD_SAMPLE", "data =y index:counter",
       "Cuts data into blocks of y's size and copies block `index` to y", lowered_by(load_block)},
      {4, "STORE_SAMPLE", "x +data index:counter",
       "Cuts data into blocks of x's size and adds x to block `index`", lowered_by(store_block)},
      {202, "TRANSPOSE", "x =y", "`y[j,i] = x[i,j]`", lowered_by(transpose)},
      {700, "SLICE_ROW", "x =y row:counter", "The same as LOAD_SAMPLE", lowered_by(load_block)},
      {701, "SLICE_ROW_BACKWARD", "g +dx row:counter", "The same as STORE_SAMPLE",
       lowered_by(store_block)},
      {702, "SLICE_COLUMN", "x =y start:int end:int", "`y = x[:, start:end]`",
       lowered_by(slice_column)},
      {703, "SLICE_COLUMN_BACKWARD", "g +dx start:int end:int", "`dx[:, start:end] += g`",
       lowered_by(slice_column_backward)},
      {704, "STACK_ROWS", "xs[] =y axis:int",
       "Lays the tensors end to end in y. axis has no effect", lowered_by(stack)},
      {705, "STACK_ROWS_BACKWARD", "g =dxs[] axis:int",
       "Overwrites each tensor with its stretch of g. axis has no effect",
       lowered_by(stack_backward)},
      {706, "CONCATENATE", "a b =y axis:int",
       "Joins two tensors end to end (axis 0) or two matrices side by side (axis 1)",
       lowered_by(concatenate)},
      {707, "CONCATENATE_BACKWARD", "g +da +db axis:int split:int",
       "Adds the two parts of g to da and db. split must be da's extent on the axis",
       lowered_by(concatenate_backward)},
      {708, "PAD2D", "x =y top:int bottom:int left:int right:int",
       "Surrounds the matrix x with zeros", lowered_by(pad)},
      {709, "PAD2D_BACKWARD", "g +dx top:int bottom:int left:int right:int",
       "Adds g without its border to dx", lowered_by(pad_backward)},
  };
}

}  // namespace capstan
