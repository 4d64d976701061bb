#pragma once

#include <atomic>
#include <cstdint>

namespace capstan::cpu {

// An index that a run found to be out of range. Only the first thread to raise it fills it in.
struct Fault {
  std::atomic<const struct Call*> call{nullptr};
  int64_t index = 0;
  int32_t limit = 0;
};

}  // namespace capstan::cpu
