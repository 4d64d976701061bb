// Philox 4x32-10, with its values in the order of cuRAND's generator of that name.
#include "cpu/kernels/functions.h"
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr Index kBatch = 512;  // values made at a time
static_assert(4 * kRandomStreams % kBatch == 0);

// A lane for each block, with a 32-bit word in its lower half.
using Wide = hn::ScalableTag<uint64_t>;
using WideVector = hn::Vec<Wide>;

struct Pairs {
  WideVector low;   // words 0 and 1
  WideVector high;  // words 2 and 3
};

HWY_INLINE Pairs philox(uint64_t seed, uint64_t round, WideVector streams) {
  const Wide wide;
  const hn::Repartition<uint32_t, Wide> narrow;
  const auto times = [&](WideVector word, uint32_t factor) {
    return hn::MulEven(hn::BitCast(narrow, word), hn::Set(narrow, factor));
  };
  WideVector c[4] = {hn::Set(wide, round), hn::Set(wide, round >> 32), streams, hn::Zero(wide)};
  CAPSTAN_UNROLL
  for (uint64_t step = 0; step < 10; ++step) {
    const WideVector first = times(c[0], 0xD2511F53);
    const WideVector second = times(c[2], 0xCD9E8D57);
    c[0] =
        hn::Xor(hn::Xor(hn::ShiftRight<32>(second), c[1]), hn::Set(wide, seed + step * 0x9E3779B9));
    c[2] = hn::Xor(hn::Xor(hn::ShiftRight<32>(first), c[3]),
                   hn::Set(wide, (seed >> 32) + step * 0xBB67AE85));
    c[1] = second;
    c[3] = first;
  }
  const auto pair = [&](WideVector low, WideVector high) {
    return hn::Or(hn::And(low, hn::Set(wide, UINT32_MAX)), hn::ShiftLeft<32>(high));
  };
  return {pair(c[0], c[1]), pair(c[2], c[3])};
}

// In (0, 1], from as many random bits as a Real takes.
HWY_INLINE V to_uniform(Bits word) {
  constexpr int kHalf = 4 * sizeof(Real);
  const Bits low = word & ((Word{1} << kHalf) - 1);
  const Bits high = shift_right<kHalf>(word);
  if constexpr (kIsDouble)
    return fma(signed_to_float(low ^ hn::ShiftLeft<21>(high.raw)), 0x1p-53, 0x1p-54);
  return fma(signed_to_float(high) * 65536 + signed_to_float(low), 0x1p-32, 0x1p-33);
}

// Values [first, first + count) of the stream, and a few more to fill the last vectors.
HWY_INLINE void draw_uniform(const uint64_t* state, Index first, Index count, Real* values) {
  constexpr Index kBlocks = hn::MaxLanes(Wide());
  const uint64_t round = state[1] + first / 4 / kRandomStreams * (kIsDouble ? 2 : 1);
  uint64_t words[4 * kBlocks];
  for (Index at = 0; at < count; at += 4 * kBlocks) {
    const WideVector streams =
        hn::Add(lane_numbers(Wide()), hn::Set(Wide(), (first + at) / 4 % kRandomStreams));
    const Pairs block = philox(state[0], round, streams);
    if constexpr (kIsDouble) {
      const Pairs next = philox(state[0], round + 1, streams);
      hn::StoreInterleaved4(block.low, block.high, next.low, next.high, Wide(), words);
    } else {
      hn::StoreInterleaved2(block.low, block.high, Wide(), words);
    }
    for (Index n = 0; n < 4 * kBlocks / kLanes; ++n) {
      const Bits random = hn::BitCast(Words(), hn::LoadU(Wide(), words + n * kBlocks));
      AllLanes::store(to_uniform(random), values + at + n * kLanes);
    }
  }
}

// The Box-Muller transform of each pair.
HWY_INLINE void make_normal(Real* values, Index count) {
  for (Index at = 0; at < count; at += 2 * kLanes) {
    V first;
    V second;
    hn::LoadInterleaved2(Reals(), values + at, first.raw, second.raw);
    const V radius = sqrt(-2 * log(first));
    const V angle = 6.28318530717958647692 * second;
    hn::StoreInterleaved2((radius * sin(angle)).raw, (radius * cos(angle)).raw, Reals(),
                          values + at);
  }
}

HWY_FLATTEN void draw(const Part& part, bool normal) {
  const View& view = part.call.views[0];
  const auto* const state =
      static_cast<const uint64_t*>(part.context.slots[view.slot]) + view.offset;
  const Matrix y = part[1];
  const Index begin = part.first_col();
  Real* const values = part.workspace();
  for (Index first = begin / kBatch * kBatch; first < begin + y.cols; first += kBatch) {
    const Index skipped = greater(begin - first, 0);
    const Index count = lesser(kBatch, begin + y.cols - first);
    draw_uniform(state, first, count, values);
    if (normal) make_normal(values, count);
    copy_reals(values + skipped, y.data + first + skipped - begin, count - skipped);
  }
}

}  // namespace

void random_uniform(const Part& part) { draw(part, false); }
void random_normal(const Part& part) { draw(part, true); }

}  // namespace capstan::cpu::CAPSTAN_TARGET
