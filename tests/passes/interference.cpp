#include "passes/interference.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/text.h"

namespace capstan::test {

Interference::Interference(const std::vector<Variable>& variables, Random& structure,
                           Random& scalars)
    : structure_(structure), scalars_(scalars) {
  for (const Variable& variable : variables) {
    for (const std::string& name : {variable.name, variable.grad()}) {
      shapes_[name] = variable.shape;
      names_.push_back(name);
    }
  }
}

void Interference::disturb(Tape& tape, int percent) {
  for (size_t i = 0; i < tape.size(); ++i) {
    if (!structure_.percent(percent)) continue;
    const auto here = tape.begin() + static_cast<ptrdiff_t>(i);
    switch (structure_.between(0, 7)) {
      case 0:
        std::swap(tape[i], tape[structure_.index(tape.size())]);
        break;
      case 1:
        tape.insert(here, Instruction(tape[structure_.index(i + 1)]));
        break;
      case 2:
      case 3:
        replace_operand(tape[i]);
        break;
      default: {
        // A tensor in use nearby is the likeliest to be part of what a pass wants to move.
        const size_t nearby = std::min(i + structure_.index(3), tape.size() - 1);
        tape.insert(here, instruction_on(structure_.pick(tensor_uses(tape[nearby])).name));
      }
    }
  }
}

Tape Interference::random_tape(int length) {
  Tape tape;
  std::string name = any_name();
  for (int i = 0; i < length; ++i) {
    tape.push_back(instruction_on(name));
    name = structure_.percent(70) ? structure_.pick(tensor_uses(tape.back())).name : any_name();
  }
  return tape;
}

Tape Interference::broken_chain(const std::string& matrix, int length) {
  const Product product = any_product();
  Tape tape;
  for (int i = 0; i < length; ++i) {
    tape.push_back(parse_instruction(product_on(matrix, product, 90)));
    if (structure_.percent(30)) {
      tape.push_back(instruction_on(structure_.pick(tensor_uses(tape.back())).name));
    }
  }
  return tape;
}

Interference::Product Interference::any_product() {
  return structure_.pick({Product::kOuterInto, Product::kOuterInto, Product::kTimesVector,
                          Product::kTransposedTimesVector});
}

std::string Interference::any_name() { return structure_.pick(names_); }

std::string Interference::name_shaped(const Shape& shape, const std::string& otherwise) {
  const size_t start = structure_.index(names_.size());
  for (size_t i = 0; i < names_.size(); ++i) {
    const std::string& name = names_[(start + i) % names_.size()];
    if (shapes_.at(name) == shape) return name;
  }
  return otherwise;
}

Instruction Interference::instruction_on(const std::string& name) {
  std::string text;
  if (shapes_.at(name).size() == 2 && structure_.percent(50)) {
    text =
        structure_.percent(50) ? product_on(name, any_product(), 50) : matrix_instruction_on(name);
  }
  return parse_instruction(text.empty() ? elementwise_on(name) : text);
}

// All of these are continuous and barely grow, so that rounding errors stay small.
std::string Interference::elementwise_on(const std::string& name) {
  std::vector<std::string> names(3);
  for (std::string& other : names) other = name_shaped(shapes_.at(name), name);
  names[structure_.index(3)] = name;
  if (structure_.percent(30)) names[2] = names[0];
  const float scalar = scalars_.pick({0.F, 1.F, -0.5F, scalars_.uniform(-1, 1)});
  const char* pattern = structure_.pick({
      "ZERO_GRAD {2}",
      "ZERO_GRAD {2}",
      "FILL {2} {3}",
      "COPY {0} {2}",
      "ADD {0} {1} {2}",
      "SUBTRACT {0} {1} {2}",
      "MULTIPLY {0} {1} {2}",
      "ADD_INTO {0} {2}",
      "SUBTRACT_INTO {0} {2}",
      "ADD_SCALAR {0} {2} {3}",
      "SCALE_MATRIX {0} {2} {3}",
      "SCALE_MATRIX_BACKWARD {0} {2} {3}",
      "MULTIPLY_BACKWARD {0} {1} {2}",
      "RELU {0} {2}",
      "RELU_BACKWARD {0} {0} {2}",
      "ABS_ELEMENTWISE {0} {2}",
      "TANH {0} {2}",
      "SIGMOID {0} {2}",
      "GELU_FORWARD {0} {2}",
      "GELU_BACKWARD {0} {1} {2}",
      "SOFTMAX_FORWARD {0} {2}",
      "CLAMP_ELEMENTWISE {0} {2} -1 {3}",
      "CLIP_GRAD_VALUE {2} {3}",
      "SGD_UPDATE {2} {0} {3}",
      "STORE_SAMPLE {0} {2} 0",
  });
  return fmt::vformat(pattern, fmt::make_format_args(names[0], names[1], names[2], scalar));
}

// Reads or writes part of the matrix. Returns "" if no tensor has the shape that it takes.
std::string Interference::matrix_instruction_on(const std::string& matrix) {
  const int rows = shapes_.at(matrix)[0];
  const int columns = shapes_.at(matrix)[1];
  const int index = scalars_.between(0, rows - 1);
  using Choice = std::pair<const char*, Shape>;
  const auto [pattern, shape] = structure_.pick<Choice>({
      {"LOAD_SAMPLE {0} {1} {2}", {columns}},
      {"SLICE_ROW {0} {1} {2}", {1, columns}},
      {"STORE_SAMPLE {1} {0} {2}", {columns}},
      {"SLICE_ROW_BACKWARD {1} {0} {2}", {1, columns}},
      {"BROADCAST_ADD {0} {1} {0}", {columns}},
      {"GLOBAL_AVG_POOL_FORWARD {0} {1}", {columns}},
      {"GLOBAL_AVG_POOL_BACKWARD {1} {0}", {columns}},
      {"SUM_REDUCE_ROWS {0} {1}", {rows}},
      {"TRANSPOSE {0} {1}", {columns, rows}},
      {"CONCATENATE_BACKWARD {1} {0} {0} 0 {3}", {2 * rows, columns}},
  });
  const std::string other = name_shaped(shape, "");
  if (other.empty()) return "";
  return fmt::vformat(pattern, fmt::make_format_args(matrix, other, index, rows));
}

// A product with vectors: one more link, perhaps a mismatched one, in a recurrence's chains.
std::string Interference::product_on(const std::string& matrix, Product product,
                                     int percent_plain) {
  const int rows = shapes_.at(matrix)[0];
  const int columns = shapes_.at(matrix)[1];
  const std::string tall = name_shaped({rows}, name_shaped({1, rows}, ""));
  const std::string wide = name_shaped({columns}, name_shaped({1, columns}, ""));
  const bool plain = structure_.percent(percent_plain);
  const char* beta =
      plain && product == Product::kOuterInto ? "1" : structure_.pick({"0", "1", "0", "1", "0.5"});
  const float damped = scalars_.uniform(-1, 1) / std::sqrt(static_cast<float>(rows + columns));
  const float alpha = plain ? 1 : damped;
  if (tall.empty() || wide.empty()) return "";
  const bool tall_is_row = shapes_.at(tall).size() == 2;
  const bool wide_is_row = shapes_.at(wide).size() == 2;
  const auto text = [&](const auto& a, const auto& b, const auto& c, bool ta, bool tb) {
    return fmt::format("MATMUL {} {} {} {:d} {:d} {} {} 0", a, b, c, ta, tb, alpha, beta);
  };
  if (product == Product::kOuterInto) return text(tall, wide, matrix, tall_is_row, !wide_is_row);
  if (product == Product::kTimesVector) {
    return tall_is_row ? text(wide, matrix, tall, !wide_is_row, true)
                       : text(matrix, wide, tall, false, wide_is_row);
  }
  return wide_is_row ? text(tall, matrix, wide, !tall_is_row, false)
                     : text(matrix, tall, wide, true, tall_is_row);
}

// This reuses buffers and makes instructions work in place.
void Interference::replace_operand(Instruction& instruction) {
  const std::vector<TensorUse> uses = tensor_uses(instruction);
  const std::string old_name = structure_.pick(uses).name;
  const std::string sibling = structure_.pick(uses).name;
  const std::string stranger = name_shaped(shapes_.at(old_name), old_name);
  const bool fits = sibling != old_name && shapes_.at(sibling) == shapes_.at(old_name);
  // Most opcodes with several outputs may not be given one tensor for two of them.
  const auto reads = std::ranges::count(uses, Access::kRead, &TensorUse::access);
  if (std::ssize(uses) - reads > 1) return;
  instruction = renamed(instruction, old_name, fits ? sibling : stranger);
}

}  // namespace capstan::test
