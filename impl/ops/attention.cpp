#include "base/error.h"
#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

void softmax(Lowering& lowering, const Tensor& x, const Tensor& y) {
  expect_same_size(x, {y});
  lowering.emit(Primitive::kSoftmax, kOverwrite, {x.rows(), y.like(x.rows())});
}

void softmax_backward(Lowering& lowering, const Tensor& g, const Tensor& y, const Tensor& dx) {
  expect_same_size(y, {g, dx});
  lowering.emit(Primitive::kSoftmaxGradient, kAccumulate,
                {g.like(y.rows()), y.rows(), dx.like(y.rows())});
}

template <bool kForward>
void causal_mask(Lowering& lowering, const Tensor& x, const Tensor& y, const Integer& batch,
                 const Integer& heads, const Integer& seq) {
  expect_size(x,
              capped_product({batch.at_least(0), heads.at_least(0), seq.at_least(0), seq.value}));
  expect_same_size(x, {y});
  if (x.size() == 0) return;
  const View rows = x.as(x.size() / seq.value, seq.value);
  lowering.emit(Primitive::kLowerTriangle, kForward ? kOverwrite : kAccumulate,
                {rows, lowering.constant(kForward ? -10000.0F : 0.0F), y.like(rows)});
}

// The first `half` columns for the first `seq` positions. A vector is read as rows of `half`.
View angle_table(const Tensor& table, int32_t seq, int32_t half) {
  const View rows = table.rank() >= 2 ? table.rows() : table.as(table.size() / half, half);
  if (rows.rows < seq || rows.cols < half) {
    fail(Status::kShapeMismatch, "{} but must be at least [{},{}]", table.describe(), seq, half);
  }
  return rows.row_range(0, seq).col_range(0, half);
}

template <bool kForward>
void rope(Lowering& lowering, const Tensor& x, const Tensor& cos, const Tensor& sin,
          const Tensor& y, const Integer& batch, const Integer& seq, const Integer& heads,
          const Integer& dim) {
  expect_size(
      x, capped_product({batch.at_least(0), seq.at_least(0), heads.at_least(0), dim.at_least(0)}));
  expect_same_size(x, {y});
  if (dim.value % 2 != 0) fail(Status::kOutOfRange, "dim is {} but must be even", dim.value);
  if (x.size() == 0) return;
  const View rows = x.as(batch.value * seq.value, heads.value * dim.value);
  lowering.emit(
      Primitive::kRotate, kForward ? kOverwrite : kAccumulate,
      {rows, angle_table(cos, seq.value, dim.value / 2), angle_table(sin, seq.value, dim.value / 2),
       lowering.constant(kForward ? 1.0F : -1.0F), y.like(rows)});
}

}  // namespace

std::vector<Op> attention_ops() {
  return {
      {308, "SOFTMAX_FORWARD", "x =y", "The softmax of each row", lowered_by(softmax)},
      {309, "SOFTMAX_BACKWARD", "g y +dx", "For each row, `dx += y * (g - sum(g * y))`",
       lowered_by(softmax_backward)},
      {2002, "CAUSAL_MASK_FORWARD", "x =y batch:int heads:int seq:int",
       "Reads x as [batch,heads,seq,seq] and copies it, with -10000 above each diagonal",
       lowered_by(causal_mask<true>)},
      {2003, "CAUSAL_MASK_BACKWARD", "g +dx batch:int heads:int seq:int",
       "`dx += g`, except above each diagonal", lowered_by(causal_mask<false>)},
      {2004, "ROPE_FORWARD", "x cos sin =y batch:int seq:int heads:int dim:int",
       "Reads x as [batch,seq,heads,dim] and turns the halves (a, b) of its last axis into "
       "`(a cos - b sin, b cos + a sin)`. The tables have a row a position and at least dim/2 "
       "columns",
       lowered_by(rope<true>)},
      {2005, "ROPE_BACKWARD", "g cos sin +dx batch:int seq:int heads:int dim:int",
       "Adds g, turned the other way", lowered_by(rope<false>)},
  };
}

}  // namespace capstan
