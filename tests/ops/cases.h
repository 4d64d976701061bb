// Legal instructions, in the notation of support/op_case.h.
#pragma once

#include <string>
#include <vector>

namespace capstan::test {

using Cases = std::vector<std::string>;

// Every opcode at sizes on both sides of each vector width, and at rank 0 and size 0.
Cases small_cases();

// Every opcode at sizes that are worth splitting across threads.
Cases large_cases();

// The first case of each opcode, which has no empty tensor.
Cases one_case_per_opcode();

}  // namespace capstan::test
