#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "ir/hazards.h"
#include "passes/passes.h"
#include "passes/stacking.h"

namespace capstan {
namespace {

constexpr size_t kSmallestBatch = 4;

bool is_vector_product(const Program& program, const Node& node) {
  return is_plain_product(program, node) && node.views[0].rows == 1 &&
         node.views[0].col_stride == 1 && node.views[0].cols > 1 &&
         max_stack_rows(int64_t{node.views[0].cols} + node.output().cols) >=
             static_cast<int32_t>(kSmallestBatch);
}

// Ranks the nodes by how many vector products lie on the longest path to them. Products get the
// odd ranks, so those of one rank are independent, and sorting by rank keeps every dependence.
std::vector<int32_t> rank_by_products(const Program& program) {
  Hazards<int32_t> hazards(program.slots.size());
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

// Stacks the vectors, multiplies once, and hands each row of the result to its owner.
std::vector<Node> batched(Program& program, std::span<const size_t> members) {
  const auto count = static_cast<int32_t>(members.size());
  Node product = program.nodes[members[0]];
  const View vectors = product.views[0] = program.temporary(count, product.views[0].cols);
  const View results = product.views[3] = program.temporary(count, product.views[3].cols);
  product.write = Write::kOverwrite;
  product.merged = count;
  std::vector<Node> nodes;
  for (int32_t row = 0; row < count; ++row) {
    const Node& member = program.nodes[members[row]];
    nodes.push_back(
        copy_for(member, Write::kOverwrite, member.views[0], vectors.row_range(row, 1)));
  }
  nodes.push_back(product);
  for (int32_t row = 0; row < count; ++row) {
    const Node& member = program.nodes[members[row]];
    nodes.push_back(copy_for(member, member.write, results.row_range(row, 1), member.output()));
  }
  return nodes;
}

// Moves products up to the first of their batch. On a reversed program, that moves them down.
void hoist(Program& program, bool reversed) {
  const std::vector<int32_t> ranks = rank_by_products(program);
  std::map<std::pair<int32_t, View>, std::vector<size_t>> siblings;
  for (size_t index = 0; index < ranks.size(); ++index) {
    if (ranks[index] % 2 != 0)
      siblings[{ranks[index], program.nodes[index].views[1]}].push_back(index);
  }
  Replacements replacements;
  for (const auto& [key, members] : siblings) {
    const auto most =
        static_cast<size_t>(max_stack_rows(int64_t{key.second.rows} + key.second.cols));
    for (std::span<const size_t> rest = members; rest.size() >= kSmallestBatch;) {
      const auto batch = rest.first(std::min(most, rest.size()));
      rest = rest.subspan(batch.size());
      for (const size_t member : batch) replacements.try_emplace(member);
      std::vector<Node>& nodes = replacements[batch[0]] = batched(program, batch);
      if (reversed) std::ranges::reverse(nodes);
    }
  }
  if (replacements.empty()) return;
  std::vector<size_t> order = present_order(program);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return ranks[index]; });
  replace_nodes(program, order, replacements);
}

// Cheap, and false for most tapes.
bool reuses_a_matrix(const Program& program) {
  std::vector<size_t> uses(program.slots.size());
  return std::ranges::any_of(program.nodes, [&](const Node& node) {
    return is_vector_product(program, node) && ++uses[node.views[1].slot] >= kSmallestBatch;
  });
}

}  // namespace

void batch_products(Program& program) {
  if (!reuses_a_matrix(program)) return;
  for (const bool reversed : {false, true}) {
    hoist(program, reversed);
    std::ranges::reverse(program.nodes);
  }
}

}  // namespace capstan
