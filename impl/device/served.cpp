#include "device/served.h"

#include <cstddef>

#include "backend/operand.h"

namespace capstan::device {
namespace {

static_assert(Node::kMaxOperands == CAPSTAN_MAX_NODE_OPERANDS);

const void* constant_of(const Program& program, const View& view) {
  if (view.slot != Program::kScalarSlot) return nullptr;
  const size_t word = view.offset * element_bytes(view.dtype) / sizeof(int32_t);
  return word >= static_cast<size_t>(program.parameter_count()) ? &program.scalars[word] : nullptr;
}

// Whether a capstan_backend_node can say all that it does.
bool can_be_described(const Program& program, const Node& node) {
  if (node.window >= 0) return false;
  if (node.write == Write::kUpdate && !traits_of(node.primitive).is_routine) return false;
  if (node.batch < 0) return true;
  const std::vector<Batch::Axis>& axes = program.batches[node.batch].axes;
  return axes.size() == 1 && axes[0].strides[node.input_count] != 0;
}

}  // namespace

capstan_backend_node node_for_plugin(const Program& program, const Node& node) {
  const Batch::Axis axis = node.batch >= 0 ? program.batches[node.batch].axes[0] : Batch::Axis{1};
  capstan_backend_node result{
      .primitive = traits_of(node.primitive).name,
      .formula = name_of(node.formula),
      .dtype = static_cast<int32_t>(node.dtype),
      .batch = axis.extent,
      .adds = node.write == Write::kAccumulate || node.write == Write::kAccumulateMaybeZero ? 1 : 0,
      .is_replayed = program.is_replayed ? 1 : 0,
      .operand_count = node.operand_count,
  };
  for (int i = 0; i < node.operand_count; ++i) {
    result.operands[i] = operand_for_plugin(node.views[i]);
    result.operands[i].constant = constant_of(program, node.views[i]);
    result.operands[i].batch_stride = axis.strides[i];
  }
  return result;
}

int32_t ask_if_served(const Context& context, const Program& program, const Node& node) {
  if (context.table().serves == nullptr || !can_be_described(program, node))
    return CAPSTAN_SERVES_NOT;
  const capstan_backend_node described = node_for_plugin(program, node);
  return context.ask(&capstan_backend::serves, &described);
}

}  // namespace capstan::device
