#pragma once

#include <atomic>
#include <cstdint>

#include "cpu/call.h"

namespace capstan::cpu {

// What stopped a run, as in RunFault. Only the first thread to raise it fills it in.
struct Fault {
  std::atomic<const Call*> call{nullptr};
  Failure cause = Failure::kBadIndex;
  int64_t value = 0;
  int32_t bound = 0;

  void raise(const Call& raiser, Failure why, int64_t found = 0, int32_t where = -1) {
    const Call* none = nullptr;
    if (!call.compare_exchange_strong(none, &raiser)) return;
    cause = why;
    value = found;
    bound = where;
  }
};

}  // namespace capstan::cpu
