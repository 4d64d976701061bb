// Random networks with the data flow that the passes look for.
#pragma once

#include "passes/network.h"
#include "support/random.h"

namespace capstan::test {

struct Sizes {
  // The batch, or a sequence's length.
  int rows;
  int features;
  int hidden;
};

// Adds a network and returns its output. `structure` makes the choices that a plan depends on, and
// `scalars` those that a client patches between runs.
Variable add_random_architecture(Network& network, const Sizes& sizes, Random& structure,
                                 Random& scalars);

}  // namespace capstan::test
