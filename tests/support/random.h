#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace capstan::test {

// SplitMix64. The standard distributions differ between libraries, and a seed must mean the same
// test everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
  }

  // Both ends are included.
  int between(int low, int high) {
    const int choices = high - low + 1;
    return low + static_cast<int>(next() % static_cast<uint64_t>(choices));
  }

  size_t index(size_t size) { return next() % size; }

  float uniform(float low, float high) {
    return low + ((high - low) * static_cast<float>(next() >> 40U) * 0x1p-24F);
  }

  bool percent(int chance) { return between(0, 99) < chance; }

  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices[index(choices.size())];
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[index(choices.size())];
  }

 private:
  uint64_t state_;
};

}  // namespace capstan::test
