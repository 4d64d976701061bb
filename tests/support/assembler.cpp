#include "support/assembler.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "support/text.h"

namespace capstan::test {
namespace {

bool holds_tensors(const Parameter& parameter) {
  return parameter.type == OperandType::kTensor || parameter.type == OperandType::kTensorList;
}

void append_little_endian(Bytes& bytes, size_t value, unsigned width) {
  for (unsigned i = 0; i < width; ++i) bytes.push_back(static_cast<uint8_t>(value >> (8 * i)));
}

void append_name(Bytes& bytes, const std::string& name) {
  append_little_endian(bytes, name.size(), 2);
  bytes.insert(bytes.end(), name.begin(), name.end());
}

void append_operand(Bytes& bytes, OperandType type, const std::string& operand) {
  switch (type) {
    case OperandType::kTensor:
      append_name(bytes, operand == "-" ? "" : operand);
      break;
    case OperandType::kTensorList:
      append_little_endian(bytes, names_in(operand).size(), 4);
      for (const std::string& name : names_in(operand)) append_name(bytes, name);
      break;
    case OperandType::kInteger:
      append_integer(bytes, std::stoi(operand));
      break;
    case OperandType::kFloat:
      append_integer(bytes, std::bit_cast<int32_t>(parse_float(operand)));
      break;
    case OperandType::kFlag:
      bytes.push_back(static_cast<uint8_t>(std::stoi(operand)));
      break;
  }
}

}  // namespace

Instruction parse_instruction(std::string_view text) {
  const std::vector<std::string> words = split(text, " ");
  Instruction instruction{&opcode_named(words.at(0)), {words.begin() + 1, words.end()}};
  if (instruction.operands.size() != instruction.opcode->parameters.size()) {
    throw std::invalid_argument(fmt::format("wrong number of operands: {}", text));
  }
  return instruction;
}

Tape parse_tape(std::string_view text) {
  Tape tape;
  for (const std::string& line : split(text, ";")) tape.push_back(parse_instruction(line));
  return tape;
}

std::string to_text(const Instruction& instruction) {
  return instruction.opcode->name + " " + join(instruction.operands, " ");
}

std::vector<std::string> names_in(const std::string& operand) {
  return operand == "-" ? std::vector<std::string>{} : split(operand, "+");
}

std::vector<TensorUse> tensor_uses(const Instruction& instruction) {
  std::vector<TensorUse> uses;
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    const Parameter& parameter = instruction.opcode->parameters[i];
    if (!holds_tensors(parameter)) continue;
    for (const std::string& name : names_in(instruction.operands[i])) {
      uses.push_back({name, parameter.access});
    }
  }
  return uses;
}

Instruction renamed(Instruction instruction, const std::string& from, const std::string& to) {
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    if (!holds_tensors(instruction.opcode->parameters[i])) continue;
    std::vector<std::string> names = split(instruction.operands[i], "+");
    std::ranges::replace(names, from, to);
    instruction.operands[i] = join(names, "+");
  }
  return instruction;
}

void append_integer(Bytes& bytes, int32_t value) {
  append_little_endian(bytes, static_cast<uint32_t>(value), 4);
}

Bytes encode(const Tape& tape) {
  Bytes bytes;
  for (const Instruction& instruction : tape) {
    append_integer(bytes, instruction.opcode->code);
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      append_operand(bytes, instruction.opcode->parameters[i].type, instruction.operands[i]);
    }
  }
  return bytes;
}

Bytes assemble(std::string_view text) { return encode(parse_tape(text)); }

}  // namespace capstan::test
