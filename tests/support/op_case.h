// One instruction with its tensors, written as the instruction with a shape in each name's place:
//
//   "SCALE_MATRIX [3,5] [3,5] 0.5"
//
// Tensors take their operand's name. One that is overwritten starts as NaN, so that reading it or
// leaving a gap shows; the others are drawn from [-1, 1]. A suffix chooses other values:
//
//   [7]~0.5:2     drawn from [0.5, 2]
//   [7]#-1:4      whole numbers from -1 to 4
//   [7]=1,2,nan   these, repeated
#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/assembler.h"
#include "support/executor.h"
#include "support/tensor.h"

namespace capstan::test {

struct OpCase {
  Instruction instruction;
  Tensors tensors;
};

OpCase parse_case(const std::string& text);

// Each of these runs cases and checks every tensor, inputs included, against the float64 model.
void check_against_model(const OpCase& op_case, std::span<Executor> executors);
void check_on_every_target(const std::vector<std::string>& cases);

// For a caller that loads and runs the case in its own way.
void check_result(const OpCase& op_case, const Executor& executor);

}  // namespace capstan::test
