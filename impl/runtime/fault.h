#pragma once

#include "backend/backend.h"

namespace capstan {

// Throws the Error that tells a caller why the run stopped.
[[noreturn]] void throw_error_for(const RunFault& fault);

}  // namespace capstan
