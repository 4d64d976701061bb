#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

// With two states or more, a longer history would need a table over the element limit.
constexpr int32_t kMaxMarkovOrder = 64;

// A row for each id; a vector holds one number an id.
View table_of(const Tensor& table) { return table.rank() <= 1 ? table.column() : table.slabs(); }

View looked_up(const Tensor& rows, const Tensor& ids, const Tensor& table) {
  const int32_t cols = table_of(table).cols;
  expect_size(rows, int64_t{ids.size()} * cols, {ids, table});
  return rows.as(ids.size(), cols);
}

void embedding(Lowering& lowering, const Tensor& ids, const Tensor& table, const Tensor& y) {
  const View source = table_of(table);
  lowering.emit(
      Primitive::kGather, kOverwrite,
      {ids.column(), lowering.integer_constant(source.rows), source, looked_up(y, ids, table)});
}

void scatter_add(Lowering& lowering, const View& ids, int32_t base, const View& x,
                 const View& table) {
  lowering.emit(Primitive::kScatterAdd, kAccumulate,
                {ids, lowering.integer_constant(base), x, table});
}

void embedding_backward(Lowering& lowering, const Tensor& g, const Tensor& ids,
                        const Tensor& dtable) {
  const View target = table_of(dtable);
  scatter_add(lowering, ids.column(), target.rows, looked_up(g, ids, dtable), target);
}

void max_pool_backward(Lowering& lowering, const Tensor& g, const Tensor& where, const Tensor& dx) {
  expect_same_size(g, {where});
  scatter_add(lowering, where.column(), dx.size(), g.column(), dx.column());
}

// A row of `states` numbers for each history of `order` states.
View markov_table(const Tensor& table, const Integer& order, const Integer& states) {
  int64_t size = states.at_least(1);
  for (int32_t i = order.within(0, kMaxMarkovOrder); i > 0; --i) {
    size = capped_product({size, states.value});
  }
  expect_size(table, size);
  return table.as(table.size() / states.value, states.value);
}

void markov_count(Lowering& lowering, const Tensor& sequence, const Tensor& counts,
                  const Integer& order, const Integer& states) {
  markov_table(counts, order, states);
  const int32_t run_count = sequence.size() - order.value;
  if (run_count <= 0) return;
  const View runs{sequence.slot, 0, run_count, order.value + 1, 1, 1};
  const View ones = lowering.constant(1).broadcast_to(runs.col_range(0, 1));
  scatter_add(lowering, runs, states.value, ones, counts.column());
}

void markov_normalize(Lowering& lowering, const Tensor& counts, const Tensor& table,
                      const Integer& histories, const Integer& states) {
  expect_size(counts, int64_t{histories.at_least(0)} * states.at_least(1));
  expect_same_size(counts, {table});
  const View rows = counts.as(histories.value, states.value);
  const View totals = lowering.temporary(rows.rows, 1);
  const View uniform = lowering.constant(1.0F / static_cast<float>(states.value));
  lowering.sum_rows<formula::Copy>(kOverwrite, {rows}, totals);
  lowering.map<formula::Share>(kOverwrite, {rows, totals, uniform}, table.like(rows));
}

void markov_predict(Lowering& lowering, const Tensor& histories, const Tensor& table,
                    const Tensor& y, const Integer& order, const Integer& states) {
  const View source = markov_table(table, order, states);
  const int32_t count = y.size() / states.value;
  expect_fit(y.size() % states.value == 0, y, table);
  expect_size(histories, int64_t{count} * order.value, {y});
  lowering.emit(Primitive::kGather, kOverwrite,
                {histories.as(count, order.value), lowering.integer_constant(states.value), source,
                 y.as(count, states.value)});
}

}  // namespace

std::vector<Op> lookup_ops() {
  return {
      {606, "EMBEDDING_FORWARD", "ids table =y",
       "`y[k] = table[ids[k]]`, row by row. An id is truncated, and one outside the table gives "
       "zeros",
       lowered_by(embedding)},
      {607, "EMBEDDING_BACKWARD", "g ids +dtable",
       "`dtable[ids[k]] += g[k]`, row by row, skipping ids outside the table",
       lowered_by(embedding_backward)},
      {811, "MAX_POOL_1D_BACKWARD", "g where +dx",
       "`dx[where[k]] += g[k]`, skipping indices outside dx", lowered_by(max_pool_backward)},
      {813, "MAX_POOL_2D_BACKWARD", "g where +dx", "The same as MAX_POOL_1D_BACKWARD",
       lowered_by(max_pool_backward)},
      {900, "MARKOV_COUNT", "sequence +counts order:int states:int",
       "Adds 1 to `counts[history, next]` for each run of order + 1 valid states. A history's row "
       "is its states read as digits in base `states`, oldest first. order is at most 64",
       lowered_by(markov_count)},
      {902, "MARKOV_NORMALIZE", "counts =table histories:int states:int",
       "Divides each row by its sum; a row that sums to 0 becomes `1 / states` throughout",
       lowered_by(markov_normalize)},
      {904, "MARKOV_PREDICT", "histories table =y order:int states:int",
       "Copies the table's row for each history to y; zeros for a history with an invalid state",
       lowered_by(markov_predict)},
  };
}

}  // namespace capstan
