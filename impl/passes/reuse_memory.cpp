#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "passes/in_place.h"
#include "passes/passes.h"

namespace capstan {
namespace {

// Works by renaming slots, in one sweep.
class MemoryReuser {
 public:
  explicit MemoryReuser(Program& program)
      : program_(program),
        last_(last_uses(program)),
        uses_(program.slots.size()),
        homes_(program.slots.size()) {
    std::iota(homes_.begin(), homes_.end(), 0);
  }

  void run() {
    std::vector<Node>& nodes = program_.nodes;
    std::vector<bool> dropped(nodes.size());
    for (int32_t index = 0; std::cmp_less(index, nodes.size()); ++index) {
      Node& node = nodes[index];
      rename(node);
      if (makes_a_whole_temporary(node)) {
        dropped[index] =
            node.formula == kFormula<formula::Add> && (fold(index, 0, 1) || fold(index, 1, 0));
        if (!dropped[index]) overwrite_an_input(index);
      }
      for (const View& view : node.operands()) {
        uses_[view.slot].latest = index;
        ++uses_[view.slot].so_far;
      }
    }
    std::erase_if(nodes, [&](const Node& node) { return dropped[&node - nodes.data()]; });
  }

 private:
  struct Uses {
    int32_t latest = -1;  // before the node in hand
    int32_t so_far = 0;
  };

  void rename(Node& node) const {
    for (View& view : node.operands()) view.slot = homes_[view.slot];
  }

  bool makes_a_whole_temporary(const Node& node) const {
    const View& y = node.output();
    return can_run_in_place(node) && program_.is_temporary(y.slot) && program_.covers_slot(y) &&
           uses_[y.slot].so_far == 0;
  }

  bool is_spent(int32_t index, const View& input) const {
    return last_[input.slot] == index && can_overwrite(program_, program_.nodes[index], input);
  }

  void move_output(int32_t index, int32_t home) {
    const int32_t slot = program_.nodes[index].output().slot;
    homes_[slot] = home;
    last_[home] = last_[slot];
    rename(program_.nodes[index]);
  }

  void overwrite_an_input(int32_t index) {
    for (const View& input : program_.nodes[index].inputs()) {
      if (is_spent(index, input)) return move_output(index, input.slot);
    }
  }

  // Has whatever made the term add it to the total itself.
  bool fold(int32_t index, int total_operand, int term_operand) {
    const View total = program_.nodes[index].views[total_operand];
    const View term = program_.nodes[index].views[term_operand];
    if (!is_spent(index, total) || !is_spent(index, term) || uses_[term.slot].so_far != 1 ||
        uses_[total.slot].latest >= uses_[term.slot].latest) {
      return false;
    }
    Node& maker = program_.nodes[uses_[term.slot].latest];
    if (!traits_of(maker.primitive).can_add || !maker.is_plain_real() ||
        maker.write != Write::kOverwrite)
      return false;
    maker.write = Write::kAccumulate;
    maker.views[maker.input_count].slot = total.slot;
    move_output(index, total.slot);
    return true;
  }

  Program& program_;
  std::vector<int32_t> last_;
  std::vector<Uses> uses_;
  std::vector<int32_t> homes_;
};

}  // namespace

void reuse_memory(Program& program) {
  if (std::cmp_less(program.first_temporary(), program.slots.size())) MemoryReuser(program).run();
}

}  // namespace capstan
