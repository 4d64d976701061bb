#pragma once

#include <cstddef>
#include <memory>

#include "backend/backend.h"
#include "cpu/machine.h"

namespace capstan::cpu {

// It may outlive the machine, but must not be used then.
std::shared_ptr<Buffer> make_buffer(Machine& machine, size_t bytes);

}  // namespace capstan::cpu
