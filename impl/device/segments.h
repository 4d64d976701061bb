#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "ir/program.h"

namespace capstan::device {

// What a segment does with a slot that other segments or the caller can see.
struct SlotUse {
  enum class Needs : uint8_t { kNothing, kContents, kContentsUnlessZero };

  Needs needs;
  bool writes = false;
};

// Consecutive nodes that run on one side, as a program of their own.
struct Segment {
  Place place;  // kGenerated stands for kServed too
  // Its tensors are the whole program's, and the temporaries that segments share.
  Program program;
  std::vector<int32_t> slots;  // for each of its slots, the whole program's
  std::vector<SlotUse> uses;   // for each of its tensors
};

// Cuts where the side changes, after the last check, between a check and a routine that the plug-in
// serves, and around each user launch.
std::vector<Segment> cut_into_segments(const Program& program, std::span<const Place> places);

}  // namespace capstan::device
