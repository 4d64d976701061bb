#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "array/graph.h"
#include "ir/program.h"

namespace capstan {

// At the end of a run, a leaf's tensor is to hold the value.
struct Assignment {
  Value leaf;
  Value value;
};

// Lowers the steps that the assignments need. Leaf i becomes slot kFirstTensorSlot + i, and step i
// instruction i. No two assignments may have the same leaf.
Program lower_graph(const Graph& graph, std::span<const Assignment> assignments);

// A flag for each step.
std::vector<bool> needed_steps(const Graph& graph, std::span<const Assignment> assignments);
// Graphs with the same structure lower to the same program.
Dims structure_of(Graph& graph, std::span<const Assignment> assignments);

}  // namespace capstan
