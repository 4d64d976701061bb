#include "support/model/model.h"

#include <stdexcept>
#include <string_view>
#include <utility>

#include "support/model/operands.h"
#include "support/text.h"

namespace capstan::test::model {
namespace {

Formulas collect_formulas() {
  Formulas formulas;
  add_pointwise_formulas(formulas);
  add_matrix_formulas(formulas);
  add_movement_formulas(formulas);
  add_window_formulas(formulas);
  add_row_formulas(formulas);
  add_norm_formulas(formulas);
  return formulas;
}

}  // namespace

int Input::rows() const {
  int rows = 1;
  for (size_t axis = 0; axis + 1 < shape().size(); ++axis) rows *= shape()[axis];
  return rows;
}

std::vector<Input> Operands::in_list(const char* parameter) {
  std::vector<Input> list;
  for (const std::string& name : names_in(operand(parameter))) list.emplace_back(tensor(name));
  return list;
}

std::vector<Output> Operands::out_list(const char* parameter) {
  std::vector<Output> list;
  for (const std::string& name : names_in(operand(parameter))) list.push_back(output(name));
  return list;
}

Real Operands::real(const char* parameter) const { return parse_float(operand(parameter)); }

Results Operands::take_results() {
  for (const auto& [name, zeros] : missing_gradients_) results_.erase(name);
  return std::move(results_);
}

const std::string& Operands::operand(const char* parameter) const {
  for (size_t i = 0; i < instruction_->operands.size(); ++i) {
    if (instruction_->opcode->parameters[i].name == parameter) return instruction_->operands[i];
  }
  throw std::logic_error(fmt::format("{} has no {}", instruction_->opcode->name, parameter));
}

const Tensor& Operands::tensor(const std::string& name) {
  constexpr std::string_view kSuffix = "_grad";
  if (tensors_->contains(name) || !name.ends_with(kSuffix)) return tensors_->at(name);
  const Tensor& owner = tensors_->at(name.substr(0, name.size() - kSuffix.size()));
  return missing_gradients_.try_emplace(name, filled(owner.shape, 0)).first->second;
}

Output Operands::output(const std::string& name) {
  const Values& before = tensor(name).values;
  return Output(results_.try_emplace(name, before.begin(), before.end()).first->second);
}

std::optional<int> index_below(Real held, int limit) {
  const double index = std::trunc(held.value);
  if (index >= 0 && index < limit) return static_cast<int>(index);
  return std::nullopt;
}

Results evaluate(const Instruction& instruction, const Tensors& tensors) {
  static const Formulas formulas = collect_formulas();
  Operands operands(instruction, tensors);
  formulas.at(instruction.opcode->name)(operands);
  return operands.take_results();
}

}  // namespace capstan::test::model
