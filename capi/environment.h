#pragma once

#include <memory>

#include "runtime/executor.h"

namespace capstan {

// An executor set up by the CAPSTAN_* environment variables. Throws Error on a bad value.
std::unique_ptr<Executor> executor_from_environment(bool debug);

}  // namespace capstan
