#include <hwy/highway.h>

#include "cpu/loops/loops.h"

#if !HWY_ARCH_X86 || HWY_TARGET > HWY_AVX2
// Vectors of two or four keys gain little, and are slow to compile.
#include <algorithm>
#elif HWY_MAJOR == 1 && HWY_MINOR == 0 && HWY_PATCH < 5
#define CAPSTAN_OLD_VQSORT 1
#include <hwy/contrib/sort/vqsort.h>

// Seeds the choice of pivots. These versions leave it to a library that Capstan does not link.
HWY_INLINE void hwy::Sorter::Fill24Bytes(const void* seed_heap, size_t seed_num, void* bytes) {
  const uint64_t seed[] = {reinterpret_cast<uintptr_t>(seed_heap), seed_num, 0x9E3779B97F4A7C15};
  std::memcpy(bytes, seed, sizeof seed);
}

#include <hwy/contrib/sort/traits-inl.h>
#include <hwy/contrib/sort/vqsort-inl.h>
#else
#define CAPSTAN_STATIC_VQSORT 1
#define VQSORT_ONLY_STATIC 1
#include <hwy/contrib/sort/vqsort-inl.h>
#endif

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

#ifdef CAPSTAN_OLD_VQSORT
namespace hn = hwy::HWY_NAMESPACE;

// For each mask of a vector's keys, the 32-bit lanes of the unmasked keys and then of the rest.
template <int kKeys>
struct Partitions {
  static constexpr int kLanes = kVectorBytes / 4;
  uint8_t lanes[1 << kKeys][kLanes]{};

  constexpr Partitions() {
    for (int mask = 0; mask < 1 << kKeys; ++mask) {
      int placed = 0;
      for (int side = 0; side < 2; ++side) {
        for (uint8_t lane = 0; lane < kLanes; ++lane) {
          if ((mask >> (lane * kKeys / kLanes) & 1) == side) lanes[mask][placed++] = lane;
        }
      }
    }
  }
};

// These versions' own table is not static, so GCC copies it to the stack for every vector.
template <class Word>
struct Ascending : hn::detail::TraitsLane<hn::detail::OrderAscending<Word>> {
  template <class Keys, class Mask>
  // NOLINTNEXTLINE(readability-identifier-naming)
  HWY_INLINE Keys CompressKeys(Keys keys, Mask mask) const {
    constexpr int kKeys = sizeof(Keys) / sizeof(Word);
    if constexpr (kKeys > 8) {
      return hn::CompressNot(keys, mask);
    } else {
      static constexpr Partitions<kKeys> kPartitions;
      const hn::DFromV<Keys> tag;
      const hn::Repartition<uint32_t, decltype(tag)> words;
      uint8_t bits[8];
      hn::StoreMaskBits(tag, mask, bits);
      const auto lanes =
          hn::LoadU(hn::Rebind<uint8_t, decltype(words)>(), kPartitions.lanes[bits[0]]);
      const auto order = hn::IndicesFromVec(words, hn::PromoteTo(words, lanes));
      return hn::BitCast(tag, hn::TableLookupLanes(hn::BitCast(words, keys), order));
    }
  }
};
#endif

// By insertion, without a branch on the keys.
template <class Word>
void sort_few(Word* keys, size_t count) {
  for (size_t last = 1; last < count; ++last) {
    Word carried = keys[last];
    for (size_t i = 0; i < last; ++i) {
      const Word held = keys[i];
      keys[i] = held < carried ? held : carried;
      carried = held < carried ? carried : held;
    }
    keys[last] = carried;
  }
}

template <class Word>
void sort_ascending(Word* keys, size_t count) {
  if (count <= 10) return sort_few(keys, count);
#if defined(CAPSTAN_OLD_VQSORT)
  using Order = hn::detail::SharedTraits<Ascending<Word>>;
  hn::Sort(hn::SortTag<Word>(), Order(), keys, count, static_cast<Word*>(nullptr));
#elif defined(CAPSTAN_STATIC_VQSORT)
  hwy::HWY_NAMESPACE::VQSortStatic(keys, count, hwy::SortAscending());
#else
  // The lambda makes the instances this file's own.
  std::sort(keys, keys + count, [](Word a, Word b) { return a < b; });
#endif
}

}  // namespace

void sort_words(uint32_t* keys, size_t count) { sort_ascending(keys, count); }

void sort_long_words(uint64_t* keys, size_t count) {
  if constexpr (kVectorBytes == 32) {
    // AVX2 compares these only as signed numbers.
    const auto flip_signs = [&] {
      for (size_t i = 0; i < count; ++i) keys[i] ^= uint64_t{1} << 63;
    };
    flip_signs();
    sort_ascending(reinterpret_cast<int64_t*>(keys), count);
    flip_signs();
  } else {
    sort_ascending(keys, count);
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
