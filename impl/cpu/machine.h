#pragma once

#include <vector>

#include "base/memory.h"
#include "base/thread_pool.h"
#include "cpu/call.h"
#include "cpu/sharing_policy.h"

namespace capstan::cpu {

// What the executables of one executor share.
struct Machine {
  const Target& target;
  bool poison;
  ThreadPool pool;
  SharingPolicy sharing;
  HostMemory temporaries;
  std::vector<HostMemory> workspaces;  // one a thread
  int replayed_plans = 0;
};

}  // namespace capstan::cpu
