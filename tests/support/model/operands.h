// What an opcode's formula sees: its operands, under the names that the protocol gives them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/model/model.h"

namespace capstan::test::model {

// A tensor as it was before the instruction.
class Input {
 public:
  explicit Input(const Tensor& tensor) : tensor_(&tensor) {}

  Real operator[](int i) const { return tensor_->values.at(static_cast<size_t>(i)); }
  Real operator()(int row, int column) const { return (*this)[(row * columns()) + column]; }

  [[nodiscard]] const Shape& shape() const { return tensor_->shape; }
  [[nodiscard]] int size() const { return static_cast<int>(tensor_->values.size()); }
  // Rows are runs along the last axis.
  [[nodiscard]] int columns() const { return shape().empty() ? 1 : shape().back(); }
  [[nodiscard]] int rows() const;
  // The extent of the last axis but one.
  [[nodiscard]] int height() const { return shape().at(shape().size() - 2); }

 private:
  const Tensor* tensor_;
};

// A tensor as the instruction leaves it. Outputs with one name share their elements.
class Output {
 public:
  explicit Output(std::vector<Real>& elements) : elements_(&elements) {}

  Real& operator[](int i) const { return elements_->at(static_cast<size_t>(i)); }
  [[nodiscard]] int size() const { return static_cast<int>(elements_->size()); }

 private:
  std::vector<Real>* elements_;
};

class Operands {
 public:
  Operands(const Instruction& instruction, const Tensors& tensors)
      : instruction_(&instruction), tensors_(&tensors) {}

  Input in(const char* parameter) { return Input(tensor(operand(parameter))); }
  Output out(const char* parameter) { return output(operand(parameter)); }
  std::vector<Input> in_list(const char* parameter);
  std::vector<Output> out_list(const char* parameter);

  [[nodiscard]] bool has(const char* parameter) const { return operand(parameter) != "-"; }
  [[nodiscard]] int integer(const char* parameter) const { return std::stoi(operand(parameter)); }
  [[nodiscard]] bool flag(const char* parameter) const { return integer(parameter) != 0; }
  [[nodiscard]] Real real(const char* parameter) const;

  Results take_results();

 private:
  [[nodiscard]] const std::string& operand(const char* parameter) const;
  const Tensor& tensor(const std::string& name);
  Output output(const std::string& name);

  const Instruction* instruction_;
  const Tensors* tensors_;
  Tensors missing_gradients_;
  Results results_;
};

// An index held in a tensor, truncated; nothing if it is NaN or outside [0, limit).
std::optional<int> index_below(Real held, int limit);

using Formula = void (*)(Operands&);
using Formulas = std::map<std::string, Formula>;

void add_pointwise_formulas(Formulas& formulas);
void add_matrix_formulas(Formulas& formulas);
void add_movement_formulas(Formulas& formulas);
void add_window_formulas(Formulas& formulas);
void add_row_formulas(Formulas& formulas);
void add_norm_formulas(Formulas& formulas);

}  // namespace capstan::test::model
