#pragma once

#include <cstdint>
#include <type_traits>

#include "base/compiler.h"

namespace capstan::cpu {

// Maps numbers to unsigned integers in the same order, with NaN last. It is always inlined, so the
// loops of every instruction set can use it.
template <class T>
struct SortKey {
  using Word = std::conditional_t<sizeof(T) == 8, uint64_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint8_t>>;
  static constexpr Word kSign = Word{1} << (8 * sizeof(T) - 1);
  static constexpr Word kLast = static_cast<Word>(~Word{0});
  static constexpr bool kIsReal = std::is_floating_point_v<T>;

  // Every bit for NaN, or none. Branches here would keep the loops from being vectorised.
  CAPSTAN_ALWAYS_INLINE static Word nan_bits(T value) {
    // NOLINTNEXTLINE(misc-redundant-expression)
    if constexpr (kIsReal) return -static_cast<Word>(value != value);
    return 0;
  }

  // Keeps the two zeros apart, so that value() can undo it.
  CAPSTAN_ALWAYS_INLINE static Word exact(T value) {
    const auto bits = __builtin_bit_cast(Word, value);
    if constexpr (!kIsReal) return std::is_signed_v<T> ? bits ^ kSign : bits;
    return (bits ^ (-(bits >> (8 * sizeof(T) - 1)) | kSign)) | nan_bits(value);
  }

  // Makes them equal.
  CAPSTAN_ALWAYS_INLINE static Word of(T value) {
    const Word key = exact(value);
    return key + static_cast<Word>(kIsReal && key == kSign - 1);
  }

  CAPSTAN_ALWAYS_INLINE static T value(Word key) {
    static_assert(std::is_signed_v<T>);
    return __builtin_bit_cast(T, key ^ (kIsReal && (key & kSign) == 0 ? kLast : kSign));
  }
};

}  // namespace capstan::cpu
