#include "device/chosen_executable.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/log.h"
#include "device/estimate.h"
#include "device/placed_executable.h"
#include "device/placement.h"

namespace capstan::device {
namespace {

struct TensorUse {
  int32_t slot;
  bool writes;
};

std::vector<TensorUse> find_uses(const Program& program) {
  std::vector<bool> used(program.slots.size());
  std::vector<bool> written(program.slots.size());
  for (const Node& node : program.nodes) {
    for (const View& view : node.operands()) used[view.slot] = true;
    for (const View& view : node.outputs()) written[view.slot] = true;
  }
  std::vector<TensorUse> uses;
  for (int32_t slot = Program::kFirstTensorSlot; !program.is_temporary(slot); ++slot) {
    if (used[slot]) uses.push_back({slot, written[slot]});
  }
  return uses;
}

class ChosenExecutable final : public Executable {
 public:
  ChosenExecutable(Machine& machine, const Program& program)
      : machine_(machine),
        program_(std::make_unique<Program>(program)),
        uses_(find_uses(program)),
        is_eager_(program.is_eager) {}

  void place(std::span<Buffer* const> buffers) override {
    if (chosen_) return;
    chosen_ = bind_to_device_if_quicker(buffers);
    if (!chosen_) bind_to_cpu();
  }

  void reserve(std::span<Buffer* const> buffers) override {
    place(buffers);
    try {
      chosen_->reserve(buffers);
    } catch (const Error& error) {
      // A driver may pass the self-check and still refuse some kernel.
      if (error.status() != Status::kCompilation || !program_) throw;
      if (log_wants(LogLevel::kInfo))
        log_line(LogLevel::kInfo, text("a plan stays on the CPU: {}", quote(error.what())).c_str());
      bind_to_cpu();
      chosen_->reserve(buffers);
    }
    program_.reset();
    if (is_eager_) return;
    for (const TensorUse& use : uses_) mirrored(buffers[use.slot]).claim(side_);
  }

  std::optional<RunFault> run(const Frame& frame) override { return chosen_->run(frame); }

  size_t kernel_count() const override {
    return chosen_ ? chosen_->kernel_count() : program_->nodes.size();
  }
  std::vector<KernelInfo> kernels() const override { return chosen_->kernels(); }
  int threads() const override { return chosen_ ? chosen_->threads() : 1; }
  std::string_view device_backend() const override { return machine_.context.plugin().name(); }

 private:
  void bind_to_cpu() {
    chosen_ = device::bind(machine_, *program_, std::vector(program_->nodes.size(), Place::kCpu));
    side_ = kHost;
  }

  std::unique_ptr<Executable> bind_to_device_if_quicker(std::span<Buffer* const> buffers) const {
    if (machine_.context.plugin().is_inherited()) return nullptr;
    const auto on_device = [&] {
      return device::bind(machine_, *program_, place_nodes(machine_, *program_));
    };
    const auto is_allowed = [&](const Node& node) { return cpu_may_run(machine_, node); };
    if (!std::ranges::all_of(program_->nodes, is_allowed)) return on_device();
    const double time_to_beat =
        time_on_cpu(*program_) + copying_time(kHost, buffers) - copying_time(kDevice, buffers);
    if (least_time_on_device(*program_, machine_.target) >= time_to_beat) return nullptr;
    auto placed = on_device();
    if (time_on_device(placed->kernels(), machine_.target) >= time_to_beat) return nullptr;
    return placed;
  }

  // For each run, if it ran on that side.
  double copying_time(Side side, std::span<Buffer* const> buffers) const {
    double time = 0;
    for (const auto& [slot, writes] : uses_) {
      const MirroredBuffer& buffer = mirrored(buffers[slot]);
      if (buffer.is_claimed(other(side))) {
        time += 2 * time_to_copy(buffer.bytes());  // here, and back again
      } else if (buffer.is_only_on(other(side)) && !writes) {
        // What a plan writes moves once and stays. What it only reads may be new on each run.
        time += time_to_copy(buffer.bytes());
      }
    }
    return time;
  }

  Machine& machine_;
  std::unique_ptr<Program> program_;  // until it is first reserved
  std::vector<TensorUse> uses_;
  bool is_eager_;
  std::unique_ptr<Executable> chosen_;
  Side side_ = kDevice;
};

}  // namespace

std::unique_ptr<Executable> bind_to_quicker_side(Machine& machine, const Program& program) {
  return std::make_unique<ChosenExecutable>(machine, program);
}

}  // namespace capstan::device
