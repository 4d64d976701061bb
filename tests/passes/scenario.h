// Seeded sequences of calls, like a client's but less orderly.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/assembler.h"
#include "support/executor.h"
#include "support/tensor.h"

namespace capstan::test {

struct Call {
  enum class Kind : uint8_t { kLoad, kRandomize, kFree, kRead, kRun };

  Kind kind = Kind::kRun;
  std::string name = {};
  Tensor tensor = {};
  Tape tape = {};
};

// Starts from no tensors, and ends by reading and freeing them all.
using Scenario = std::vector<Call>;

Scenario random_scenario(uint64_t seed);

// One call a line, up to and including the read with this number.
std::string describe(const Scenario& scenario, size_t last_read);

struct Playback {
  bool one_instruction_at_a_time = false;
  // Each loaded value is off by up to this fraction.
  float jitter = 0;
};

// Returns what each read gave.
std::vector<Values> play(const Scenario& scenario, Executor& executor, Playback playback = {});

// The printed plans of the tapes that it runs.
std::string plans_of(const Scenario& scenario, Executor& executor);

}  // namespace capstan::test
