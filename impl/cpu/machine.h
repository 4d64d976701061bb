#pragma once

#include <vector>

#include "base/memory.h"
#include "base/thread_pool.h"
#include "cpu/call.h"

namespace capstan::cpu {

// What the executables of one executor share.
struct Machine {
  const Target& target;
  bool poison;
  ThreadPool pool;
  HostMemory temporaries;
  std::vector<HostMemory> workspaces;  // one a thread
};

}  // namespace capstan::cpu
