#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace capstan {

class Lowering;

enum class OperandKind : uint8_t {
  kTensor,
  kOptionalTensor,  // an empty name stands for none
  kTensorList,
  kInteger,      // part of a plan's structure
  kFlag,         // likewise
  kFloat,        // a parameter, which may change from run to run of one plan
  kCounter,      // an integer parameter
  kCoefficient,  // a float that is structure when it is 0 or 1, and a parameter otherwise
};

enum class Effect : uint8_t { kRead, kOverwrite, kAccumulate, kUpdate };

struct OperandSpec {
  std::string_view name;
  OperandKind kind;
  Effect effect;
};

// Everything about one opcode. The decoder, checker, disassembler and reference derive from it.
struct Op {
  // `operand_list` names the operands in tape order. A tensor that is written starts with `=`
  // (overwritten), `+` (added to) or `~` (read and rewritten), and ends in `[]` if it is a list
  // or `?` if it is optional. Scalars end in `:int`, `:flag`, `:float`, `:counter` or
  // `:coefficient`.
  Op(int32_t opcode, std::string_view op_name, std::string_view operand_list,
     std::string_view documentation, std::function<void(Lowering&)> lowering);

  int32_t code;
  std::string_view name;
  std::string_view signature;
  std::vector<OperandSpec> operands;
  std::string_view doc;
  std::function<void(Lowering&)> lower;  // checks shapes, then emits primitives
};

// Ordered by opcode.
std::span<const Op> all_ops();
const Op* find_op(int32_t code);

}  // namespace capstan
