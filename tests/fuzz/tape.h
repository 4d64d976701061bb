// An input of the tape target is a header and then a tape. A tensor's name describes it, so any
// mixture of two tapes still finds its tensors:
//
//   byte 0    tells it apart from others
//   byte 1    picks its values
//   the rest  each pick an extent from the header, so that one change resizes all that must agree
#pragma once

#include <array>
#include <cstdint>

namespace capstan::test::fuzz {

struct TapeHeader {
  std::array<int32_t, 16> extents;
  uint16_t patch_offset;  // for the second run, which meets the caches
  uint8_t patch_bits;
  uint8_t threads;
};

}  // namespace capstan::test::fuzz
