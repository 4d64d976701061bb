#include "support/executor.h"

#include <capstan.h>
#include <capstan_device.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace capstan::test {
namespace {

void set_variable(const char* name, const char* value) {
  if (value == nullptr) {
    unsetenv(name);
  } else {
    setenv(name, value, 1);
  }
}

const char* or_null(const std::optional<std::string>& text) {
  return text ? text->c_str() : nullptr;
}

int64_t create(const Settings& settings) {
  const ScopedVariable threads("CAPSTAN_THREADS", std::to_string(settings.threads).c_str());
  const ScopedVariable target("CAPSTAN_CPU_TARGET", or_null(settings.target));
  const ScopedVariable passes("CAPSTAN_DISABLE_PASSES", or_null(settings.disabled_passes));
  const ScopedVariable poison("CAPSTAN_POISON", settings.poison ? "1" : nullptr);
  std::optional<ScopedVariable> backend;
  if (settings.on_cpu) backend.emplace("CAPSTAN_BACKEND", "cpu");
  int64_t handle = 0;
  if (settings.memory_limit == 0) {
    handle = create_executor(settings.debug);
  } else {
    const capstan_executor_options options{
        .size = sizeof options, .debug = settings.debug, .memory_limit = settings.memory_limit};
    capstan_executor_create(&options, &handle);
  }
  if (handle == 0) throw std::runtime_error(capstan_last_error());
  return handle;
}

// Asks the processor and the build, not the library, so that a target that the library lost fails
// the tests.
std::vector<std::string> detect_targets() {
  std::vector<std::string> targets{"baseline"};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("aes")) {
    targets.emplace_back("sse4");
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) targets.emplace_back("avx2");
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    targets.emplace_back("avx512");
  }
#endif
  std::erase_if(targets, [](const std::string& name) {
    return std::string_view(CAPSTAN_BUILT_TARGETS).find(name) == std::string_view::npos;
  });
  return targets;
}

}  // namespace

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* previous = std::getenv(name)) previous_ = previous;
  set_variable(name, value);
}

ScopedVariable::~ScopedVariable() { set_variable(name_, or_null(previous_)); }

Executor::Executor(const Settings& settings) : handle_(create(settings)) {}

Executor::Executor(Executor&& other) noexcept
    : handle_(other.release()), counts_(std::move(other.counts_)) {}

Executor::~Executor() { free_executor(handle_); }

int64_t Executor::release() { return std::exchange(handle_, 0); }

void Executor::load(const std::string& name, const Tensor& tensor) {
  require_ok(load_tensor_h2d(handle_, name.c_str(), tensor.values.data(),
                             static_cast<int32_t>(tensor.shape.size()), tensor.shape.data()));
  counts_[name] = tensor.values.size();
}

void Executor::load(const Tensors& tensors) {
  for (const auto& [name, tensor] : tensors) load(name, tensor);
}

void Executor::free(const std::string& name) {
  require_ok(free_tensor(handle_, name.c_str()));
  counts_.erase(name);
}

void Executor::free_all() {
  for (const auto& [name, count] : counts_) require_ok(free_tensor(handle_, name.c_str()));
  counts_.clear();
}

void Executor::run(const Bytes& tape) const { require_ok(try_run(tape)); }

void Executor::run(std::string_view text) const { run(assemble(text)); }

int32_t Executor::try_run(const Bytes& tape) const {
  return run_tape(handle_, tape.data(), length_of(tape));
}

int32_t Executor::try_run(std::string_view text) const { return try_run(assemble(text)); }

Values Executor::read(const std::string& name) const {
  constexpr float kGuard = -12345.F;
  Values values(counts_.at(name) + 1, kGuard);
  require_ok(retrieve_tensor_d2h_into(handle_, name.c_str(), values.data()));
  if (values.back() != kGuard) throw std::runtime_error("retrieving " + name + " overran");
  values.pop_back();
  return values;
}

bool Executor::holds(const Tensors& tensors) const {
  return std::ranges::all_of(tensors, [this](const auto& entry) {
    return same_bits(read(entry.first), entry.second.values);
  });
}

std::string Executor::names() const { return take_string(get_tensor_names(handle_)); }

std::string Executor::describe() const {
  char* text = nullptr;
  require_ok(capstan_describe_executor(handle_, &text));
  return take_string(text);
}

int64_t Executor::bytes_in_use() const {
  int64_t bytes = 0;
  require_ok(capstan_bytes_in_use(handle_, &bytes));
  return bytes;
}

void require_ok(int32_t status) {
  if (status != CAPSTAN_OK) throw std::runtime_error(capstan_last_error());
}

std::string take_string(char* text) {
  if (text == nullptr) throw std::runtime_error(capstan_last_error());
  std::string copy = text;
  require_ok(free_string(text));
  return copy;
}

const std::vector<std::string>& available_targets() {
  static const std::vector<std::string> targets = detect_targets();
  return targets;
}

std::vector<Executor> executor_per_target() {
  std::vector<Executor> executors;
  for (const std::string& target : available_targets()) {
    executors.emplace_back(Settings{.target = target});
    if (!executors.back().describe().starts_with("backend=cpu")) break;
  }
  return executors;
}

const std::vector<std::string>& all_passes() {
  static const std::vector<std::string> passes{"dead_code",     "reuse_memory",   "merge_updates",
                                               "split_joins",   "batch_products", "split_depth",
                                               "place_results", "zero_bits",      "fuse"};
  return passes;
}

}  // namespace capstan::test
