#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "passes/passes.h"
#include "passes/stacking.h"

namespace capstan {
namespace {

// Each factor is copied into its stack where its product stood, so later writes to it do no harm.
// The merged product takes the place of the last one; nothing between them touches the target.
class UpdateMerger {
 public:
  explicit UpdateMerger(Program& program)
      : program_(program), open_(program.slots.size()), versions_(program.slots.size()) {}

  void run() {
    for (size_t index = 0; index < program_.nodes.size(); ++index) visit(index);
    for (Chain& chain : open_) close(chain);
    if (closed_.empty()) return;
    // A chain may use the stack of one that ends before it, which is complete by then.
    std::ranges::sort(closed_, {}, [](const Chain& chain) { return chain.members.back(); });
    for (const Chain& chain : closed_) merge(chain);
    replace_nodes(program_, present_order(program_), replacements_);
  }

 private:
  static constexpr size_t kShortestChain = 3;

  // Rows of a factor, and how often their slot had been written when they were read.
  using Contents = std::vector<std::pair<View, int32_t>>;

  struct Chain {
    std::vector<size_t> members;
    std::array<Contents, 2> factors;
    int32_t depth = 0;
  };

  static std::array<View, 2> factor_rows(const Node& node) {
    return {node.views[0].transposed(), node.views[1]};
  }

  // Thin enough that reading and writing the target costs more than copying the factors.
  bool is_thin_update(const Node& node) const {
    if (!is_plain_product(program_, node) || node.write != Write::kAccumulate) return false;
    const auto [left, right] = factor_rows(node);
    return left.col_stride == 1 && right.col_stride == 1 && left.rows <= 8 &&
           std::min(left.cols, right.cols) >= 4 * left.rows;
  }

  bool extends(const Chain& chain, const Node& node) const {
    const View& c = node.output();
    return !chain.members.empty() && program_.nodes[chain.members[0]].output() == c &&
           chain.depth + node.views[1].rows <= max_stack_rows(int64_t{c.rows} + c.cols);
  }

  void visit(size_t index) {
    const Node& node = program_.nodes[index];
    const bool thin = is_thin_update(node);
    for (const View& input : node.inputs()) close(open_[input.slot]);
    for (const View& output : node.outputs()) {
      if (!thin || !extends(open_[output.slot], node)) close(open_[output.slot]);
      ++versions_[output.slot];
    }
    if (!thin) return;
    Chain& chain = open_[node.output().slot];
    chain.members.push_back(index);
    chain.depth += node.views[1].rows;
    for (size_t side = 0; side < 2; ++side) {
      const View rows = factor_rows(node)[side];
      chain.factors[side].emplace_back(rows, versions_[rows.slot]);
    }
  }

  void close(Chain& chain) {
    if (chain.members.size() >= kShortestChain) closed_.push_back(chain);
    if (!chain.members.empty()) chain = {};
  }

  View stack(const Chain& chain, const Contents& contents) {
    const auto [entry, added] = stacks_.try_emplace(contents);
    if (!added) return entry->second;
    entry->second = program_.temporary(chain.depth, contents[0].first.cols);
    int32_t row = 0;
    for (size_t i = 0; i < contents.size(); ++i) {
      const View& rows = contents[i].first;
      replacements_[chain.members[i]].push_back(copy_for(program_.nodes[chain.members[i]],
                                                         Write::kOverwrite, rows,
                                                         entry->second.row_range(row, rows.rows)));
      row += rows.rows;
    }
    return entry->second;
  }

  void merge(const Chain& chain) {
    for (const size_t member : chain.members) replacements_.try_emplace(member);
    Node product = program_.nodes[chain.members.back()];
    product.views[0] = stack(chain, chain.factors[0]).transposed();
    product.views[1] = stack(chain, chain.factors[1]);
    product.merged = static_cast<int32_t>(chain.members.size());
    replacements_[chain.members.back()].push_back(product);
  }

  Program& program_;
  std::vector<Chain> open_;  // by the target's slot
  std::vector<int32_t> versions_;
  std::vector<Chain> closed_;
  std::map<Contents, View> stacks_;
  Replacements replacements_;
};

}  // namespace

void merge_updates(Program& program) {
  const auto products = std::ranges::count(program.nodes, Primitive::kGemm, &Node::primitive);
  if (products > 1) UpdateMerger(program).run();
}

}  // namespace capstan
