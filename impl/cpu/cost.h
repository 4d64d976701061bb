#pragma once

#include <array>
#include <cstdint>

#include "cpu/call.h"
#include "ir/program.h"

namespace capstan::cpu {

// How a node can be cut along one axis of its first output.
struct Cut {
  uint8_t tied = 0;  // bit i: operand i is cut along the same axis; 0 if it cannot be cut
  int32_t granule = 1;
  double repeated_ns = 0;  // work that every part does again
  uint8_t shared_out = 0;  // operands that are not tied, but of which each part reads its own share
  bool strict = false;     // a part must be whole granules; otherwise that is only advice
};

// Rough figures for a 4 GHz core. They steer the schedule and never change a result.
struct Cost {
  double ns = 0;
  bool streams = true;      // it reads each element about once, so small parts cost nothing extra
  std::array<Cut, 3> cuts;  // by rows, by columns, and by the index in a batch
};

// How long the axis is that a cut divides.
inline int32_t extent_of(const Node& node, const Program& program, int axis) {
  return axis == kBatchAxis ? program.batches[node.batch].count() : node.output().extent(axis);
}

Cost estimate(const Node& node, const Program& program, const Target& target);

}  // namespace capstan::cpu
