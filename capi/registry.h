// What the library has handed out: executors and strings. Anything else that comes back in their
// place is an error rather than a crash.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

#include "runtime/executor.h"

namespace capstan {

int64_t register_executor(std::unique_ptr<Executor> executor);
// Waits for a call under way. Throws Error on a stale handle.
void destroy_executor(int64_t handle);

// Sole use of an executor, for as long as it lives.
class ExecutorTurn {
 public:
  explicit ExecutorTurn(int64_t handle);  // throws Error on a stale handle
  Executor& operator*() const { return *executor_; }

 private:
  std::unique_lock<std::mutex> lock_;
  Executor* executor_;
};

char* export_string(std::string_view text);
// Throws Error unless export_string() gave it and it has not been released.
void release_string(char* text);

}  // namespace capstan
