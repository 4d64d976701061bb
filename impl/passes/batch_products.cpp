#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "passes/passes.h"
#include "passes/ranks.h"
#include "passes/stacking.h"

namespace capstan {
namespace {

// A stack by the rank and the vectors that fill it. Nothing writes them between two products of
// one rank, so an RNN's gates can share it.
using Stacks = std::map<std::pair<int32_t, std::vector<View>>, View>;

// Stacks the vectors, multiplies once, and hands each row of the result to its owner.
std::vector<Node> batched(Program& program, std::span<const size_t> members, int32_t rank,
                          Stacks& stacks) {
  const auto count = static_cast<int32_t>(members.size());
  std::vector<View> vectors;
  for (const size_t member : members) vectors.push_back(program.nodes[member].views[0]);
  std::vector<Node> nodes;
  const auto [stack, added] = stacks.try_emplace({rank, vectors});
  if (added) stack->second = program.temporary(count, vectors[0].cols);
  for (int32_t row = 0; added && row < count; ++row) {
    nodes.push_back(copy_for(program.nodes[members[row]], Write::kOverwrite, vectors[row],
                             stack->second.row_range(row, 1)));
  }
  Node product = program.nodes[members[0]];
  product.views[0] = stack->second;
  const View results = product.views[3] = program.temporary(count, product.views[3].cols);
  product.write = Write::kOverwrite;
  product.merged = count;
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
  std::vector<std::span<const size_t>> batches;
  for (const auto& [key, members] : siblings) {
    const auto most =
        static_cast<size_t>(max_stack_rows(int64_t{key.second.rows} + key.second.cols));
    for (std::span<const size_t> rest = members; rest.size() >= kSmallestBatch;) {
      batches.push_back(rest.first(std::min(most, rest.size())));
      rest = rest.subspan(batches.back().size());
    }
  }
  // In the order that they will run, so that the first to use a stack is the one that fills it.
  std::ranges::sort(batches, [&](auto a, auto b) { return reversed ? a[0] > b[0] : a[0] < b[0]; });
  Replacements replacements;
  Stacks stacks;
  for (const auto batch : batches) {
    for (const size_t member : batch) replacements.try_emplace(member);
    std::vector<Node>& nodes = replacements[batch[0]] =
        batched(program, batch, ranks[batch[0]], stacks);
    if (reversed) std::ranges::reverse(nodes);
  }
  if (replacements.empty()) return;
  std::vector<size_t> order = present_order(program);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return ranks[index]; });
  replace_nodes(program, order, replacements);
}

}  // namespace

void batch_products(Program& program) {
  if (reuses_a_matrix(program)) in_both_directions(program, hoist);
}

}  // namespace capstan
