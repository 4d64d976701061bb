#include "passes/passes.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "passes/in_place.h"

namespace capstan {
namespace {

// Below this the temporaries stay in a large cache, and reading one back is much the quicker.
constexpr int64_t kSmallestPeakBytes = 32 << 20;
constexpr int32_t kFewestElements = 64 << 10;
constexpr int32_t kNegligibleElements = 16;  // such as the generator's state

int64_t bytes_of(const Slot& slot) {
  return int64_t{slot.elements} * static_cast<int64_t>(element_bytes(slot.dtype));
}

class Recomputer {
 public:
  explicit Recomputer(Program& program)
      : program_(program), last_(last_uses(program)), lives_(program.slots.size()) {}

  void run() {
    survey_writes();
    if (!find_peak()) return;
    survey_reads();
    // Backwards, so that a node which is repeated counts as a reader of its own inputs.
    for (int32_t index = peak_; index >= 0; --index) {
      if (is_worth_repeating(program_.nodes[index], index)) repeat(index);
    }
    insert_repeats();
  }

 private:
  static constexpr int32_t kNever = INT32_MAX;

  struct Life {
    int32_t first_write = kNever;
    int32_t last_write = -1;
    bool is_read_before = false;  // the peak, or at it
    int32_t read_after = kNever;  // the first node to
    int32_t twin = -1;            // the slot that takes its place after the peak
  };

  void survey_writes() {
    for (int32_t index = 0; std::cmp_less(index, program_.nodes.size()); ++index) {
      for (const View& y : program_.nodes[index].outputs()) {
        Life& life = lives_[y.slot];
        life.first_write = std::min(life.first_write, index);
        life.last_write = index;
      }
    }
  }

  bool is_cheap_and_large(const Node& node) const {
    if (node.primitive != Primitive::kMap && node.primitive != Primitive::kRandomUniform)
      return false;
    const int32_t slot = node.output().slot;
    return node.write == Write::kOverwrite && program_.is_temporary(slot) &&
           lives_[slot].first_write == lives_[slot].last_write &&
           program_.slots[slot].elements >= kFewestElements;
  }

  // Of the cheap temporaries. Weights' gradients would put it at the end, where they wait for
  // updates that the back end will move up.
  bool find_peak() {
    std::vector<int64_t> all(program_.nodes.size() + 1);
    std::vector<int64_t> cheap(all.size());
    for (size_t slot = program_.first_temporary(); slot < lives_.size(); ++slot) {
      const int32_t birth = lives_[slot].first_write;
      if (birth == kNever) continue;
      const auto count_in = [&](std::vector<int64_t>& changes) {
        changes[birth] += bytes_of(program_.slots[slot]);
        changes[last_[slot] + 1] -= bytes_of(program_.slots[slot]);
      };
      count_in(all);
      if (is_cheap_and_large(program_.nodes[birth])) count_in(cheap);
    }
    std::partial_sum(cheap.begin(), cheap.end(), cheap.begin());
    peak_ = static_cast<int32_t>(std::ranges::max_element(cheap) - cheap.begin());
    return std::reduce(all.begin(), all.begin() + peak_ + 1) >= kSmallestPeakBytes;
  }

  void survey_reads() {
    for (int32_t index = 0; std::cmp_less(index, program_.nodes.size()); ++index) {
      for (const View& x : program_.nodes[index].inputs()) {
        Life& life = lives_[x.slot];
        life.is_read_before = life.is_read_before || index <= peak_;
        if (index > peak_) life.read_after = std::min(life.read_after, index);
      }
    }
  }

  bool is_worth_repeating(const Node& node, int32_t index) const {
    if (!is_cheap_and_large(node)) return false;
    const Life& life = lives_[node.output().slot];
    if (!life.is_read_before || life.read_after == kNever) return false;
    return std::ranges::all_of(node.inputs(), [&](const View& x) {
      return lives_[x.slot].last_write < index &&
             (!program_.is_temporary(x.slot) || last_[x.slot] >= life.read_after ||
              program_.slots[x.slot].elements <= kNegligibleElements);
    });
  }

  void repeat(int32_t index) {
    const Node& node = program_.nodes[index];
    const Slot slot = program_.slots[node.output().slot];
    Life& life = lives_[node.output().slot];
    life.twin = program_.temporary(1, slot.elements, slot.dtype).slot;
    for (const View& x : node.inputs())
      lives_[x.slot].read_after = std::min(lives_[x.slot].read_after, life.read_after);
    repeats_.emplace_back(life.read_after, index);
  }

  Node on_twins(Node node) const {
    for (View& view : node.operands()) {
      if (lives_[view.slot].twin >= 0) view.slot = lives_[view.slot].twin;
    }
    return node;
  }

  void insert_repeats() {
    std::ranges::sort(repeats_);
    const std::vector<Node> given = std::exchange(program_.nodes, {});
    auto next = repeats_.begin();
    for (int32_t index = 0; std::cmp_less(index, given.size()); ++index) {
      for (; next != repeats_.end() && next->first == index; ++next)
        program_.nodes.push_back(on_twins(given[next->second]));
      program_.nodes.push_back(index > peak_ ? on_twins(given[index]) : given[index]);
    }
  }

  Program& program_;
  std::vector<int32_t> last_;
  std::vector<Life> lives_;
  std::vector<std::pair<int32_t, int32_t>> repeats_;  // the node to go before, and to repeat
  int32_t peak_ = 0;
};

}  // namespace

void recompute(Program& program) {
  const auto temporaries = std::span(program.slots).subspan(program.first_temporary());
  const auto is_large = [](const Slot& slot) { return slot.elements >= kFewestElements; };
  if (!program.nodes.empty() && std::ranges::any_of(temporaries, is_large))
    Recomputer(program).run();
}

}  // namespace capstan
