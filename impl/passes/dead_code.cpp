#include <algorithm>
#include <vector>

#include "passes/passes.h"

namespace capstan {

void remove_dead_code(Program& program) {
  std::vector<bool> wanted(program.slots.size());
  std::fill_n(wanted.begin(), program.first_temporary(), true);
  std::vector<Node>& nodes = program.nodes;
  auto first_kept = nodes.end();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!traits_of(node->primitive).checks &&
        std::ranges::none_of(node->outputs(), [&](const View& y) { return wanted[y.slot]; })) {
      continue;
    }
    for (const View& view : node->operands()) wanted[view.slot] = true;
    *--first_kept = *node;
  }
  nodes.erase(nodes.begin(), first_kept);
}

}  // namespace capstan
