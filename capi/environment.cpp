#include "environment.h"

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <system_error>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "base/sizes.h"
#include "base/text.h"
#include "passes/passes.h"

namespace capstan {
namespace {

int thread_count() {
  const std::string value = environment_variable("CAPSTAN_THREADS");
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

bool flag(const char* variable, bool otherwise) {
  const std::string value = environment_variable(variable);
  if (value.empty()) return otherwise;
  if (value != "0" && value != "1")
    fail(Status::kInvalidArgument, "{} is {} but must be 0 or 1", variable, quote(value));
  return value == "1";
}

Passes enabled_passes() {
  static constexpr const char* kVariable = "CAPSTAN_DISABLE_PASSES";
  return in_context([] { return kVariable; },
                    [] { return Passes::without(environment_variable(kVariable)); });
}

std::string backend_name() {
  std::string value = environment_variable("CAPSTAN_BACKEND");
  // Otherwise whoever starts such a program could have it run their code.
  if (to_path(value).is_absolute() && is_setuid())
    fail(Status::kInvalidArgument,
         "CAPSTAN_BACKEND cannot be a path in a setuid or setgid program");
  return value;
}

int32_t group_size() {
  const std::string value = environment_variable("CAPSTAN_GROUP_SIZE");
  if (value.empty()) return 0;
  for (const int32_t size : {1, 16, 64, 256}) {
    if (value == std::to_string(size)) return size;
  }
  fail(Status::kInvalidArgument, "CAPSTAN_GROUP_SIZE is {} but must be 1, 16, 64 or 256",
       quote(value));
}

std::filesystem::path cache_folder() {
  std::filesystem::path chosen = to_path(environment_variable("CAPSTAN_CACHE_DIR"));
  if (chosen == "off") return {};
  if (chosen.is_absolute()) return chosen;
  if (!chosen.empty()) {
    fail(Status::kInvalidArgument, "CAPSTAN_CACHE_DIR is {} but must be an absolute path, or off",
         quote(to_utf8(chosen)));
  }
  const std::filesystem::path caches = user_cache_folder();
  return caches.empty() ? caches : caches / "capstan";
}

}  // namespace

Settings settings_from_environment() {
  const ExecutorOptions executor{.passes = enabled_passes(),
                                 .poison = flag("CAPSTAN_POISON", false)};
  return {backend_name(),
          executor,
          {thread_count(), environment_variable("CAPSTAN_CPU_TARGET"), executor.passes.fuse,
           executor.poison},
          {.group_size = group_size(),
           .falls_back = flag("CAPSTAN_FALLBACK", true),
           .cache_folder = cache_folder(),
           .is_cache_chosen = !environment_variable("CAPSTAN_CACHE_DIR").empty()},
          environment_variable("CAPSTAN_PROVIDERS")};
}

}  // namespace capstan
