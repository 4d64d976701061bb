#pragma once

#include <functional>
#include <vector>

#include "ir/program.h"

namespace capstan::gpu {

// Turns transposes into copies, sorts into a kernel for each round of merging, and small solves
// into their steps. Served nodes are left alone; the result says which they are.
std::vector<bool> simplify(Program& program, const std::function<bool(const Node&)>& is_served);

}  // namespace capstan::gpu
