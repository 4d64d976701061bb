#pragma once

// One vector of reals, in the precision and on the instruction set that this file is compiled for.
//
// Everything under kernels/ lives in that target's own namespace and calls no inline function or
// template from outside it, the standard library included: the linker would keep one copy for all
// targets, perhaps one that the CPU cannot run.

#include <hwy/highway.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/compiler.h"

namespace capstan::cpu::CAPSTAN_TARGET {

namespace hn = hwy::HWY_NAMESPACE;

using Real = CAPSTAN_REAL;
using Word = hwy::MakeUnsigned<Real>;
using Index = ptrdiff_t;
using Reals = hn::ScalableTag<Real>;
using Ints = hn::RebindToSigned<Reals>;
using Words = hn::RebindToUnsigned<Reals>;
using Mask = hn::Mask<Reals>;

constexpr int kLanes = HWY_LANES(Real);
constexpr bool kIsDouble = sizeof(Real) == 8;
constexpr Index kLineReals = 64 / sizeof(Real);
constexpr bool kIsAvx512 = kLanes == kLineReals;
constexpr bool kHasMaskedMemory = HWY_ARCH_X86 && 2 * kLanes >= kLineReals;
constexpr bool kIsNeon = HWY_ARCH_ARM_A64;
constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
constexpr Real kNan = std::numeric_limits<Real>::quiet_NaN();

#if HWY_TARGET == HWY_EMU128
#define CAPSTAN_UNROLL  // emulated vectors gain nothing from it, and are slow to compile
#else
#define CAPSTAN_UNROLL CAPSTAN_UNROLL_BY(32)
#endif

constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }
constexpr Index greater(Index a, Index b) { return a > b ? a : b; }
constexpr Index pieces(Index size, Index piece) { return (size + piece - 1) / piece; }

struct V {
  hn::Vec<Reals> raw;

  V() = default;
  HWY_INLINE V(hn::Vec<Reals> vector) : raw(vector) {}
  template <class Number>
    requires(!__is_class(Number))
  HWY_INLINE V(Number value) : raw(hn::Set(Reals(), static_cast<Real>(value))) {}
};

HWY_INLINE V operator+(V a, V b) { return hn::Add(a.raw, b.raw); }
HWY_INLINE V operator-(V a, V b) { return hn::Sub(a.raw, b.raw); }
HWY_INLINE V operator*(V a, V b) { return hn::Mul(a.raw, b.raw); }
HWY_INLINE V operator/(V a, V b) { return hn::Div(a.raw, b.raw); }
HWY_INLINE V operator-(V x) { return hn::Neg(x.raw); }
HWY_INLINE Mask operator<(V a, V b) { return hn::Lt(a.raw, b.raw); }
HWY_INLINE Mask operator>(V a, V b) { return hn::Gt(a.raw, b.raw); }
HWY_INLINE Mask operator<=(V a, V b) { return hn::Le(a.raw, b.raw); }
HWY_INLINE Mask operator>=(V a, V b) { return hn::Ge(a.raw, b.raw); }
HWY_INLINE Mask operator==(V a, V b) { return hn::Eq(a.raw, b.raw); }

HWY_INLINE Mask is_nan(V x) { return hn::Not(x == x); }  // NOLINT(misc-redundant-expression)
HWY_INLINE bool any(Mask mask) { return !hn::AllFalse(Reals(), mask); }
HWY_INLINE V select(Mask mask, V yes, V no) { return hn::IfThenElse(mask, yes.raw, no.raw); }
HWY_INLINE V fma(V a, V b, V c) { return hn::MulAdd(a.raw, b.raw, c.raw); }
HWY_INLINE V abs(V x) { return hn::Abs(x.raw); }
HWY_INLINE V sqrt(V x) { return hn::Sqrt(x.raw); }
// Either operand, if one is NaN.
HWY_INLINE V max(V a, V b) { return hn::Max(a.raw, b.raw); }

HWY_INLINE Real root(Real x) { return static_cast<Real>(std::sqrt(double{x})); }

HWY_INLINE Real first_lane(V x) { return hn::GetLane(x.raw); }
HWY_INLINE Real sum_of_lanes(V x) { return hn::GetLane(hn::SumOfLanes(Reals(), x.raw)); }
// Highway's portable version starts from the lowest finite float, not from minus infinity.
HWY_INLINE Real max_of_lanes(V x) {
  if (HWY_TARGET == HWY_EMU128 && hn::AllTrue(Reals(), x == -kInfinity)) return -kInfinity;
  return hn::GetLane(hn::MaxOfLanes(Reals(), x.raw));
}

// A vector of unsigned integers as wide as a Real.
struct Bits {
  hn::Vec<Words> raw;

  HWY_INLINE Bits(hn::Vec<Words> vector) : raw(vector) {}
  HWY_INLINE Bits(Word value) : raw(hn::Set(Words(), value)) {}
};

HWY_INLINE Bits operator+(Bits a, Bits b) { return hn::Add(a.raw, b.raw); }
// A template, since not every target multiplies 64-bit lanes.
template <class Factor>
HWY_INLINE Bits operator*(Bits a, Factor b) {
  return hn::Mul(a.raw, hn::Set(Words(), b));
}
HWY_INLINE Bits operator^(Bits a, Bits b) { return hn::Xor(a.raw, b.raw); }
HWY_INLINE Bits operator&(Bits a, Bits b) { return hn::And(a.raw, b.raw); }

template <int kCount>
HWY_INLINE Bits shift_right(Bits x) {
  return hn::ShiftRight<kCount>(x.raw);
}

