// Inputs that get far into the library, for the targets to start from.
#pragma once

#include <vector>

#include "fuzz/targets.h"

namespace capstan::test::fuzz {

using Seeds = std::vector<Bytes>;

Seeds tape_seeds();
Seeds calls_seeds();
Seeds safetensors_seeds();
Seeds matrix_market_seeds();

}  // namespace capstan::test::fuzz
