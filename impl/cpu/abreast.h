#pragma once

#include "ir/program.h"

namespace capstan::cpu {

// Whether the node's kernel gives each index of its batch a lane. That decides the order of its
// sums, so it rests on whole shapes alone.
bool runs_abreast(const Node& node, const Program& program);

}  // namespace capstan::cpu
