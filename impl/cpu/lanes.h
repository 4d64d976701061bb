#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/thread_pool.h"
#include "cpu/schedule.h"

namespace capstan::cpu {

// One part of one group.
struct Piece {
  int32_t group;
  int32_t part;
};

struct LaneTasks {
  std::vector<Piece> pieces;
  std::vector<uint32_t> starts{0};  // task t is pieces [starts[t], starts[t + 1])
};

struct Lanes {
  std::shared_ptr<const Agenda> agenda;
  std::vector<LaneTasks> tasks;
};

// Deals a schedule's pieces to its threads. The same parts go to the same lanes in every stage.
Lanes deal_to_lanes(const Schedule& schedule);

}  // namespace capstan::cpu
