#pragma once

#include <memory>

#include "backend/backend.h"
#include "cpu/machine.h"
#include "cpu/schedule.h"

namespace capstan::cpu {

// Binds each node to its kernel, in the schedule's order.
std::unique_ptr<Executable> bind(Machine& machine, const Program& program,
                                 const Schedule& schedule);

}  // namespace capstan::cpu
