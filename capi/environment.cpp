#include "environment.h"

#include <charconv>
#include <cstdlib>
#include <string>
#include <string_view>
#include <system_error>

#include "backend/backend.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "cpu/cpu_backend.h"
#include "passes/passes.h"

namespace capstan {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

int thread_count() {
  const std::string_view value = variable("CAPSTAN_THREADS");
  if (value.empty()) return 0;
  int threads = 0;
  const char* const end = value.data() + value.size();
  const std::from_chars_result result = std::from_chars(value.data(), end, threads);
  if (result.ec != std::errc() || result.ptr != end || threads < 1 || threads > kMaxThreads) {
    fail(threads > kMaxThreads ? Status::kLimitExceeded : Status::kInvalidArgument,
         "CAPSTAN_THREADS is {} but must be a number from 1 to {}", quote(value), kMaxThreads);
  }
  return threads;
}

Passes enabled_passes() {
  try {
    return Passes::without(variable("CAPSTAN_DISABLE_PASSES"));
  } catch (const Error& error) {
    fail(error.status(), "CAPSTAN_DISABLE_PASSES: {}", error.what());
  }
}

}  // namespace

std::unique_ptr<Executor> executor_from_environment(bool debug) {
  const std::string_view backend = variable("CAPSTAN_BACKEND");
  if (!backend.empty() && backend != "auto" && backend != "cpu") {
    fail(Status::kInvalidArgument, "CAPSTAN_BACKEND is {}, but this build has only auto and cpu",
         quote(backend));
  }
  const ExecutorOptions options{enabled_passes(), debug, variable("CAPSTAN_POISON") == "1"};
  const BackendOptions backend_options{thread_count(), std::string(variable("CAPSTAN_CPU_TARGET")),
                                       options.passes.fuse, options.poison};
  return std::make_unique<Executor>(cpu::make_backend(backend_options), options);
}

}  // namespace capstan
