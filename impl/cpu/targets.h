#pragma once

#include <string_view>

#include "cpu/call.h"

namespace capstan::cpu {

// The named instruction set, or for "" the best that this CPU has. Throws Error if it lacks it.
const Target& choose_target(std::string_view name);

}  // namespace capstan::cpu
