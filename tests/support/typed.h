// Calls that give a handle, for tests that expect them to succeed.
#pragma once

#include <capstan_tensor.h>

#include <cstdint>
#include <span>

#include "support/executor.h"

namespace capstan::test {

// Calls function(arguments..., &handle).
template <class Function, class... Arguments>
int64_t made(Function function, Arguments... arguments) {
  int64_t handle = 0;
  require_ok(function(arguments..., &handle));
  return handle;
}

// Of an op with one result.
inline int64_t applied(int64_t executor, int64_t tape, int32_t opcode,
                       std::span<const int64_t> inputs, std::span<const int64_t> ints = {}) {
  int64_t result = 0;
  require_ok(capstan_apply(executor, tape, opcode, inputs.data(),
                           static_cast<int32_t>(inputs.size()), ints.data(),
                           static_cast<int32_t>(ints.size()), nullptr, 0, &result, 1));
  return result;
}

}  // namespace capstan::test
