#include "device/placed_executable.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "device/drawn_executable.h"
#include "device/segments.h"
#include "device/user_kernels.h"

namespace capstan::device {
namespace {

// What each cached plan may keep of the temporaries that its segments share.
constexpr size_t kKeptSharedBytes = 64 << 10;

class PlacedExecutable final : public Executable {
 public:
  PlacedExecutable(Machine& machine, const Program& program, std::span<const Place> places)
      : machine_(machine),
        first_temporary_(program.first_temporary()),
        slot_count_(static_cast<int32_t>(program.slots.size())),
        kept_bytes_(program.kept_bytes),
        is_replayed_(program.is_replayed) {
    for (Segment& segment : cut_into_segments(program, places)) add_step(std::move(segment));
    if (is_replayed_) ++machine_.scratch.replayed_plans;
  }

  PlacedExecutable(const PlacedExecutable&) = delete;
  PlacedExecutable& operator=(const PlacedExecutable&) = delete;

  ~PlacedExecutable() override {
    if (!is_replayed_) return;
    --machine_.scratch.replayed_plans;
    machine_.scratch.trim(0);
  }

  void reserve(std::span<Buffer* const> buffers) override {
    if (!is_built_) build_kernels();
    try {
      for (auto& [slot, shared] : shared_) {
        if (!shared.buffer) shared.buffer = machine_.allocate(shared.bytes);
      }
      for (Step& step : steps_) {
        step.executable->reserve({});
        for (size_t i = 0; i < step.uses.size(); ++i) buffer_of(step, i, buffers).memory(step.side);
      }
    } catch (...) {
      free_temporaries();
      throw;
    }
  }

  std::optional<RunFault> run(const Frame& frame) override {
    const AtExit tidy([this] { free_temporaries(); });
    for (auto& [slot, shared] : shared_) {
      shared.buffer->forget();
      if (machine_.poison) shared.buffer->fill_bytes(kNanBytes);
    }
    std::span<int64_t> times = frame.kernel_times;
    for (Step& step : steps_) {
      const size_t timed = times.empty() ? 0 : step.executable->kernel_count();
      if (const auto fault = run_step(step, frame, times.first(timed))) return fault;
      times = times.subspan(timed);
    }
    if (uses_device_) machine_.context.submit();
    return std::nullopt;
  }

  size_t kernel_count() const override {
    size_t count = 0;
    for (const Step& step : steps_) count += step.executable->kernel_count();
    return count;
  }

  std::vector<KernelInfo> kernels() const override {
    std::vector<KernelInfo> all;
    int32_t next_slot = slot_count_;
    for (const Step& step : steps_) {
      const int32_t first_stage = all.empty() ? 0 : all.back().stage + 1;
      const int32_t first_group = all.empty() ? 0 : all.back().group + 1;
      std::vector<int32_t> slots = step.slots;
      for (KernelInfo kernel : step.executable->kernels()) {
        kernel.stage += first_stage;
        kernel.group += first_group;
        for (View& view : std::span(kernel.node.views).first(kernel.node.operand_count)) {
          // The generator adds temporaries of its own.
          while (std::cmp_less_equal(slots.size(), view.slot)) slots.push_back(next_slot++);
          view.slot = slots[view.slot];
        }
        all.push_back(kernel);
      }
    }
    return all;
  }

  int threads() const override {
    int most = 1;
    for (const Step& step : steps_) most = std::max(most, step.executable->threads());
    return most;
  }

  std::string_view device_backend() const override { return machine_.context.plugin().name(); }

 private:
  // A segment, compiled.
  struct Step {
    Side side;
    std::unique_ptr<Executable> executable;
    std::vector<int32_t> slots;
    std::vector<SlotUse> uses;
    // Its frame.
    std::vector<void*> addresses;
    std::vector<uint8_t> known_zero;
  };

  struct SharedTemporary {
    size_t bytes;
    std::shared_ptr<MirroredBuffer> buffer;
  };

