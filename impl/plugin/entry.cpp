#include "plugin/entry.h"

#include <exception>
#include <new>

#include "base/error.h"
#include "base/process.h"

namespace capstan::plugin {
namespace {

constexpr const char* kNoHostMemory = "out of host memory";

thread_local const char* last_text = "";

int32_t report(Status status, const char* message) noexcept {
  if (!attempt([&] { last_text = keep_for_this_thread(message); })) last_text = kNoHostMemory;
  return static_cast<int32_t>(status);
}

}  // namespace

const char* last_error() { return last_text; }

int32_t report_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return report(Status::kOutOfMemory, kNoHostMemory);
  } catch (const std::exception& error) {
    return report(Status::kInternal, error.what());
  } catch (...) {
    return report(Status::kInternal, "an unknown exception");
  }
}

void claim_driver(const char* driver) {
  static const uint32_t first_generation = fork_generation();
  if (fork_generation() != first_generation) {
    fail(Status::kUnavailable,
         "{} cannot be used in a forked child of a process that had started it", driver);
  }
}

}  // namespace capstan::plugin
