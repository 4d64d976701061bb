#include "support/op_case.h"

#include <capstan.h>

#include <cmath>
#include <stdexcept>

#include "support/catch.h"
#include "support/checks.h"
#include "support/model/model.h"
#include "support/text.h"

namespace capstan::test {
namespace {

Tensor parse_tensor(const std::string& text, Access access, Random& random) {
  const size_t close = text.find(']');
  if (close == std::string::npos) throw std::invalid_argument("not a shape: " + text);
  Shape shape;
  for (const std::string& extent : split(text.substr(0, close), "[,")) {
    shape.push_back(std::stoi(extent));
  }
  if (close + 1 == text.size()) {
    return access == Access::kOverwrite ? filled(shape, NAN) : uniform(shape, random);
  }

  Values numbers;
  for (const std::string& number : split(text.substr(close + 2), ":,")) {
    numbers.push_back(parse_float(number));
  }
  const char style = text[close + 1];
  if (style == '~') return uniform(shape, random, numbers.at(0), numbers.at(1));
  Tensor tensor = filled(shape, 0);
  for (size_t i = 0; i < tensor.values.size(); ++i) {
    tensor.values[i] = style == '='
                           ? numbers[i % numbers.size()]
                           : static_cast<float>(random.between(static_cast<int>(numbers.at(0)),
                                                               static_cast<int>(numbers.at(1))));
  }
  return tensor;
}

// Describes the first element that the model does not allow, or returns "".
std::string first_mismatch(const OpCase& op_case, const model::Results& results,
                           const Executor& executor) {
  for (const auto& [name, tensor] : op_case.tensors) {
    const Values actual = executor.read(name);
    const auto result = results.find(name);
    if (result == results.end()) {
      if (!same_bits(actual, tensor.values)) return fmt::format("the input {} changed", name);
      continue;
    }
    for (size_t i = 0; i < actual.size(); ++i) {
      const model::Real expected = result->second[i];
      if (!model::allows(expected, actual[i])) {
        return fmt::format("{}[{}] is {} instead of {:.9g} +- {:.2g} with {}", name, i, actual[i],
                           expected.value, model::tolerance(expected), executor.describe());
      }
    }
  }
  return "";
}

}  // namespace

OpCase parse_case(const std::string& text) {
  OpCase op_case{parse_instruction(text), {}};
  Random random(text.size());
  for (size_t i = 0; i < op_case.instruction.operands.size(); ++i) {
    const Parameter& parameter = op_case.instruction.opcode->parameters[i];
    std::string& operand = op_case.instruction.operands[i];
    if (!operand.starts_with('[')) continue;
    const bool is_list = parameter.type == OperandType::kTensorList;
    std::vector<std::string> names;
    for (const std::string& item : split(operand, is_list ? "+" : "")) {
      names.push_back(is_list ? parameter.name + std::to_string(names.size()) : parameter.name);
      op_case.tensors[names.back()] = parse_tensor(item, parameter.access, random);
    }
    operand = join(names, "+");
  }
  return op_case;
}

void check_against_model(const OpCase& op_case, std::span<Executor> executors) {
  const model::Results results = model::evaluate(op_case.instruction, op_case.tensors);
  for (Executor& executor : executors) {
    executor.free_all();
    executor.load(op_case.tensors);
    const bool refused = executor.try_run(encode({op_case.instruction})) != CAPSTAN_OK;
    const std::string problem =
        refused ? capstan_last_error() : first_mismatch(op_case, results, executor);
    check_no_problem(problem);
    if (!problem.empty()) return;
  }
}

void check_on_every_target(const std::vector<std::string>& cases) {
  std::vector<Executor> executors = executor_per_target();
  for (const std::string& text : cases) {
    INFO(text);
    check_against_model(parse_case(text), executors);
  }
}

void check_result(const OpCase& op_case, const Executor& executor) {
  const model::Results results = model::evaluate(op_case.instruction, op_case.tensors);
  check_no_problem(first_mismatch(op_case, results, executor));
}

}  // namespace capstan::test
