// Opcodes that move elements: by integer operands, or by indices held in a tensor.
#include "support/model/operands.h"

namespace capstan::test::model {
namespace {

void read_block(const Input& whole, const Output& block, int index) {
  for (int i = 0; i < block.size(); ++i) block[i] = whole[(index * block.size()) + i];
}

void add_to_block(const Input& block, const Output& whole, int index) {
  for (int i = 0; i < block.size(); ++i) whole[(index * block.size()) + i] += block[i];
}

void transpose(Operands& op) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  const int rows = x.rows();
  for (int i = 0; i < y.size(); ++i) y[i] = x(i % rows, i / rows);
}

void slice_column(Operands& op) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  const int start = op.integer("start");
  const int width = op.integer("end") - start;
  for (int i = 0; i < y.size(); ++i) y[i] = x(i / width, start + (i % width));
}

void slice_column_backward(Operands& op) {
  const Input g = op.in("g");
  const Output dx = op.out("dx");
  const int columns = op.in("dx").columns();
  const int start = op.integer("start");
  const int width = op.integer("end") - start;
  for (int i = 0; i < g.size(); ++i) dx[(i / width * columns) + start + (i % width)] += g[i];
}

void stack_rows(Operands& op) {
  const Output y = op.out("y");
  int next = 0;
  for (const Input& x : op.in_list("xs")) {
    for (int i = 0; i < x.size(); ++i) y[next++] = x[i];
  }
}

void stack_rows_backward(Operands& op) {
  const Input g = op.in("g");
  int next = 0;
  for (const Output& dx : op.out_list("dxs")) {
    for (int i = 0; i < dx.size(); ++i) dx[i] = g[next++];
  }
}

// End to end is side by side with a single row.
void concatenate(Operands& op) {
  const Output y = op.out("y");
  const std::vector<Input> parts{op.in("a"), op.in("b")};
  const int rows = op.integer("axis") == 0 ? 1 : parts[0].rows();
  int next = 0;
  for (int row = 0; row < rows; ++row) {
    for (const Input& part : parts) {
      const int width = part.size() / rows;
      for (int j = 0; j < width; ++j) y[next++] = part[(row * width) + j];
    }
  }
}

void concatenate_backward(Operands& op) {
  const Input g = op.in("g");
  const std::vector<Output> parts{op.out("da"), op.out("db")};
  const int rows = op.integer("axis") == 0 ? 1 : g.rows();
  int next = 0;
  for (int row = 0; row < rows; ++row) {
    for (const Output& part : parts) {
      const int width = part.size() / rows;
      for (int j = 0; j < width; ++j) part[(row * width) + j] += g[next++];
    }
  }
}

// Where each element of `inner` lies in its padded form.
std::vector<int> padded_positions(const Operands& op, const Input& inner) {
  const int top = op.integer("top");
  const int left = op.integer("left");
  const int width = left + inner.columns() + op.integer("right");
  std::vector<int> positions;
  for (int i = 0; i < inner.rows(); ++i) {
    for (int j = 0; j < inner.columns(); ++j) positions.push_back(((top + i) * width) + left + j);
  }
  return positions;
}

void pad(Operands& op) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  for (int i = 0; i < y.size(); ++i) y[i] = 0;
  int i = 0;
  for (const int position : padded_positions(op, x)) y[position] = x[i++];
}

void pad_backward(Operands& op) {
  const Input g = op.in("g");
  const Output dx = op.out("dx");
  int i = 0;
  for (const int position : padded_positions(op, op.in("dx"))) dx[i++] += g[position];
}

void embedding_forward(Operands& op) {
  const Input ids = op.in("ids");
  const Input table = op.in("table");
  const Output y = op.out("y");
  for (int i = 0; i < y.size(); ++i) {
    const std::optional<int> row = index_below(ids[i / table.columns()], table.rows());
    y[i] = row ? table(*row, i % table.columns()) : 0;
  }
}

