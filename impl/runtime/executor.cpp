#include "runtime/executor.h"

#include <array>
#include <chrono>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "tape/disassemble.h"

namespace capstan {

Executor::Executor(std::unique_ptr<Backend> backend, const ExecutorOptions& options)
    : backend_(std::move(backend)), options_(options), tensors_(*backend_) {}

void Executor::run(std::span<const uint8_t> tape) {
  if (log_wants(LogLevel::kDebug, options_.debug)) {
    for (const std::string& line : disassemble(decode(tape).listing)) {
      log_line(LogLevel::kDebug, ("  " + line).c_str());
    }
  }
  KnownTape& known = prepare(tape);
  BoundPlan& bound = known.bound();
  Profile::Entry* const timed =
      profiling_ ? profile_.entry_for(bound.plan(), known.names()) : nullptr;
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
  optimise(lowered.program, options_.passes);
  auto plan =
      std::make_shared<const Plan>(listing, std::move(bindings), std::move(lowered), *backend_);
  if (log_wants(LogLevel::kInfo, options_.debug)) {
    log_line(LogLevel::kInfo, text("compiled a plan of {} kernels for {} thread(s)",
                                   plan->executable->kernel_count(), plan->executable->threads())
                                  .c_str());
  }
  return plans_.add(plan, plan->approximate_bytes());
}

void Executor::fill_uniform(std::string_view name, float scale, int32_t seed) {
  const StoredTensor& tensor = tensors_.at(name);
  const int32_t elements = tensor.shape.elements();
  if (elements == 0) return;
  Lowered lowered{Program({&elements, 1}, 0), {}};
  Program& program = lowered.program;
  program.nodes.push_back(
      map_node(kFormula<formula::Uniform>, Write::kOverwrite,
               std::array{program.constant(scale), program.integer_constant(seed)},
               View::dense(Program::kFirstTensorSlot, 1, elements)));
  BoundPlan bound(std::make_shared<const Plan>(
      Listing{}, std::vector{tensors_.resolve(name).binding}, std::move(lowered), *backend_));
  bound.bind(0, tensor.buffer.get());
  bound.run(options_.poison, {});
}

std::string Executor::describe_plan(std::span<const uint8_t> tape) {
  KnownTape& known = prepare(tape);
  return capstan::describe_plan(*known.bound().plan(), known.names());
}

void Executor::set_profiling(bool enabled) {
  if (enabled) profile_ = {};
  profiling_ = enabled;
}

}  // namespace capstan
