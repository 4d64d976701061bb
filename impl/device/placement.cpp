#include "device/placement.h"

#include <algorithm>

#include "device/served.h"

namespace capstan::device {
namespace {

bool allows(const Machine& machine, std::string_view provider) {
  return machine.cpu->providers().allows(provider);
}

bool may_generate(const Machine& machine, const Node& node) {
  if (traits_of(node.primitive).is_routine && !allows(machine, Providers::kOwn)) return false;
  return machine.generates && gpu::can_generate(node, machine.target);
}

// A plug-in makes a call for each matrix, and at these sizes a core is done sooner than a call is.
bool is_routine_on_many_small_matrices(const Program& program, const Node& node) {
  constexpr int32_t kFewestMatrices = 16;
  constexpr int64_t kMostElements = int64_t{128} * 128;
  return traits_of(node.primitive).is_routine && program.repeats(node) >= kFewestMatrices &&
         std::ranges::all_of(node.operands(),
                             [](const View& x) { return x.elements() <= kMostElements; });
}

Place place_of(const Machine& machine, const Program& program, const Node& node) {
  if (node.primitive == Primitive::kUserKernel) return Place::kUser;
  if (service_for(machine, program, node) != CAPSTAN_SERVES_NOT) return Place::kServed;
  if (may_generate(machine, node)) return Place::kGenerated;
  if (machine.options.falls_back) return Place::kCpu;
  fail(Status::kUnavailable,
       "instruction {}: the {} back end has no {} in {}, and CAPSTAN_FALLBACK=0 rules out the CPU",
       node.instruction, machine.context.plugin().name(), traits_of(node.primitive).name,
       name_of(node.dtype));
}

}  // namespace

int32_t service_for(const Machine& machine, const Program& program, const Node& node) {
  if (!allows(machine, machine.context.plugin().name())) return CAPSTAN_SERVES_NOT;
  if (is_routine_on_many_small_matrices(program, node) &&
      (may_generate(machine, node) || (machine.options.falls_back && cpu_may_run(machine, node)))) {
    return CAPSTAN_SERVES_NOT;
  }
  return ask_if_served(machine.context, program, node);
}

bool cpu_may_run(const Machine& machine, const Node& node) {
  return !traits_of(node.primitive).is_routine || allows(machine, Providers::kEigen) ||
         machine.cpu->providers().lapack() != nullptr;
}

std::vector<Place> place_nodes(const Machine& machine, const Program& program) {
  std::vector<Place> places;
  places.reserve(program.nodes.size());
  for (const Node& node : program.nodes) places.push_back(place_of(machine, program, node));
  return places;
}

}  // namespace capstan::device
