#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "passes/passes.h"

namespace capstan {
namespace {

class ZeroTracker {
 public:
  explicit ZeroTracker(Program& program) : program_(program), slots_(program.slots.size()) {
    for (Slot& slot : program.slots) slot.needs_memory = false;
  }

  void run() {
    const std::vector<Node> original = std::exchange(program_.nodes, {});
    program_.nodes.reserve(original.size());
    for (const Node& node : original) visit(node);
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      program_.slots[slot].ends_zero = slots_[slot].state == State::kZero;
      if (slots_[slot].state == State::kAsGiven) program_.slots[slot].needs_memory = true;
    }
  }

 private:
  enum class State : uint8_t { kAsGiven, kZero, kStored };

  struct Knowledge {
    State state = State::kAsGiven;
    const Node* skipped_fill = nullptr;  // when the state is kZero
  };

  bool fills_with_zero(const Node& node) const {
    return node.is_copy() && node.batch < 0 && program_.is_constant(node.views[0], 0) &&
           program_.covers_slot(node.output());
  }

  void visit(const Node& original) {
    if (fills_with_zero(original)) {
      slots_[original.output().slot] = {State::kZero, &original};
      return;
    }
    Node node = original;
    for (const View& input : node.inputs()) store_zeros(input.slot);
    const bool whole = node.write != Write::kUpdate && !traits_of(node.primitive).scatters;
    for (const View& output : node.outputs()) {
      if (!whole || !program_.covers_slot(output)) store_zeros(output.slot);
      const State before = std::exchange(slots_[output.slot].state, State::kStored);
      if (node.write != Write::kAccumulate) continue;
      if (before == State::kZero) node.write = Write::kAccumulateOnZero;
      if (before == State::kAsGiven) node.write = Write::kAccumulateMaybeZero;
    }
    program_.nodes.push_back(node);
  }

  void store_zeros(int32_t slot) {
    const State before = std::exchange(slots_[slot].state, State::kStored);
    if (before == State::kAsGiven) program_.slots[slot].needs_memory = true;
    if (before == State::kZero) program_.nodes.push_back(*slots_[slot].skipped_fill);
  }

  Program& program_;
  std::vector<Knowledge> slots_;
};

}  // namespace

void elide_zeros(Program& program) {
  // A run that stops early would leave the bits saying what had not happened.
  const auto can_stop = [](const Node& node) { return traits_of(node.primitive).can_stop(); };
  if (std::ranges::none_of(program.nodes, can_stop)) ZeroTracker(program).run();
}

}  // namespace capstan
