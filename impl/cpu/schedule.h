#pragma once

#include <cstdint>
#include <vector>

#include "cpu/call.h"
#include "ir/program.h"

namespace capstan::cpu {

// How one node is cut into parts.
struct Split {
  uint8_t axis = 0;
  uint8_t tied = 0;  // as in Call; 0 for a node that stays whole
  int32_t chunk = 0;
  int32_t parts = 1;
};

// Nodes that depend on one another only part by part. A thread takes one part through all of them
// while it is in its cache, without waiting for any other thread.
struct Group {
  int32_t stage = 0;  // the groups of a stage are independent
  int32_t parts = 1;
  int32_t first = 0;  // into Schedule::order
  int32_t count = 0;
  double part_ns = 0;
};

struct Schedule {
  int threads = 1;
  double alone_ns = 0;         // the estimate for one thread
  std::vector<Split> splits;   // by node
  std::vector<int32_t> order;  // of the nodes: by stage, then by group
  std::vector<Group> groups;   // in the same order
};

// Uses up to `threads`, or one if that is estimated to be as fast. Without `fuse`, every node is a
// stage of its own.
Schedule make_schedule(const Program& program, const Target& target, int threads, bool fuse);

}  // namespace capstan::cpu
