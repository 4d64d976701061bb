// Every opcode with operands that are shared, missing or just zeroed.
#include <utility>

#include "ops/cases.h"
#include "support/catch.h"
#include "support/op_case.h"
#include "support/text.h"

namespace capstan::test {
namespace {

// Uses the tensor `kept` wherever the case used `dropped`.
OpCase merged(OpCase op_case, const std::string& kept, const std::string& dropped) {
  op_case.instruction = renamed(op_case.instruction, dropped, kept);
  op_case.tensors.erase(dropped);
  return op_case;
}

bool may_share_outputs(const Opcode& opcode) {
  return opcode.name == "DIVIDE_BACKWARD" || opcode.name == "STACK_ROWS_BACKWARD" ||
         opcode.name == "CONCATENATE_BACKWARD";
}

void check_shared_operands(const Cases& cases) {
  Executor executor;
  for (const std::string& text : cases) {
    INFO(text);
    const OpCase op_case = parse_case(text);
    const std::vector<TensorUse> uses = tensor_uses(op_case.instruction);
    for (const TensorUse& kept : uses) {
      if (kept.access != Access::kRead && !may_share_outputs(*op_case.instruction.opcode)) continue;
      for (const TensorUse& output : uses) {
        if (output.access == Access::kRead || output.name == kept.name) continue;
        if (op_case.tensors.at(kept.name).shape != op_case.tensors.at(output.name).shape) continue;
        INFO(output.name << " is " << kept.name);
        check_against_model(merged(op_case, kept.name, output.name), {&executor, 1});
      }
    }
  }
}

// What follows does not depend on where a vector ends, so a sample of the sizes will do.
Cases sampled_cases() {
  constexpr size_t kStride = 3;
  Cases cases = one_case_per_opcode();
  const Cases all = small_cases();
  for (size_t i = 0; i < all.size(); i += kStride) cases.push_back(all[i]);
  return cases;
}

TEST_CASE("an output may be an input too", "[ops]") { check_shared_operands(small_cases()); }

TEST_CASE("an output may be an input too when threads share the work", "[ops][threads]") {
  check_shared_operands(large_cases());
}

TEST_CASE("every operand of an elementwise opcode may be one tensor", "[ops]") {
  std::vector<Executor> executors = executor_per_target();
  Random random(1);
  for (const char* text :
       {"ADD t t t", "SUBTRACT t t t", "MULTIPLY t t t", "DIVIDE t t t", "MULTIPLY_BACKWARD t t t",
        "DIVIDE_BACKWARD t t t t t", "SOFTMAX_BACKWARD t t t", "MATMUL t t t 1 0 0.5 1 0"}) {
    INFO(text);
    check_against_model({parse_instruction(text), {{"t", uniform({19, 19}, random)}}}, executors);
  }
}

TEST_CASE("a gradient that was never loaded reads as zeros and drops writes", "[ops]") {
  Executor executor;
  for (const std::string& text : sampled_cases()) {
    INFO(text);
    const OpCase op_case = parse_case(text);
    for (const auto& [name, tensor] : op_case.tensors) {
      INFO("with " << name << "_grad");
      const OpCase changed{renamed(op_case.instruction, name, name + "_grad"), op_case.tensors};
      check_against_model(changed, {&executor, 1});
      CHECK_FALSE(contains(executor.names(), "_grad"));
    }
  }
}

TEST_CASE("any operand may have just been zeroed", "[ops]") {
  Executor executor;
  for (const std::string& text : sampled_cases()) {
    INFO(text);
    const OpCase op_case = parse_case(text);
    for (const auto& [name, tensor] : op_case.tensors) {
      OpCase zeroed = op_case;
      zeroed.tensors[name] = filled(tensor.shape, 0);
      for (const bool same_tape : {true, false}) {
        CAPTURE(name, same_tape);
        Tape tape{parse_instruction("ZERO_GRAD " + name)};
        executor.load(op_case.tensors);
        if (!same_tape) executor.run(encode(std::exchange(tape, {})));
        tape.push_back(op_case.instruction);
        executor.run(encode(tape));
        check_result(zeroed, executor);
      }
    }
  }
}

}  // namespace
}  // namespace capstan::test
