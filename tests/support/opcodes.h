// The tests' own copy of the protocol's opcode table, so that a slip in the library's shows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace capstan::test {

enum class OperandType : uint8_t { kTensor, kTensorList, kInteger, kFloat, kFlag };
enum class Access : uint8_t { kRead, kOverwrite, kUpdate };

struct Parameter {
  std::string name;
  OperandType type = OperandType::kTensor;
  Access access = Access::kRead;
};

struct Opcode {
  int32_t code = 0;
  std::string name;
  std::vector<Parameter> parameters;
};

const std::vector<Opcode>& all_opcodes();
const Opcode& opcode_named(const std::string& name);

}  // namespace capstan::test
