// What one instruction does according to the tape protocol, in plain float64 loops.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/assembler.h"
#include "support/model/real.h"
#include "support/tensor.h"

namespace capstan::test::model {

// The new contents of each tensor that the instruction writes.
using Results = std::map<std::string, std::vector<Real>>;

// The instruction must be legal.
Results evaluate(const Instruction& instruction, const Tensors& tensors);

}  // namespace capstan::test::model
