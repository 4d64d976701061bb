// The tiled product: a group computes one tile of the output, from bands of its factors that it
// keeps in shared memory.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "gpu/scope.h"
#include "gpu/work.h"

namespace capstan::gpu {

// What holds an item's total while the rest of its sweep runs.
inline constexpr std::string_view kTileTotal = "finished[held]";

size_t tile_scratch_bytes(const Node& node, const Target& target);

// An expression for a * b + c in the node's dtype.
std::string multiply_add(const Node& node, std::string_view a, std::string_view b,
                         std::string_view c);

// Declares a thread's totals.
std::string tile_totals(const Node& node);
// Adds the product to them, in the node's scope.
std::string tile_products(const Node& node, const Recipe& recipe, const Target& target);
// Finds the group's tile, runs `products`, and then runs `each` for every item e of the thread's.
std::string tile_loop(Arguments& arguments, const Work& work, const Target& target,
                      const std::string& products, const std::string& each);

}  // namespace capstan::gpu
