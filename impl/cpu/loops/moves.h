// What the loops that copy elements of any dtype share.
#pragma once

#include "cpu/loops/loops.h"

namespace capstan::cpu::CAPSTAN_TARGET {

struct WordPair {
  uint64_t words[2];
};

// Returns make(T()), for a plain T of that size.
template <class Make>
auto with_element(size_t bytes, Make make) {
  if (bytes <= 2) return bytes == 1 ? make(uint8_t{}) : make(uint16_t{});
  if (bytes <= 8) return bytes == 4 ? make(uint32_t{}) : make(uint64_t{});
  return make(WordPair{});
}

// Calls body(copy), where copy(from, to) copies that many bytes. A short run is copied in chunks of
// a fixed size, the last of which overlaps the one before.
template <Index kChunk = kVectorBytes, class Body>
void with_copier(Index bytes, Body body) {
  if constexpr (kChunk > 1) {
    if (bytes < kChunk) return with_copier<kChunk / 2>(bytes, body);
  }
  body([bytes](const void* from, void* to) {
    const auto copy_chunk = [&](Index at) {
      std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, kChunk);
    };
    if (kChunk < kVectorBytes) {
      copy_chunk(0);
    } else if (bytes <= 16 * kChunk) {
      for (Index at = 0; at + kChunk < bytes; at += kChunk) copy_chunk(at);
    } else {
      std::memcpy(to, from, bytes);
      return;
    }
    copy_chunk(bytes - kChunk);
  });
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
