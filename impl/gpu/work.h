#pragma once

#include <cstdint>

#include "gpu/blueprint.h"
#include "gpu/recipes.h"

namespace capstan::gpu {

// The threads that share an item's sum: how many, and how far apart in their group.
struct Team {
  int32_t size = 1;
  int32_t spacing = 1;

  bool operator==(const Team&) const = default;
};

// How a node is spread over threads. It depends on nothing else, so neither do the node's bits.
struct Work {
  int32_t batch = 1;    // of outputs
  int32_t repeats = 1;  // how many of the node's batch add up in each
  int32_t rows = 1;
  int32_t cols = 1;
  int64_t depth = 1;
  Team team;
  bool reduces = false;
  bool tiled = false;  // a product, computed a tile to a group
  uint8_t tied = 0;    // bit n: item e touches only element e of operand n

  int64_t items() const { return int64_t{batch} * rows * cols; }
};

Work work_of(const Node& node, const Program& program, const Recipe& recipe, const Target& target);

// Of a tiled product: a thread computes kBlock x kBlock outputs.
inline constexpr int32_t kBlock = 4;
int32_t tile_side(const Target& target);
int64_t tile_count(const Work& work, const Target& target);

// Whether neighbouring threads should take neighbouring k of a product's right factor.
bool right_runs_along_depth(const Node& node);

}  // namespace capstan::gpu
