#pragma once

#include <cstdint>
#include <vector>

#include "device/machine.h"
#include "ir/program.h"

namespace capstan::device {

// One of CAPSTAN_SERVES*: the plug-in's answer, unless it is not to have the node.
int32_t service_for(const Machine& machine, const Program& program, const Node& node);

// False for a routine if the caller has ruled out all of the CPU's providers.
bool cpu_may_run(const Machine& machine, const Node& node);

// For each node: served by the plug-in, or else generated, or else on the CPU.
std::vector<Place> place_nodes(const Machine& machine, const Program& program);

}  // namespace capstan::device