// Row ids[k] of the target += row k of g.
void scatter_rows(const Input& g, const Input& ids, const Output& target, int width) {
  for (int i = 0; i < g.size(); ++i) {
    const std::optional<int> row = index_below(ids[i / width], target.size() / width);
    if (row) target[(*row * width) + (i % width)] += g[i];
  }
}

// The number that `length` states spell in base `states`; nothing if one is not a state.
std::optional<int> history_number(const Input& sequence, int first, int length, int states) {
  int number = 0;
  for (int i = first; i < first + length; ++i) {
    const std::optional<int> state = index_below(sequence[i], states);
    if (!state) return std::nullopt;
    number = (number * states) + *state;
  }
  return number;
}

void markov_count(Operands& op) {
  const Input sequence = op.in("sequence");
  const Output counts = op.out("counts");
  const int order = op.integer("order");
  const int states = op.integer("states");
  for (int i = 0; i + order < sequence.size(); ++i) {
    if (const auto cell = history_number(sequence, i, order + 1, states)) counts[*cell] += 1;
  }
}

void markov_normalize(Operands& op) {
  const Input counts = op.in("counts");
  const Output table = op.out("table");
  const int states = op.integer("states");
  for (int first = 0; first < table.size(); first += states) {
    Sum sum;
    for (int i = first; i < first + states; ++i) sum.add(counts[i]);
    for (int i = first; i < first + states; ++i) {
      table[i] = sum.total().value == 0 ? Real(1) / states : counts[i] / sum.total();
    }
  }
}

void markov_predict(Operands& op) {
  const Input histories = op.in("histories");
  const Input table = op.in("table");
  const Output y = op.out("y");
  const int order = op.integer("order");
  const int states = op.integer("states");
  for (int i = 0; i < y.size(); ++i) {
    const std::optional<int> row = history_number(histories, i / states * order, order, states);
    y[i] = row ? table[(*row * states) + (i % states)] : 0;
  }
}

}  // namespace

void add_movement_formulas(Formulas& formulas) {
  formulas["LOAD_SAMPLE"] = [](Operands& op) {
    read_block(op.in("data"), op.out("y"), op.integer("index"));
  };
  formulas["STORE_SAMPLE"] = [](Operands& op) {
    add_to_block(op.in("x"), op.out("data"), op.integer("index"));
  };
  formulas["SLICE_ROW"] = [](Operands& op) {
    read_block(op.in("x"), op.out("y"), op.integer("row"));
  };
  formulas["SLICE_ROW_BACKWARD"] = [](Operands& op) {
    add_to_block(op.in("g"), op.out("dx"), op.integer("row"));
  };
  formulas["TRANSPOSE"] = transpose;
  formulas["SLICE_COLUMN"] = slice_column;
  formulas["SLICE_COLUMN_BACKWARD"] = slice_column_backward;
  formulas["STACK_ROWS"] = stack_rows;
  formulas["STACK_ROWS_BACKWARD"] = stack_rows_backward;
  formulas["CONCATENATE"] = concatenate;
  formulas["CONCATENATE_BACKWARD"] = concatenate_backward;
  formulas["PAD2D"] = pad;
  formulas["PAD2D_BACKWARD"] = pad_backward;
  formulas["EMBEDDING_FORWARD"] = embedding_forward;
  formulas["EMBEDDING_BACKWARD"] = [](Operands& op) {
    scatter_rows(op.in("g"), op.in("ids"), op.out("dtable"), op.in("dtable").columns());
  };
  formulas["MAX_POOL_1D_BACKWARD"] = formulas["MAX_POOL_2D_BACKWARD"] = [](Operands& op) {
    scatter_rows(op.in("g"), op.in("where"), op.out("dx"), 1);
  };
  formulas["MARKOV_COUNT"] = markov_count;
  formulas["MARKOV_NORMALIZE"] = markov_normalize;
  formulas["MARKOV_PREDICT"] = markov_predict;
}

}  // namespace capstan::test::model
