#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "passes/in_place.h"
#include "passes/passes.h"

namespace capstan {
namespace {

class ResultPlacer {
 public:
  explicit ResultPlacer(Program& program)
      : program_(program), last_(last_uses(program)), slots_(program.slots.size()) {}

  void run() {
    std::vector<Node>& nodes = program_.nodes;
    std::vector<bool> dropped(nodes.size());
    for (int32_t index = 0; std::cmp_less(index, nodes.size()); ++index) {
      const Node& node = nodes[index];
      if (traits_of(node.primitive).can_stop()) last_check_ = index;
      dropped[index] = can_run_in_place(node) && place_an_input(index) && node.is_copy();
      for (int operand = 0; operand < node.operand_count; ++operand) {
        Life& life = slots_[node.views[operand].slot];
        life.first = std::min(life.first, index);
        life.latest = index;
        life.end = std::max(life.end, program_.reach(node, operand).end());
      }
    }
    std::erase_if(nodes, [&](const Node& node) { return dropped[&node - nodes.data()]; });
    for (Node& node : nodes) {
      for (View& view : node.operands()) {
        for (; slots_[view.slot].home >= 0; view.slot = slots_[view.slot].home)
          view.offset += slots_[view.slot].offset;
      }
    }
  }

 private:
  // Parts of one slot are harder to schedule than slots of their own.
  static constexpr int64_t kSmallestPart = 4096;

  // Before the node in hand.
  struct Life {
    int32_t first = INT32_MAX;
    int32_t latest = -1;
    int64_t end = 0;  // of all that has been touched
    int32_t home = -1;
    int32_t offset = 0;
  };

  bool place_an_input(int32_t index) {
    const Node& node = program_.nodes[index];
    const View& y = node.output();
    const bool to_tensor = !program_.is_temporary(y.slot);
    // reuse_memory has seen to whole temporaries.
    const bool worthwhile = program_.covers_slot(y) ? to_tensor : y.elements() >= kSmallestPart;
    if (!worthwhile || std::ranges::count(node.inputs(), y.slot, &View::slot) > 0) return false;
    Life& target = slots_[y.slot];
    for (const View& x : node.inputs()) {
      if (last_[x.slot] != index || !can_overwrite(program_, node, x)) continue;
      Life& life = slots_[x.slot];
      const bool idle = target.latest < life.first || target.end <= y.offset;
      // A run that fails a check changes no tensor.
      if (!idle || (to_tensor && life.first <= last_check_)) continue;
      life.home = y.slot;
      life.offset = y.offset;
      target.first = std::min(target.first, life.first);
      return true;
    }
    return false;
  }

  Program& program_;
  std::vector<int32_t> last_;
  std::vector<Life> slots_;
  int32_t last_check_ = -1;
};

}  // namespace

void place_results(Program& program) {
  if (std::cmp_less(program.first_temporary(), program.slots.size())) ResultPlacer(program).run();
}

}  // namespace capstan
