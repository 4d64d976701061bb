// Shuffles within blocks of 128 bits, which every instruction set does cheaply.
#pragma once

#include "cpu/kernels/simd.h"

namespace capstan::cpu::CAPSTAN_TARGET {

constexpr int kBlockLanes = 16 / sizeof(Real);
using Block = hn::FixedTag<Real, kBlockLanes>;

// Transposes the square matrix in each block.
template <class Tag>
HWY_INLINE void transpose_blocks(Tag tag, hn::Vec<Tag>* v) {
  const auto low01 = hn::InterleaveLower(tag, v[0], v[1]);
  const auto high01 = hn::InterleaveUpper(tag, v[0], v[1]);
  if constexpr (kIsDouble) {
    v[0] = low01;
    v[1] = high01;
  } else {
    const hn::Repartition<uint64_t, Tag> pairs;
    const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(tag, v[2], v[3]));
    const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(tag, v[2], v[3]));
    v[0] = hn::BitCast(tag, hn::InterleaveLower(pairs, hn::BitCast(pairs, low01), low23));
    v[1] = hn::BitCast(tag, hn::InterleaveUpper(pairs, hn::BitCast(pairs, low01), low23));
    v[2] = hn::BitCast(tag, hn::InterleaveLower(pairs, hn::BitCast(pairs, high01), high23));
    v[3] = hn::BitCast(tag, hn::InterleaveUpper(pairs, hn::BitCast(pairs, high01), high23));
  }
}

// Block n of the result is the one at from[n] + offset.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const Real* const* from, Index offset) {
  constexpr size_t kBlocks = hn::MaxLanes(Tag()) / kBlockLanes;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(tag, from[0] + offset);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, from + kBlocks / 2, offset),
                       load_blocks(half, from, offset));
  }
}

template <class Tag>
HWY_INLINE hn::Vec<Block> add_blocks(Tag /*tag*/, hn::Vec<Tag> v) {
  if constexpr (hn::MaxLanes(Tag()) == kBlockLanes) {
    return v;
  } else {
    const hn::Half<Tag> half;
    return add_blocks(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

// Lane n is the sum of the lanes of vectors[n]. Each is added in the same order, whatever n is.
HWY_INLINE hn::Vec<Block> sums_of_lanes(const V* vectors) {
  hn::Vec<Reals> v[kBlockLanes];
  CAPSTAN_UNROLL
  for (int n = 0; n < kBlockLanes; ++n) v[n] = vectors[n].raw;
  transpose_blocks(Reals(), v);
  const auto first_two = hn::Add(v[0], v[1]);
  return add_blocks(
      Reals(),
      kIsDouble ? first_two : hn::Add(first_two, hn::Add(v[kBlockLanes - 2], v[kBlockLanes - 1])));
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
