#include "array/lower_graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace capstan {
namespace {

std::vector<Slot> leaf_slots(const Graph& graph) {
  std::vector<Slot> slots;
  for (const Value& leaf : graph.leaves()) {
    slots.push_back({static_cast<int32_t>(leaf.type().elements()), leaf.dtype()});
  }
  return slots;
}

class GraphLowerer {
 public:
  GraphLowerer(const Graph& graph, std::span<const Assignment> assignments)
      : graph_(graph),
        assignments_(assignments),
        program_(leaf_slots(graph), 0),
        builder_(program_),
        arrays_(graph.value_count()) {
    int32_t slot = Program::kFirstTensorSlot;
    for (const Value& leaf : graph.leaves()) arrays_[leaf.id] = Array::filling(slot++, leaf.type());
  }

  Program run() && {
    const std::vector<bool> needed = needed_steps(graph_, assignments_);
    for (size_t index = 0; index < needed.size(); ++index) {
      if (needed[index]) lower_step(index);
    }
    builder_.begin_instruction(static_cast<int32_t>(needed.size()));
    store_results();
    if (std::ranges::any_of(arrays_, is_double_precision, &Array::dtype)) builder_.keep_denormals();
    return std::move(program_);
  }

 private:
  void lower_step(size_t index) {
    const Graph::Step& step = graph_.step_to_lower(index);
    ArrayUse use{step.attributes, {}};
    for (const Value& input : step.inputs)
      use.in.push_back(input.present() ? arrays_[input.id] : Array{});
    builder_.begin_instruction(static_cast<int32_t>(index));
    Arrays outputs = step.op->lower(builder_, use);
    for (size_t i = 0; i < outputs.size(); ++i) arrays_[step.outputs[i].id] = std::move(outputs[i]);
  }

  void store_results() {
    std::vector<bool> assigned(program_.first_temporary());
    for (const Assignment& assignment : assignments_)
      assigned[arrays_[assignment.leaf.id].slot] = true;
    // A source that is itself about to be overwritten is set aside first.
    Arrays sources;
    for (const Assignment& assignment : assignments_) {
      const Array& source = arrays_[assignment.value.id];
      const bool at_risk = !program_.is_temporary(source.slot) && assigned[source.slot];
      sources.push_back(at_risk ? builder_.copy(source, source.dtype) : source);
    }
    survey();
    std::vector<int32_t> homes(program_.slots.size());
    std::iota(homes.begin(), homes.end(), 0);
    for (size_t i = 0; i < sources.size(); ++i) {
      const Array& target = arrays_[assignments_[i].leaf.id];
      if (homes[sources[i].slot] == sources[i].slot && can_be_made_in(sources[i], target.slot)) {
        homes[sources[i].slot] = target.slot;
      } else {
        builder_.copy_into(sources[i], target);
      }
    }
    for (Node& node : program_.nodes) {
      for (View& view : node.operands()) {
        if (std::cmp_less(view.slot, homes.size())) view.slot = homes[view.slot];
      }
    }
    std::erase_if(program_.nodes, [](const Node& node) {
      return node.is_copy() && node.batch < 0 && node.views[0] == node.output();
    });
  }

  void survey() {
    first_use_.assign(program_.slots.size(), INT32_MAX);
    last_use_.assign(program_.slots.size(), -1);
    for (int32_t index = 0; std::cmp_less(index, program_.nodes.size()); ++index) {
      if (traits_of(program_.nodes[index].primitive).can_stop()) last_check_ = index;
      for (const View& view : program_.nodes[index].operands()) {
        first_use_[view.slot] = std::min(first_use_[view.slot], index);
        last_use_[view.slot] = index;
      }
    }
  }

  // Whether the temporary can be computed straight into the tensor, whose old contents must be
  // finished with by then.
  bool can_be_made_in(const Array& source, int32_t tensor) const {
    if (!program_.is_temporary(source.slot) || !source.is_contiguous() || source.elements() == 0 ||
        source.elements() != program_.slots[source.slot].elements) {
      return false;
    }
    const int32_t birth = first_use_[source.slot];
    if (birth <= last_check_) return false;  // a run that fails changes no tensor
    if (last_use_[tensor] != birth) return last_use_[tensor] < birth;
    const Node& node = program_.nodes[birth];
    View same_place = node.output();
    same_place.slot = tensor;
    return node.primitive == Primitive::kMap && node.batch < 0 &&
           std::ranges::all_of(
               node.inputs(), [&](const View& x) { return x.slot != tensor || x == same_place; });
  }

  const Graph& graph_;
  std::span<const Assignment> assignments_;
  Program program_;
  Builder builder_;
  Arrays arrays_;  // by value
  std::vector<int32_t> first_use_;
  std::vector<int32_t> last_use_;
  int32_t last_check_ = -1;
};

}  // namespace

std::vector<bool> needed_steps(const Graph& graph, std::span<const Assignment> assignments) {
  std::vector<bool> wanted(graph.value_count());
  for (const Assignment& assignment : assignments) wanted[assignment.value.id] = true;
  std::vector<bool> needed(graph.steps().size());
  for (size_t index = needed.size(); index-- > 0;) {
    const Graph::Step& step = graph.step_to_lower(index);
    needed[index] = std::ranges::any_of(step.outputs, [&](const Value& y) { return wanted[y.id]; });
    for (const Value& input : step.inputs) {
      if (needed[index] && input.present()) wanted[input.id] = true;
    }
  }
  return needed;
}

Dims structure_of(Graph& graph, std::span<const Assignment> assignments) {
  Dims key{std::ssize(graph.leaves()), std::ssize(assignments), graph.generator().start.id,
           graph.generator().now.id};
  for (const Value& leaf : graph.leaves()) {
    key.push_back(leaf.id);
    append_key(key, leaf.type());
  }
  for (const Assignment& assignment : assignments)
    key.insert(key.end(), {assignment.leaf.id, assignment.value.id});
  for (size_t index = 0; index < graph.steps().size(); ++index) {
    const Graph::Step& step = graph.step_to_lower(index);
    append_key(key, *step.op, step.attributes);
    key.push_back(std::ssize(step.inputs));
    for (const Value& input : step.inputs) key.push_back(input.id);
  }
  return key;
}

Program lower_graph(const Graph& graph, std::span<const Assignment> assignments) {
  return GraphLowerer(graph, assignments).run();
}

}  // namespace capstan
