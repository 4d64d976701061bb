#pragma once

#include <cstdint>
#include <initializer_list>

namespace capstan {

// The stated limits: see CAPSTAN_MAX_* in capstan.h.
inline constexpr int kMaxRank = 8;
inline constexpr int64_t kMaxElements = INT32_MAX;  // so that views index with 32 bits
inline constexpr int kMaxNameBytes = UINT16_MAX;    // all that a tape can encode
inline constexpr int kMaxTapeBytes = 64 << 20;
inline constexpr int kMaxListLength = 1 << 20;
inline constexpr int kMaxThreads = 256;

// The product of non-negative factors, or kMaxElements + 1 if it is larger than any tensor.
constexpr int64_t capped_product(std::initializer_list<int64_t> factors) {
  constexpr int64_t kCap = kMaxElements + 1;
  int64_t product = 1;
  for (const int64_t factor : factors) {
    product *= factor < kCap ? factor : kCap;
    if (product > kCap) product = kCap;
  }
  return product;
}

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace capstan
