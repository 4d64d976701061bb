#pragma once

#include "ir/program.h"

namespace capstan {

// Where a program's temporaries are at their largest, drops those that can be made again from
// what is kept anyway, such as dropout's draws and an activation's result. Changes no bits.
void recompute(Program& program);

}  // namespace capstan
