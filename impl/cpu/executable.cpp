#include "cpu/executable.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <span>
#include <utility>

#include "backend/temporaries.h"
#include "base/float_mode.h"
#include "cpu/choose_kernel.h"
#include "cpu/cost.h"
#include "cpu/fault.h"
#include "cpu/lanes.h"

namespace capstan::cpu {
namespace {

using Clock = std::chrono::steady_clock;

Layout layout_of(const Node& node, const Split& split) {
  if (split.axis == 1 && node.output().rows > 1) return Layout::kStrided;
  if (std::ranges::all_of(node.operands(), &View::is_dense)) return Layout::kDense;
  const auto is_simple = [](const View& view) { return view.is_dense() || view.is_uniform(); };
  return std::ranges::all_of(node.operands(), is_simple) ? Layout::kDenseOrUniform
                                                         : Layout::kStrided;
}

TemporaryLayout temporaries_of(const Program& program, const Schedule& schedule) {
  constexpr int64_t kCacheLine = 64;
  std::vector<StagedNode> order;
  order.reserve(schedule.order.size());
  for (const Group& group : schedule.groups) {
    for (const int32_t node : std::span(schedule.order).subspan(group.first, group.count))
      order.push_back({group.stage, node});
  }
  return lay_out_temporaries(program, order, kCacheLine);
}

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(Machine& machine, const Program& program, const Schedule& schedule)
      : machine_(machine),
        windows_(program.windows),
        groups_(schedule.groups),
        temporaries_(temporaries_of(program, schedule)),
        threads_(schedule.threads),
        alone_ns_(schedule.alone_ns),
        flushes_(!program.keeps_denormals),
        is_replayed_(program.is_replayed),
        kept_bytes_(program.kept_bytes) {
    size_t view_count = 0;
    for (const Node& node : program.nodes) view_count += node.operand_count;
    views_.reserve(view_count);  // calls point into it
    calls_.reserve(program.nodes.size());
    origins_.reserve(program.nodes.size());
    for (const int32_t node : schedule.order)
      add_call(program.nodes[node], program, schedule.splits[node]);
    if (threads_ > 1) lanes_ = deal_to_lanes(schedule);
    if (is_replayed_) ++machine_.replayed_plans;
  }

  CpuExecutable(const CpuExecutable&) = delete;
  CpuExecutable& operator=(const CpuExecutable&) = delete;

  ~CpuExecutable() override {
    if (is_replayed_ && --machine_.replayed_plans == 0) machine_.free_temporaries();
  }

  void reserve(std::span<Buffer* const> /*buffers*/) override {
    if (std::cmp_less(machine_.workspaces.size(), threads_)) machine_.workspaces.resize(threads_);
    for (HostMemory& workspace : std::span(machine_.workspaces).first(threads_)) {
      if (workspace.bytes() < workspace_bytes_) workspace = HostMemory(workspace_bytes_);
    }
    if (machine_.temporaries.bytes() < temporaries_.bytes) {
      machine_.free_temporaries();
      Lease lease(machine_.budget, temporaries_.bytes);
      machine_.temporaries = HostMemory(temporaries_.bytes);
      machine_.temporaries_lease = std::move(lease);
    }
  }

  std::optional<RunFault> run(const Frame& frame) override {
    auto* const block = static_cast<std::byte*>(machine_.temporaries.data());
    std::ranges::transform(temporaries_.offsets,
                           frame.slots.last(temporaries_.offsets.size()).begin(),
                           [&](size_t offset) { return block + offset; });
    if (machine_.poison) poison();
    const KernelFloatMode float_mode(flushes_);
    if (threads_ == 1 && !machine_.sharing.has_a_choice()) {
      run_alone(frame);
    } else {
      run_the_faster_way(frame);
    }
    if (machine_.temporaries.bytes() > kept_bytes_ && machine_.replayed_plans == 0) {
      machine_.free_temporaries();
    }
    const Call* const faulty = fault_.call.load();
    if (faulty == nullptr) return std::nullopt;
    fault_.call = nullptr;
    return RunFault{origins_[faulty - calls_.data()].instruction, fault_.cause, fault_.value,
                    fault_.bound};
  }

  size_t kernel_count() const override { return calls_.size(); }
  int threads() const override { return threads_; }

  std::vector<KernelInfo> kernels() const override {
    std::vector<KernelInfo> kernels;
    int32_t number = 0;
    for (const Group& group : groups_) {
      for (int32_t index = group.first; index < group.first + group.count; ++index) {
        const Extras* const extras = calls_[index].extras;
        kernels.push_back({node_of(index), group.stage, number, group.parts,
                           extras != nullptr ? extras->batch.count() : 1});
        if (extras != nullptr && extras->provider != nullptr)
          kernels.back().name = extras->provider->name;
      }
      ++number;
    }
    return kernels;
  }

 private:
  // What a call does not need of its node, kept apart so that a run does not load it.
  struct Origin {
    Primitive primitive;
    Formula formula;
    uint8_t operand_count;
    int32_t instruction;
    int32_t merged;
  };

  struct Run {
    const CpuExecutable* executable;
    const Frame* frame;
  };