  void add_step(Segment segment) {
    const Program& program = segment.program;
    for (int32_t slot = Program::kFirstTensorSlot; !program.is_temporary(slot); ++slot) {
      if (segment.slots[slot] < first_temporary_) continue;
      const size_t bytes = program.slots[slot].elements * element_bytes(program.slots[slot].dtype);
      if (shared_.try_emplace(segment.slots[slot], SharedTemporary{bytes}).second)
        shared_bytes_ += bytes;
    }
    Step step{segment.place == Place::kCpu ? kHost : kDevice};
    uses_device_ = uses_device_ || step.side == kDevice;
    step.addresses.resize(program.slots.size());
    step.known_zero.resize(program.first_temporary());
    step.executable = compile(segment);
    step.slots = std::move(segment.slots);
    step.uses = std::move(segment.uses);
    steps_.push_back(std::move(step));
  }

  std::unique_ptr<Executable> compile(Segment& segment) {
    if (segment.place == Place::kCpu) return machine_.cpu->compile(segment.program);
    if (segment.place == Place::kUser) return bind_user_launch(machine_.context, segment.program);
    auto drawn = std::make_unique<DrawnExecutable>(machine_, std::move(segment.program));
    drawn_.push_back(drawn.get());
    return drawn;
  }

  // A kernel that needs many registers may not take the device's largest groups.
  void build_kernels() {
    while (true) {
      std::vector<const std::string*> sources;
      for (const DrawnExecutable* drawn : drawn_) {
        for (const std::string& source : drawn->sources()) sources.push_back(&source);
      }
      const std::vector<Kernel> kernels = machine_.kernels.get(sources, target_);
      int32_t limit = target_.group_size;
      for (const Kernel& kernel : kernels) limit = std::min(limit, kernel.max_group_size);
      if (largest_group_size(limit) == target_.group_size) return hand_out(kernels);
      target_.group_size = largest_group_size(limit);
      for (DrawnExecutable* drawn : drawn_) drawn->draw(target_);
    }
  }

  void hand_out(std::span<const Kernel> kernels) {
    for (DrawnExecutable* drawn : drawn_) {
      drawn->adopt(kernels.first(drawn->sources().size()));
      kernels = kernels.subspan(drawn->sources().size());
    }
    is_built_ = true;
  }

  MirroredBuffer& buffer_of(const Step& step, size_t tensor, std::span<Buffer* const> buffers) {
    const int32_t slot = step.slots[Program::kFirstTensorSlot + tensor];
    return slot < first_temporary_ ? mirrored(buffers[slot]) : *shared_.at(slot).buffer;
  }

  std::optional<RunFault> run_step(Step& step, const Frame& frame, std::span<int64_t> times) {
    using enum SlotUse::Needs;
    step.executable->reserve({});  // the CPU frees large temporaries after each segment
    step.addresses[Program::kScalarSlot] = frame.slots[Program::kScalarSlot];
    for (size_t i = 0; i < step.uses.size(); ++i) {
      const size_t slot = Program::kFirstTensorSlot + i;
      const SlotUse::Needs needs = step.uses[i].needs;
      // Only the first node to touch a tensor asks whether it started as a known zero.
      const bool zero = needs == kContentsUnlessZero && frame.known_zero[step.slots[slot]] != 0;
      step.known_zero[slot] = zero ? 1 : 0;
      step.addresses[slot] =
          buffer_of(step, i, frame.buffers).bring(step.side, needs != kNothing && !zero);
    }
    const auto fault = step.executable->run({step.addresses, step.known_zero, times});
    // A program writes its tensors only after its checks, so a fault leaves them as they were.
    if (fault) return fault;
    for (size_t i = 0; i < step.uses.size(); ++i) {
      if (step.uses[i].writes) buffer_of(step, i, frame.buffers).changed(step.side);
    }
    return std::nullopt;
  }

  void free_temporaries() {
    machine_.scratch.trim(kept_bytes_);
    if (is_replayed_ || shared_bytes_ <= kKeptSharedBytes) return;
    for (auto& [slot, shared] : shared_) shared.buffer.reset();
  }

  Machine& machine_;
  gpu::Target target_ = machine_.target;
  int32_t first_temporary_;
  int32_t slot_count_;
  size_t kept_bytes_;
  bool is_replayed_;
  bool is_built_ = false;
  bool uses_device_ = false;
  std::vector<Step> steps_;
  std::vector<DrawnExecutable*> drawn_;        // among the steps
  std::map<int32_t, SharedTemporary> shared_;  // by slot
  size_t shared_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Executable> bind(Machine& machine, const Program& program,
                                 std::span<const Place> places) {
  return std::make_unique<PlacedExecutable>(machine, program, places);
}

}  // namespace capstan::device
