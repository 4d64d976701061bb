#include "passes/ranks.h"

#include <algorithm>

#include "ir/hazards.h"
#include "passes/stacking.h"

namespace capstan {

bool is_vector_product(const Program& program, const Node& node) {
  return is_plain_product(program, node) && node.views[0].rows == 1 &&
         node.views[0].col_stride == 1 && node.views[0].cols > 1 &&
         max_stack_rows(int64_t{node.views[0].cols} + node.output().cols) >=
             static_cast<int32_t>(kSmallestBatch);
}

std::vector<int32_t> rank_by_products(const Program& program) {
  Hazards<int32_t> hazards(program);
  std::vector<int32_t> ranks;
  ranks.reserve(program.nodes.size());
  for (const Node& node : program.nodes) {
    int32_t depth = 0;
    hazards.for_each_conflict(node,
                              [&](int, const auto& old) { depth = std::max(depth, old.mark); });
    const int32_t product = is_vector_product(program, node) ? 1 : 0;
    depth += product;
    hazards.record(
        node, [&](int) { return depth; }, [](int32_t a, int32_t b) { return std::max(a, b); });
    ranks.push_back(2 * depth - product);
  }
  return ranks;
}

bool reuses_a_matrix(const Program& program) {
  std::vector<size_t> uses(program.slots.size());
  return std::ranges::any_of(program.nodes, [&](const Node& node) {
    return is_vector_product(program, node) && ++uses[node.views[1].slot] >= kSmallestBatch;
  });
}

void in_both_directions(Program& program, void (*pass)(Program&, bool reversed)) {
  for (const bool reversed : {false, true}) {
    pass(program, reversed);
    std::ranges::reverse(program.nodes);
  }
}

}  // namespace capstan