  void add_call(const Node& node, const Program& program, const Split& split) {
    const int32_t extent = extent_of(node, program, split.axis);
    ChosenKernel chosen = choose_kernel(node, program, machine_.target, machine_.providers);
    calls_.push_back({
        .kernel = chosen.kernel,
        .views = views_.data() + views_.size(),
        .window = node.window >= 0 ? &windows_[node.window] : nullptr,
        .extras = chosen.extras.get(),
        .extent = extent,
        .chunk = split.parts > 1 ? split.chunk : extent,
        .axis = split.axis,
        .tied = split.tied,
        .input_count = node.input_count,
        .write = node.write,
        .layout = layout_of(node, split),
    });
    if (node.primitive == Primitive::kWinograd) workspace_bytes_ = kWinogradWorkspaceBytes;
    if (chosen.extras) extras_.push_back(std::move(chosen.extras));
    views_.insert(views_.end(), node.operands().begin(), node.operands().end());
    origins_.push_back(
        {node.primitive, node.formula, node.operand_count, node.instruction, node.merged});
  }

  Node node_of(int32_t index) const {
    const Origin& origin = origins_[index];
    Node node(Primitive::kMap, calls_[index].write, {View{}});
    node.primitive = origin.primitive;
    node.formula = origin.formula;
    node.input_count = calls_[index].input_count;
    node.operand_count = origin.operand_count;
    node.instruction = origin.instruction;
    node.merged = origin.merged;
    std::copy_n(calls_[index].views, origin.operand_count, node.views.begin());
    return node;
  }

  void poison() {
    if (temporaries_.bytes > 0)
      std::memset(machine_.temporaries.data(), kNanBytes, temporaries_.bytes);
    for (const HostMemory& workspace : std::span(machine_.workspaces).first(threads_)) {
      std::memset(workspace.data(), kNanBytes, workspace.bytes());
    }
  }

  Context context_of(const Frame& frame, int thread) const {
    return {frame.slots.data(), frame.known_zero.data(), machine_.workspaces[thread].data(),
            &fault_};
  }

  // Takes `count` parts, as one, through the group's calls.
  void run_parts(const Group& group, int32_t first, int32_t count, const Context& context,
                 std::span<int64_t> times) const {
    Clock::time_point start = times.empty() ? Clock::time_point() : Clock::now();
    for (int32_t index = group.first; index < group.first + group.count; ++index) {
      const Call& call = calls_[index];
      const int64_t begin = int64_t{first} * call.chunk;
      if (begin >= call.extent || fault_.call.load(std::memory_order_relaxed) != nullptr) continue;
      const int64_t end = std::min<int64_t>(begin + int64_t{count} * call.chunk, call.extent);
      call.kernel(call, context, static_cast<int32_t>(begin), static_cast<int32_t>(end));
      if (times.empty()) continue;
      const Clock::time_point now = Clock::now();
      const std::chrono::nanoseconds taken = now - std::exchange(start, now);
      std::atomic_ref(times[index]).fetch_add(taken.count(), std::memory_order_relaxed);
    }
  }

  static void run_task(void* opaque, int lane, uint32_t task, int thread) {
    const auto [self, frame] = *static_cast<const Run*>(opaque);
    const KernelFloatMode float_mode(self->flushes_);
    const Context context = self->context_of(*frame, thread);
    const LaneTasks& tasks = self->lanes_.tasks[lane];
    for (uint32_t index = tasks.starts[task]; index < tasks.starts[task + 1]; ++index) {
      const Piece& piece = tasks.pieces[index];
      self->run_parts(self->groups_[piece.group], piece.part, 1, context, frame->kernel_times);
    }
  }

  void run_the_faster_way(const Frame& frame) {
    const bool shares = machine_.sharing.shares(alone_ns_, threads_) && threads_ > 1;
    const Clock::time_point start = Clock::now();
    Run run{this, &frame};
    if (!shares || !machine_.pool.run(lanes_.agenda, run_task, &run)) run_alone(frame);
    const std::chrono::duration<double, std::nano> taken = Clock::now() - start;
    machine_.sharing.record(taken.count(), alone_ns_);
  }

  void run_alone(const Frame& frame) const {
    const Context context = context_of(frame, 0);
    for (const Group& group : groups_) {
      // Parts that were cut only for other threads are put back together.
      const int32_t count = group.parts <= threads_ ? group.parts : 1;
      for (int32_t part = 0; part < group.parts; part += count) {
        run_parts(group, part, count, context, frame.kernel_times);
      }
    }
  }

  Machine& machine_;
  std::vector<Call> calls_;
  std::vector<View> views_;
  std::vector<std::unique_ptr<Extras>> extras_;
  std::vector<Origin> origins_;
  std::vector<Window> windows_;
  std::vector<Group> groups_;
  Lanes lanes_;
  TemporaryLayout temporaries_;
  int threads_;
  double alone_ns_;
  bool flushes_;
  bool is_replayed_;
  size_t kept_bytes_;
  size_t workspace_bytes_ = kWorkspaceBytes;
  mutable Fault fault_;
};

}  // namespace

std::unique_ptr<Executable> bind(Machine& machine, const Program& program,
                                 const Schedule& schedule) {
  return std::make_unique<CpuExecutable>(machine, program, schedule);
}

}  // namespace capstan::cpu
