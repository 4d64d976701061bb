// What the passes on an unrolled RNN's vector products share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ir/program.h"

namespace capstan {

inline constexpr size_t kSmallestBatch = 4;

// Whether it is a row vector times a matrix, with room in a stack for a batch of its kind.
bool is_vector_product(const Program& program, const Node& node);

// Whether some matrix meets enough vectors for a batch. Cheap, and false for most tapes.
bool reuses_a_matrix(const Program& program);

// Ranks the nodes by how many vector products lie on the longest path to them. Products get the
// odd ranks, so those of one rank are independent, and sorting by rank keeps every dependence.
std::vector<int32_t> rank_by_products(const Program& program);

// Calls pass(program, false), and then pass(program, true) with the nodes in reverse order. What a
// pass moves up the first time, it moves down the second.
void in_both_directions(Program& program, void (*pass)(Program&, bool reversed));

}  // namespace capstan
