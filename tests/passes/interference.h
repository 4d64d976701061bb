// Random edits that keep a tape legal but break the patterns in it, which a pass must notice.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "passes/network.h"
#include "support/random.h"

namespace capstan::test {

class Interference {
 public:
  // Edits name these variables and their gradients. The two generators are as in architectures.h.
  Interference(const std::vector<Variable>& variables, Random& structure, Random& scalars);

  // Edits each place in the tape with this chance.
  void disturb(Tape& tape, int percent);
  Tape random_tape(int length);
  // Products of one kind on the matrix, which are closer together than any network has them, with
  // other uses of their operands in between.
  Tape broken_chain(const std::string& matrix, int length);

 private:
  enum class Product : uint8_t { kOuterInto, kTimesVector, kTransposedTimesVector };

  Product any_product();
  std::string any_name();
  std::string name_shaped(const Shape& shape, const std::string& otherwise);
  Instruction instruction_on(const std::string& name);
  std::string elementwise_on(const std::string& name);
  std::string matrix_instruction_on(const std::string& matrix);
  std::string product_on(const std::string& matrix, Product product, int percent_plain);
  void replace_operand(Instruction& instruction);

  std::map<std::string, Shape> shapes_;
  std::vector<std::string> names_;
  Random& structure_;
  Random& scalars_;
};

}  // namespace capstan::test
