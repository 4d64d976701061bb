#include "runtime/plan.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "runtime/fault.h"

namespace capstan {
namespace {

void stop_at(const RunFault& fault, const Plan& plan) {
  const std::string_view name = plan.op_names[fault.instruction];
  in_context(
      [&] {
        return plan.is_eager ? std::string(name)
                             : text("instruction {} ({})", fault.instruction, name);
      },
      [&] { throw_error_for(fault); });
}

}  // namespace

bool Plan::admits(std::span<const int32_t> parameters) const {
  return std::ranges::all_of(guards, [&](const Guard& guard) {
    return parameters[guard.parameter] >= guard.low && parameters[guard.parameter] <= guard.high;
  });
}

size_t Plan::approximate_bytes() const {
  constexpr size_t kKernelBytes = 150;
  return words.size() * sizeof(int32_t) + bindings.size() * sizeof(Binding) +
         op_names.size() * sizeof(std::string_view) + executable->kernel_count() * kKernelBytes;
}

BoundPlan::BoundPlan(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)),
      scalars_(plan_->scalars),
      buffers_(Program::kFirstTensorSlot + plan_->tensor_count),
      addresses_(plan_->slots.size()),
      known_zero_(buffers_.size()) {}

void BoundPlan::bind(size_t tensor, Buffer* buffer) {
  buffers_[Program::kFirstTensorSlot + tensor] = buffer;
}

void BoundPlan::prepare(size_t slot) {
  Buffer& buffer = *buffers_[slot];
  const Slot& use = plan_->slots[slot];
  if (use.is_written) {
    buffer.leave_twins();
    ++buffer.changes;
  }
  const bool zero = buffer.known_zero;
  if (zero && use.needs_memory) buffer.fill_bytes(0);
  buffer.known_zero = use.ends_zero;
  // Left alone when unchanged, so that other cores keep their copy of them.
  if (known_zero_[slot] != static_cast<uint8_t>(zero)) known_zero_[slot] = zero ? 1 : 0;
  if (addresses_[slot] != buffer.address()) addresses_[slot] = buffer.address();
}

void BoundPlan::run(bool poison, std::span<int64_t> kernel_times) {
  reserve();
  addresses_[Program::kScalarSlot] = scalars_.data();
  bool exposes_zeros = false;
  size_t ready = Program::kFirstTensorSlot;
  std::optional<RunFault> fault;
  try {
    for (; ready < buffers_.size(); ++ready) {
      if (buffers_[ready] == nullptr) continue;
      prepare(ready);
      exposes_zeros =
          exposes_zeros || (buffers_[ready]->known_zero && buffers_[ready]->is_exposed());
    }
    fault = plan_->executable->run({addresses_, known_zero_, kernel_times, buffers_});
  } catch (...) {
    // Memory ran out or a device failed, so the bits must not say that the run reached its end.
    for (size_t slot = Program::kFirstTensorSlot; slot < ready; ++slot) {
      if (buffers_[slot] != nullptr)
        buffers_[slot]->known_zero = known_zero_[slot] != 0 && !plan_->slots[slot].needs_memory;
    }
    throw;
  }
  if (fault) stop_at(*fault, *plan_);
  if (poison || exposes_zeros) fill_known_zeros(poison);
}

void BoundPlan::fill_known_zeros(bool poison) {
  for (Buffer* const buffer : buffers_) {
    if (buffer == nullptr || !buffer->known_zero) continue;
    if (buffer->is_exposed() || poison) buffer->fill_bytes(buffer->is_exposed() ? 0 : kNanBytes);
    buffer->known_zero = !buffer->is_exposed();
  }
}

}  // namespace capstan
