#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "graph/layer.h"

namespace capstan {

// The layer's first `count` results, on the tape.
Values first_results(const Layer& layer, Recording& recording, const Values& inputs, size_t count);

// Runs it at once. An input that is left out is null. The layer keeps the recordings of its latest
// few kinds of call, since making one can take longer than running it.
std::vector<TypedTensor> run_layer(Session& session, Layer& layer,
                                   std::span<const TypedTensor* const> inputs, size_t count);

}  // namespace capstan
