#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/program.h"
#include "ir/shape.h"
#include "ops/listing.h"
#include "ops/lowering.h"

namespace capstan {

// What one of a listing's names stands for.
struct Binding {
  enum class State : uint8_t {
    kUnknown,
    kLoaded,
    kAbsentGradient,  // of a loaded tensor: it reads as zeros, and writes to it are dropped
  };

  State state = State::kUnknown;
  Shape shape;

  bool operator==(const Binding&) const = default;
};

struct Lowered {
  Program program;
  std::vector<Guard> guards;
};

// Checks every instruction and turns it into nodes. Name i becomes slot kFirstTensorSlot + i.
// Throws an Error that names the first bad instruction.
Lowered lower(const Listing& listing, std::span<const Binding> bindings);

}  // namespace capstan
