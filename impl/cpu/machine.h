#pragma once

#include <memory>
#include <vector>

#include "backend/budget.h"
#include "backend/providers.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "cpu/call.h"
#include "cpu/sharing_policy.h"

namespace capstan::cpu {

// What the executables of one executor share.
struct Machine {
  const Target& target;
  bool poison;
  std::shared_ptr<Budget> budget;
  Providers providers;
  ThreadPool pool;
  SharingPolicy sharing;
  HostMemory temporaries;
  Lease temporaries_lease;
  std::vector<HostMemory> workspaces;  // one a thread
  int replayed_plans = 0;

  void free_temporaries() {
    temporaries = HostMemory();
    temporaries_lease = Lease();
  }
};

}  // namespace capstan::cpu
