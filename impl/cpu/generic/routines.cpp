#include "backend/operand.h"
#include "cpu/fault.h"
#include "cpu/generic/generic.h"

namespace capstan::cpu {

void call_provider(const Call& call, const Context& context, int32_t /*begin*/, int32_t /*end*/) {
  const Extras& extras = *call.extras;
  capstan_backend_node node{.primitive = extras.routine,
                            .dtype = static_cast<int32_t>(extras.dtype),
                            .batch = 1,
                            .operand_count = extras.operand_count};
  for (int i = 0; i < extras.operand_count; ++i) {
    node.operands[i] = operand_for_plugin(call.views[i]);
    node.operands[i].memory = context.slots[call.views[i].slot];
    if (call.views[i].slot == Program::kScalarSlot)
      node.operands[i].constant = Grid::of(call, context, i, 0, 1).data;
  }
  const int32_t status = extras.provider->run(nullptr, &node);
  if (status == CAPSTAN_OK) return;
  context.fault->raise(
      call, status == CAPSTAN_ERROR_OUT_OF_MEMORY ? Failure::kNoMemory : Failure::kProvider,
      status);
}

}  // namespace capstan::cpu
