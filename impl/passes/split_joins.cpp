#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "passes/passes.h"
#include "passes/ranks.h"
#include "passes/stacking.h"

namespace capstan {
namespace {

// Less of a matrix than this is streamed as quickly as its vectors could be stacked.
constexpr int64_t kSmallestShare = 2048;

// A stretch of a vector, and the rank of the copy that fills it or empties it.
struct Stretch {
  int32_t first;
  int32_t count;
  int32_t rank;
};

struct Join {
  size_t product;
  Stretch early;
  Stretch late;
};

std::optional<Join> as_join(size_t product, const View& vector, const std::vector<Stretch>& parts) {
  if (parts.size() != 2 || vector.offset != 0) return std::nullopt;
  const auto [low, high] = std::ranges::minmax(parts, {}, &Stretch::first);
  if (low.first != 0 || high.first != low.count || high.first + high.count != vector.cols) {
    return std::nullopt;
  }
  if (low.rank == high.rank) return std::nullopt;
  return low.rank < high.rank ? Join{product, low, high} : Join{product, high, low};
}

// The product for one stretch of its input, or if reversed of its output.
Node restricted(Node product, const Stretch& stretch, bool reversed) {
  View& vector = product.views[reversed ? 3 : 0];
  View& matrix = product.views[1];
  vector = vector.col_range(stretch.first, stretch.count);
  matrix = reversed ? matrix.col_range(stretch.first, stretch.count)
                    : matrix.row_range(stretch.first, stretch.count);
  return product;
}

// By the rank of their early stretch, and their matrix.
using Batches = std::map<std::pair<int32_t, View>, std::vector<Join>>;

// Cutting a product in two is right wherever it is done, so the search need only be a good guess.
Batches find_joins(const Program& program, bool reversed) {
  const std::vector<int32_t> ranks = rank_by_products(program);
  std::map<int32_t, std::vector<Stretch>> stretches;  // by slot
  Batches batches;
  for (size_t index = 0; index < program.nodes.size(); ++index) {
    const Node& node = program.nodes[index];
    if (node.primitive == Primitive::kMap) {
      const View& part = reversed ? node.views[0] : node.output();
      if (part.rows != 1 || part.slot == Program::kScalarSlot || program.covers_slot(part))
        continue;
      stretches[part.slot].push_back({part.offset, part.cols, ranks[index]});
    } else if (is_vector_product(program, node)) {
      const View& vector = node.views[reversed ? 3 : 0];
      const auto parts = stretches.find(vector.slot);
      const auto join =
          parts != stretches.end() ? as_join(index, vector, parts->second) : std::nullopt;
      if (join && node.views[1].elements() / vector.cols * join->early.count >= kSmallestShare) {
        batches[{join->early.rank, node.views[1]}].push_back(*join);
      }
    }
  }
  return batches;
}

void split(Program& program, bool reversed) {
  Replacements replacements;
  for (const auto& [key, joins] : find_joins(program, reversed)) {
    if (joins.size() < kSmallestBatch) continue;
    for (const Join& join : joins) {
      const Node& product = program.nodes[join.product];
      Node late = restricted(product, join.late, reversed);
      if (!reversed) late.write = Write::kAccumulate;
      replacements[join.product] = {restricted(product, join.early, reversed), late};
    }
  }
  if (!replacements.empty()) replace_nodes(program, present_order(program), replacements);
}

}  // namespace

void split_joins(Program& program) {
  if (reuses_a_matrix(program)) in_both_directions(program, split);
}

}  // namespace capstan
