// Tapes written as text, such as "ZERO_GRAD y; STACK_ROWS a+b y 0; SCALE_MATRIX y y 0.5".
// Operands come in the protocol's order. "+" joins a list, and "-" is an empty name or list.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/opcodes.h"

namespace capstan::test {

using Bytes = std::vector<uint8_t>;

struct Instruction {
  const Opcode* opcode = nullptr;
  std::vector<std::string> operands;
};

using Tape = std::vector<Instruction>;

struct TensorUse {
  std::string name;
  Access access = Access::kRead;
};

Instruction parse_instruction(std::string_view text);
Tape parse_tape(std::string_view text);
std::string to_text(const Instruction& instruction);

// The names in a tensor or tensor-list operand.
std::vector<std::string> names_in(const std::string& operand);
std::vector<TensorUse> tensor_uses(const Instruction& instruction);
Instruction renamed(Instruction instruction, const std::string& from, const std::string& to);

void append_integer(Bytes& bytes, int32_t value);
Bytes encode(const Tape& tape);
Bytes assemble(std::string_view text);

inline int32_t length_of(const Bytes& bytes) { return static_cast<int32_t>(bytes.size()); }

}  // namespace capstan::test
