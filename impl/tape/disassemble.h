#pragma once

#include <string>
#include <vector>

#include "ops/listing.h"

namespace capstan {

// A line an instruction, such as `3: ADD_SCALAR x="a" y="b" s=0.5`.
std::vector<std::string> disassemble(const Listing& listing);

}  // namespace capstan
