// Quicker steps for products and convolutions whose weights are frozen.
//
// The weights are packed once, with any batch norm folded in, and a bias, a residual and a ReLU
// join the same kernel. This comes after autodiff, which sees only what was recorded.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "graph/preparation.h"

namespace capstan {

// Sets the substitutes of the recording's graph, and returns what keeps their operands up to date.
// `steady` has the tensors that are steady and are not assigned to, by their leaves.
std::vector<std::shared_ptr<Preparation>> pack_frozen_weights(
    Session& session, Recording& recording, const std::unordered_map<int32_t, TypedTensor>& steady,
    std::span<const Assignment> assignments);

}  // namespace capstan
