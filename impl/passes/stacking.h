// What the passes that stack vectors into a matrix share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "ir/program.h"

namespace capstan {

// How many rows a stack may have when each takes `row_elements`. A product gains nothing from
// being deeper than this, and the stacks stay small beside the tensors.
inline int32_t max_stack_rows(int64_t row_elements) {
  constexpr int64_t kMaxRows = 128;
  constexpr int64_t kMaxStackElements = 1 << 20;
  return static_cast<int32_t>(std::min(kMaxRows, kMaxStackElements / row_elements));
}

// Whether it is one product of float32 matrices.
inline bool is_single_product(const Node& node) {
  return node.primitive == Primitive::kGemm && node.dtype == DType::kFloat32 && node.batch < 0;
}

// Whether it also has no factor in front.
inline bool is_plain_product(const Program& program, const Node& node) {
  return is_single_product(node) && program.is_constant(node.views[2], 1);
}

// A copy made on behalf of `origin`'s instruction.
inline Node copy_for(const Node& origin, Write write, const View& from, const View& to) {
  Node copy = copy_node(write, from, to);
  copy.instruction = origin.instruction;
  return copy;
}

using Replacements = std::map<size_t, std::vector<Node>>;

// Puts the nodes in `order`, with each one that has a replacement swapped for it.
inline void replace_nodes(Program& program, std::span<const size_t> order,
                          const Replacements& replacements) {
  size_t count = order.size();
  for (const auto& [index, nodes] : replacements) count += nodes.size() - 1;
  std::vector<Node> nodes;
  nodes.reserve(count);
  for (const size_t index : order) {
    const auto replaced = replacements.find(index);
    if (replaced == replacements.end()) {
      nodes.push_back(program.nodes[index]);
    } else {
      nodes.insert(nodes.end(), replaced->second.begin(), replaced->second.end());
    }
  }
  program.nodes = std::move(nodes);
}

inline std::vector<size_t> present_order(const Program& program) {
  std::vector<size_t> order(program.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace capstan
