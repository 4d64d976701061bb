#pragma once

#include <cstdint>
#include <string_view>

#include "ir/program.h"

namespace capstan {

// Which optimisations are on. None changes what a tensor holds, beyond rounding.
struct Passes {
  bool dead_code = true;
  bool merge_updates = true;
  bool batch_products = true;
  bool zero_bits = true;
  bool fuse = true;  // done by the back end, as it schedules

  // All but those in a comma-separated list, or none for "all". Throws Error on an unknown name.
  static Passes without(std::string_view names);
};

void optimise(Program& program, const Passes& passes);

// Drops nodes that write only temporaries which nothing reads.
void remove_dead_code(Program& program);

// Turns a run of thin products that add to one matrix, such as an unrolled RNN's weight
// gradient, into one product of their stacked factors.
void merge_updates(Program& program);

// Turns independent products of vectors with one matrix, such as an unrolled RNN's input
// projections, into one matrix product.
void batch_products(Program& program);

// Replaces storing zeros by knowing them: the first accumulation then writes without reading.
void elide_zeros(Program& program);

}  // namespace capstan
