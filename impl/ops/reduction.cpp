#include <algorithm>

#include "base/error.h"
#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

void sum(Lowering& lowering, const Tensor& x, const Tensor& y) {
  expect_size(y, 1);
  lowering.sum_all<formula::Copy>({x.flat()}, y.flat());
}

void sum_backward(Lowering& lowering, const Tensor& g, const Tensor& dx) {
  expect_size(g, 1);
  lowering.copy(kAccumulate, g.flat(), dx.slabs());
}

template <bool kMean>
void reduce_columns(Lowering& lowering, const Tensor& x, const Tensor& y) {
  const View matrix = x.matrix();
  expect_size(y, matrix.cols, {x});
  lowering.sum_columns<formula::Copy>(kOverwrite, {matrix}, y.flat(), kMean ? matrix.rows : 1);
}

void column_mean_backward(Lowering& lowering, const Tensor& g, const Tensor& dx) {
  const View matrix = dx.matrix();
  expect_size(g, matrix.cols, {dx});
  const View rows = lowering.constant(static_cast<float>(matrix.rows));
  lowering.map<formula::Divide>(kAccumulate, {g.flat(), rows}, matrix);
}

void sum_rows(Lowering& lowering, const Tensor& x, const Tensor& y) {
  const int32_t shared = std::min(x.matrix().rows, y.size());
  lowering.sum_rows<formula::Copy>(kAccumulate, {x.matrix().row_range(0, shared)},
                                   y.column().row_range(0, shared));
}

void argmax(Lowering& lowering, const Tensor& x, const Tensor& y) {
  expect_size(y, x.rows().rows, {x});
  if (x.size() == 0 && y.size() > 0) {
    fail(Status::kShapeMismatch, "{}, and an empty row has no maximum", x.describe());
  }
  lowering.emit(Primitive::kArgmax, kOverwrite, {x.rows(), y.column()});
}

}  // namespace

std::vector<Op> reduction_ops() {
  return {
      {600, "SUM_REDUCE", "x =y", "`y[0] = sum(x)`", lowered_by(sum)},
      {601, "SUM_REDUCE_BACKWARD", "g +dx", "`dx += g[0]`", lowered_by(sum_backward)},
      {602, "SUM_REDUCE_COLUMNS", "x =y", "`y[j] = sum(x[:, j])`",
       lowered_by(reduce_columns<false>)},
      {604, "SUM_REDUCE_ROWS", "x +y",
       "`y[i] += sum(x[i, :])`. The sizes need not agree: it stops at the shorter",
       lowered_by(sum_rows)},
      {816, "GLOBAL_AVG_POOL_FORWARD", "x =y", "`y[j] = mean(x[:, j])`",
       lowered_by(reduce_columns<true>)},
      {817, "GLOBAL_AVG_POOL_BACKWARD", "g +dx", "`dx[i,j] += g[j] / rows`",
       lowered_by(column_mean_backward)},
      {2008, "ARGMAX_FORWARD", "x =y",
       "The index of each row's first maximum, as a float. NaN counts as the largest",
       lowered_by(argmax)},
  };
}

}  // namespace capstan
