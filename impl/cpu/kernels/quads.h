#pragma once

// Shuffles on groups of four lanes, which every instruction set does cheaply.

#include "cpu/kernels/simd.h"

namespace capstan::cpu::CAPSTAN_TARGET {

using Quad = hn::FixedTag<float, 4>;

// Transposes the 4x4 matrix in each group of four lanes.
template <class Tag>
HWY_INLINE void transpose_quads(Tag tag, hn::Vec<Tag> (&v)[4]) {
  const hn::Repartition<uint64_t, Tag> pairs;
  const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(tag, v[0], v[1]));
  const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(tag, v[0], v[1]));
  const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(tag, v[2], v[3]));
  const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(tag, v[2], v[3]));
  v[0] = hn::BitCast(tag, hn::InterleaveLower(pairs, low01, low23));
  v[1] = hn::BitCast(tag, hn::InterleaveUpper(pairs, low01, low23));
  v[2] = hn::BitCast(tag, hn::InterleaveLower(pairs, high01, high23));
  v[3] = hn::BitCast(tag, hn::InterleaveUpper(pairs, high01, high23));
}

// Group q of the result is the four floats at from[q].
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* const* from, Index offset) {
  constexpr size_t kQuads = hn::MaxLanes(Tag()) / 4;
  if constexpr (kQuads == 1) {
    return hn::LoadU(tag, from[0] + offset);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, from + kQuads / 2, offset),
                       load_quads(half, from, offset));
  }
}

template <class Tag>
HWY_INLINE hn::Vec<Quad> add_quads(Tag /*tag*/, hn::Vec<Tag> v) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return v;
  } else {
    const hn::Half<Tag> half;
    return add_quads(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

// The sums of four vectors' lanes. Each is added in the same order, whatever its place.
HWY_INLINE hn::Vec<Quad> sums_of_four(V a, V b, V c, V d) {
  hn::Vec<Floats> v[4] = {a.raw, b.raw, c.raw, d.raw};
  transpose_quads(Floats(), v);
  return add_quads(Floats(), hn::Add(hn::Add(v[0], v[1]), hn::Add(v[2], v[3])));
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