HWY_INLINE Bits bits(V x) { return hn::BitCast(Words(), x.raw); }
HWY_INLINE V from_bits(Bits x) { return hn::BitCast(Reals(), x.raw); }
HWY_INLINE V signed_to_float(Bits x) { return hn::ConvertTo(Reals(), hn::BitCast(Ints(), x.raw)); }

// Highway's Iota is a loop that the compiler does not always fold.
template <class Tag>
HWY_INLINE hn::Vec<Tag> lane_numbers(Tag tag) {
  static constexpr hn::TFromD<Tag> kNumbers[] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
  return hn::LoadU(tag, kNumbers);
}

// first, first + 1, ...
HWY_INLINE Bits counting_from(Index first) {
  return Bits(lane_numbers(Words())) + static_cast<Word>(first);
}

// 0, step, 2 * step, ...
template <class Step>
HWY_INLINE Bits multiples_of(Step step) {
  if constexpr (!kIsDouble)
    return Bits(lane_numbers(Words())) *
           static_cast<std::conditional_t<kIsDouble, Step, Word>>(step);
  Word lanes[kLanes];
  for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<Word>(lane * Index{step});
  return hn::LoadU(Words(), lanes);
}

// The first `count` lanes, for any count.
HWY_INLINE Mask first_lanes(Index count) {
  const Index lanes = lesser(greater(count, 0), kLanes);
  if constexpr (kIsAvx512) return hn::FirstN(Reals(), static_cast<size_t>(lanes));
  return hn::RebindMask(Reals(),
                        hn::Lt(lane_numbers(Ints()), hn::Set(Ints(), static_cast<int32_t>(lanes))));
}

// Kernels are written once over a set of lanes, which is one of these two.
struct AllLanes {
  static HWY_INLINE V load(const Real* from) { return hn::LoadU(Reals(), from); }
  static HWY_INLINE void store(V value, Real* to) { hn::StoreU(value.raw, Reals(), to); }
  static HWY_INLINE V keep(V value, V /*otherwise*/) { return value; }
};

// Lanes [first, last). The others load as zero, and their memory is never touched.
class SomeLanes {
 public:
  HWY_INLINE explicit SomeLanes(Index count) : last_(count), mask_(first_lanes(count)) {}
  HWY_INLINE SomeLanes(Index first, Index last)
      : first_(greater(first, 0)),
        last_(lesser(last, kLanes)),
        mask_(hn::AndNot(first_lanes(first), first_lanes(last))) {}

  HWY_INLINE V load(const Real* from) const {
    if constexpr (kHasMaskedMemory) return hn::MaskedLoad(mask_, Reals(), from);
    if (last_ - first_ == kLanes) return AllLanes::load(from);
    Real lanes[kLanes] = {};
    for (Index lane = first_; lane < last_; ++lane) lanes[lane] = from[lane];
    return AllLanes::load(lanes);
  }

  HWY_INLINE void store(V value, Real* to) const {
    // AVX2's masked store is slow on AMD's cores.
    if (!kIsAvx512 && last_ - first_ == kLanes) return AllLanes::store(value, to);
    if constexpr (kHasMaskedMemory) return hn::BlendedStore(value.raw, mask_, Reals(), to);
    Real lanes[kLanes];
    AllLanes::store(value, lanes);
    for (Index lane = first_; lane < last_; ++lane) to[lane] = lanes[lane];
  }

  HWY_INLINE V keep(V value, V otherwise) const { return select(mask_, value, otherwise); }
  HWY_INLINE Mask mask() const { return mask_; }

 private:
  Index first_ = 0;
  Index last_;
  Mask mask_;
};

// Calls body(lanes, offset) for each vector of [0, count).
template <class Body>
HWY_INLINE void for_each_vector(Index count, Body body) {
  Index at = 0;
  for (; at + kLanes <= count; at += kLanes) body(AllLanes(), at);
  if (at < count) body(SomeLanes(count - at), at);
}

// The sum of term(lanes, offset) over [0, count). Blocks are added up in double, so the error
// does not grow with the length.
template <class Term>
HWY_INLINE double sum_over(Index count, Term term) {
  constexpr Index kBlock = 64 * kLanes;
  double total = 0;
  for (Index first = 0; first < count; first += kBlock) {
    const Index end = lesser(first + kBlock, count);
    V even = 0.0F;
    V odd = 0.0F;
    Index at = first;
    for (; at + 2 * kLanes <= end; at += 2 * kLanes) {
      even = even + term(AllLanes(), at);
      odd = odd + term(AllLanes(), at + kLanes);
    }
    for (; at < end; at += kLanes) {
      const SomeLanes lanes(lesser(end - at, kLanes));
      even = even + lanes.keep(term(lanes, at), 0.0F);
    }
    total += sum_of_lanes(even + odd);
  }
  return total;
}

HWY_INLINE void copy_reals(const Real* from, Real* to, Index count) {
  for_each_vector(count,
                  [&](auto lanes, Index at) { lanes.store(lanes.load(from + at), to + at); });
}

HWY_INLINE void fill_reals(Real* to, Index count, Real value) {
  for_each_vector(count, [&](auto lanes, Index at) { lanes.store(value, to + at); });
}

HWY_INLINE void add_reals(const Real* from, Real* to, Index count) {
  for_each_vector(count, [&](auto lanes, Index at) {
    lanes.store(lanes.load(to + at) + lanes.load(from + at), to + at);
  });
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
