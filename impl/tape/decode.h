#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ops/listing.h"

namespace capstan {

// Where a parameter's four bytes lie in the tape.
struct ParameterSite {
  uint32_t offset;
  bool is_coefficient;
};

struct DecodedTape {
  Listing listing;  // its names point into the tape
  std::vector<ParameterSite> sites;
};

// Throws an Error that names the instruction if the tape is cut short or has an unknown opcode.
DecodedTape decode(std::span<const uint8_t> tape);

// Rereads the parameters of a tape that differs from a decoded one only at `sites`. False if
// that changed its structure after all, by turning a coefficient into 0 or 1.
bool read_parameters(std::span<const uint8_t> tape, std::span<const ParameterSite> sites,
                     std::span<int32_t> parameters);

}  // namespace capstan
