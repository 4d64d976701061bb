#pragma once

#include <cstdint>
#include <string_view>

#include "ir/program.h"

namespace capstan {

// Which optimisations are on. None changes what a tensor holds, beyond rounding.
struct Passes {
  bool dead_code = true;
  bool reuse_memory = true;
  bool merge_updates = true;
  bool split_joins = true;
  bool batch_products = true;
  bool split_depth = true;
  bool place_results = true;
  bool zero_bits = true;
  bool fuse = true;  // done by the back end, as it schedules

  // All but those in a comma-separated list, or none for "all". Throws Error on an unknown name.
  static Passes without(std::string_view names);
};

void optimise(Program& program, const Passes& passes);

// Drops nodes that write only temporaries which nothing reads.
void remove_dead_code(Program& program);

// Has a map or a softmax write over a temporary that it is the last to read, and has a result that
// is only added to another accumulate into it instead.
void reuse_memory(Program& program);

// Turns a run of thin products that add to one matrix, such as an unrolled RNN's weight
// gradient, into one product of their stacked factors.
void merge_updates(Program& program);

// Cuts a product with a joined vector, such as an RNN's state and input, at the joint, so that the
// half which does not wait for the step before can be batched.
void split_joins(Program& program);

// Turns independent products of vectors with one matrix, such as an unrolled RNN's input
// projections, into one matrix product.
void batch_products(Program& program);

// Turns a product of a few rows with a large matrix into a sum of products with bands of its rows.
// A thread can then keep its band of a weight to itself through forward, backward and update.
void split_depth(Program& program);

// Where a program's temporaries are at their largest, drops those that can be made again from
// what is kept anyway, such as dropout's draws and an activation's result. Changes no bits.
void recompute(Program& program);

// Has a temporary made in the tensor, or the part of a slot, that a copy or a map would move it to.
void place_results(Program& program);

// Replaces storing zeros by knowing them: the first accumulation then writes without reading.
void elide_zeros(Program& program);

}  // namespace capstan
