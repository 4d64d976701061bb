#include "runtime/executor.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "tape/disassemble.h"

namespace capstan {

Executor::Executor(std::unique_ptr<Backend> backend, ExecutorOptions options)
    : backend_(std::move(backend)), options_(std::move(options)), tensors_(*backend_) {}

std::string Executor::describe() const {
  const std::string& reason = options_.fallback_reason;
  return backend_->describe() + (reason.empty() ? "" : text(" no_gpu={}", quote(reason)));
}

size_t Executor::keepable(size_t bytes) const {
  constexpr size_t kShareOfLimit = 16;
  return std::min(bytes, backend_->budget().limit / kShareOfLimit);
}

void Executor::run(std::span<const uint8_t> tape) {
  if (log_wants(LogLevel::kDebug, options_.debug)) {
    for (const std::string& line : disassemble(decode(tape).listing)) {
      log_line(LogLevel::kDebug, ("  " + line).c_str());
    }
  }
  KnownTape& known = prepare(tape);
  run(known.bound(), known.names());
}

void Executor::run(BoundPlan& bound, std::span<const std::string_view> names) {
  if (profiling_) bound.reserve();  // which settles what its kernels are
  Profile::Entry* const timed = profiling_ ? profile_.entry_for(bound.plan(), names) : nullptr;
  if (timed == nullptr) return bound.run(options_.poison, {});
  const auto start = std::chrono::steady_clock::now();
  bound.run(options_.poison, timed->kernel_ns);
  timed->total += std::chrono::steady_clock::now() - start;
  ++timed->runs;
}

KnownTape& Executor::prepare(std::span<const uint8_t> tape) {
  if (KnownTape* known = tapes_.find([&](const KnownTape& seen) { return seen.matches(tape); })) {
    if (known->prepare(tape, tensors_)) return *known;
    tapes_.remove_newest();
  }
  DecodedTape decoded = decode(tape);
  std::shared_ptr<const Plan> plan = plan_for(decoded.listing);
  KnownTape fresh(tape, std::move(decoded), std::move(plan));
  fresh.prepare(tape, tensors_);
  const size_t bytes = fresh.approximate_bytes();
  return tapes_.add(std::move(fresh), bytes);
}

std::shared_ptr<const Plan> Executor::plan_for(const Listing& listing) {
  std::vector<Binding> bindings;
  bindings.reserve(listing.names.size());
  for (const std::string_view name : listing.names) {
    bindings.push_back(tensors_.resolve(name).binding);
  }
  const auto* const cached = plans_.find([&](const std::shared_ptr<const Plan>& plan) {
    return plan->words == listing.words && plan->bindings == bindings;
  });
  // Parameters that a plan does not admit are lowered again, for the error that this gives.
  if (cached != nullptr && (*cached)->admits(listing.parameters)) return *cached;

  Lowered lowered = lower(listing, bindings);
  std::vector<std::string_view> op_names;
  for (InstructionReader reader(listing); reader.next();) op_names.push_back(reader.op().name);
  const std::shared_ptr<Plan> plan = compile(std::move(lowered.program), std::move(op_names));
  plan->words = listing.words;
  plan->bindings = std::move(bindings);
  plan->guards = std::move(lowered.guards);
  return plans_.add(plan, plan->approximate_bytes());
}

std::shared_ptr<Plan> Executor::compile(Program program, std::vector<std::string_view> op_names) {
  for (const Node& node : program.nodes) {
    for (const View& y : node.outputs()) program.slots[y.slot].is_written = true;
  }
  program.kept_bytes = keepable(program.kept_bytes);
  Passes passes = options_.passes;
  passes.split_depth = passes.split_depth && !backend_->suits_device(program);
  optimise(program, passes);
  const auto tensor_count =
      static_cast<size_t>(program.first_temporary() - Program::kFirstTensorSlot);
  auto plan = std::make_shared<Plan>(Plan{tensor_count, program.slots, program.scalars,
                                          backend_->compile(program), std::move(op_names)});
  plan->is_eager = program.is_eager;
  if (log_wants(LogLevel::kInfo, options_.debug)) {
    log_line(LogLevel::kInfo, text("compiled a plan of {} kernels for {} thread(s)",
                                   plan->executable->kernel_count(), plan->executable->threads())
                                  .c_str());
  }
  return plan;
}

void Executor::fill_uniform(std::string_view name, float scale, int32_t seed) {
  const StoredTensor& tensor = tensors_.at(name);
  const int32_t elements = tensor.shape.elements();
  if (elements == 0) return;
  Program program(std::array{Slot{elements}}, 0);
  program.is_eager = true;
  program.nodes.push_back(map_node(kFormula<formula::Uniform>, Write::kOverwrite,
                                   std::array{program.constant(scale), program.constant_bits(seed)},
                                   View::dense(Program::kFirstTensorSlot, 1, elements)));
  BoundPlan bound(compile(std::move(program), {"init_random_uniform"}));
  bound.bind(0, tensor.buffer.get());
  bound.run(options_.poison, {});
}

std::string Executor::describe_plan(std::span<const uint8_t> tape) {
  KnownTape& known = prepare(tape);
  return capstan::describe_plan(known.bound(), known.names());
}

void Executor::set_profiling(bool enabled) {
  if (enabled) profile_ = {};
  profiling_ = enabled;
}

}  // namespace capstan
