#include "device/drawn_executable.h"

#include <algorithm>
#include <utility>

#include "device/placement.h"
#include "device/served.h"

namespace capstan::device {
namespace {

constexpr size_t kWordBytes = sizeof(int32_t);

bool is_served(const gpu::Launch& launch) { return launch.kernel == gpu::Launch::kServed; }

bool skips_adding(const Node& node, const Frame& frame) {
  return node.write == Write::kAccumulateMaybeZero && frame.known_zero[node.output().slot] != 0;
}

}  // namespace

DrawnExecutable::DrawnExecutable(Machine& machine, Program program)
    : machine_(machine),
      undrawn_(std::move(program)),
      blueprint_{Program({}, 0)},
      recordings_(machine.context) {
  draw(machine.target);
}

void DrawnExecutable::draw(const gpu::Target& target) {
  if (!undrawn_) return;
  const Program& program = *undrawn_;
  blueprint_ = gpu::draw_up(program, target, [&](const Node& node) {
    return service_for(machine_, program, node) != CAPSTAN_SERVES_NOT;
  });
  group_size_ = target.group_size;
}

void DrawnExecutable::adopt(std::span<const Kernel> kernels) {
  std::vector<bool> recordable;
  for (const gpu::Launch& launch : blueprint_.launches) {
    const Node& node = blueprint_.program.nodes[launch.nodes[0]];
    recordable.push_back(!is_served(launch) ||
                         service_for(machine_, blueprint_.program, node) == CAPSTAN_SERVES);
  }
  recordings_.set_launches(recordable);
  kernels_.assign(kernels.begin(), kernels.end());
  undrawn_.reset();
}

void DrawnExecutable::reserve(std::span<Buffer* const> /*buffers*/) {
  const Context& context = machine_.context;
  machine_.scratch.reserve(context, machine_.budget, blueprint_.temporaries.bytes);
  if (control_) return;
  const size_t bytes = blueprint_.control.size() * kWordBytes;
  Owned control = context.allocate(bytes);
  context.upload(control.get(), 0, blueprint_.control.data(), bytes);
  control_ = std::move(control);
}

std::optional<RunFault> DrawnExecutable::run(const Frame& frame) {
  update_control(frame);
  if (machine_.poison) machine_.context.fill(scratch(), kNanBytes, blueprint_.temporaries.bytes);
  if (frame.kernel_times.empty()) {
    recordings_.run(key_of(frame), [&](size_t index) { issue(blueprint_.launches[index], frame); });
  } else {
    run_timed(frame);
  }
  return blueprint_.checks.empty() ? std::nullopt : take_fault();
}

size_t DrawnExecutable::kernel_count() const {
  size_t count = 0;
  for (const gpu::Launch& launch : blueprint_.launches) count += launch.nodes.size();
  return count;
}

std::vector<KernelInfo> DrawnExecutable::kernels() const {
  const Program& program = blueprint_.program;
  std::vector<KernelInfo> kernels;
  int32_t number = 0;
  for (const gpu::Launch& launch : blueprint_.launches) {
    for (const int32_t index : launch.nodes) {
      const Node& node = program.nodes[index];
      kernels.push_back({node, number, number, 1, program.repeats(node),
                         is_served(launch) ? Place::kServed : Place::kGenerated});
    }
    ++number;
  }
  return kernels;
}

void DrawnExecutable::update_control(const Frame& frame) {
  std::vector<int32_t>& control = blueprint_.control;
  size_t first = control.size();
  size_t end = 0;
  const auto set = [&](size_t word, int32_t value) {
    if (std::exchange(control[word], value) == value) return;
    first = std::min(first, word);
    end = std::max(end, word + 1);
  };
  const auto* const scalars = static_cast<const int32_t*>(frame.slots[Program::kScalarSlot]);
  for (int32_t i = 0; i < blueprint_.program.parameter_count(); ++i) set(i, scalars[i]);
  for (size_t i = 0; i < blueprint_.zero_flags.size(); ++i)
    set(blueprint_.first_zero_flag + i, frame.known_zero[blueprint_.zero_flags[i]]);
  if (first >= end) return;
  try {
    machine_.context.upload(control_.get(), first * kWordBytes, &control[first],
                            (end - first) * kWordBytes);
  } catch (...) {
    recordings_.clear();
    control_.reset();  // so that the next run uploads all of it
    throw;
  }
}

// The kernels of a launch share its time equally.
void DrawnExecutable::run_timed(const Frame& frame) {
  size_t kernel = 0;
  for (const gpu::Launch& launch : blueprint_.launches) {
    const int64_t taken = machine_.context.nanoseconds_for([&] { issue(launch, frame); });
    for (int64_t& time : frame.kernel_times.subspan(kernel, launch.nodes.size()))
      time += taken / std::ssize(launch.nodes);
    kernel += launch.nodes.size();
  }
}

void DrawnExecutable::issue(const gpu::Launch& launch, const Frame& frame) {
  if (is_served(launch)) return issue_served(blueprint_.program.nodes[launch.nodes[0]], frame);
  arguments_.assign({{control_.get()}, {scratch()}});
  for (const int32_t slot : launch.tensors) arguments_.push_back({frame.slots[slot]});
  arguments_.push_back({nullptr, &launch.first_number, sizeof launch.first_number});
  const capstan_backend_launch request{arguments_.data(),
                                       static_cast<int32_t>(arguments_.size()),
                                       1,
                                       {launch.groups, 1, 1},
                                       {group_size_, 1, 1}};
  machine_.context.call(&capstan_backend::launch, kernels_[launch.kernel].handle, &request);
}

void DrawnExecutable::issue_served(const Node& node, const Frame& frame) const {
  const Program& program = blueprint_.program;
  capstan_backend_node request = node_for_plugin(program, node);
  if (skips_adding(node, frame)) request.adds = 0;
  for (int i = 0; i < node.operand_count; ++i) {
    const View& view = node.views[i];
    capstan_backend_operand& operand = request.operands[i];
    if (program.is_temporary(view.slot)) {
      const size_t start = blueprint_.temporaries.offsets[view.slot - program.first_temporary()];
      operand.memory = scratch();
      operand.offset += static_cast<int64_t>(start / element_bytes(view.dtype));
    } else {
      operand.memory = view.slot == Program::kScalarSlot ? control_.get() : frame.slots[view.slot];
    }
  }
  machine_.context.call(&capstan_backend::run, &request);
}

void* DrawnExecutable::scratch() const {
  return blueprint_.temporaries.bytes > 0 ? machine_.scratch.memory() : control_.get();
}

const RunKey& DrawnExecutable::key_of(const Frame& frame) {
  if (!recordings_.are_possible()) return key_;
  const Program& program = blueprint_.program;
  key_.memory.assign(frame.slots.begin(), frame.slots.begin() + program.first_temporary());
  key_.memory[Program::kScalarSlot] = scratch();
  key_.skips_adding.clear();
  for (const gpu::Launch& launch : blueprint_.launches) {
    if (is_served(launch))
      key_.skips_adding.push_back(skips_adding(program.nodes[launch.nodes[0]], frame));
  }
  return key_;
}

// The first in the program's order, since the others may be its effects.
std::optional<RunFault> DrawnExecutable::take_fault() const {
  const size_t word = blueprint_.first_fault_word;
  std::vector<gpu::FaultWords> faults(blueprint_.checks.size());
  const size_t bytes = std::span(faults).size_bytes();
  machine_.context.download(control_.get(), word * kWordBytes, faults.data(), bytes);
  const auto fault = std::ranges::find_if(faults, &gpu::FaultWords::raised);
  if (fault == faults.end()) return std::nullopt;
  machine_.context.upload(control_.get(), word * kWordBytes, &blueprint_.control[word], bytes);
  return RunFault{fault->instruction, static_cast<Failure>(fault->raised - 1),
                  int64_t{fault->value_high} << 32 | fault->value_low, fault->bound};
}

}  // namespace capstan::device
