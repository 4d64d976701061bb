// Each target makes calls from any bytes at all, and throws if the library breaks a promise.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "support/assembler.h"

namespace capstan::test::fuzz {

using Input = std::span<const uint8_t>;
using Target = void (*)(Input input);

void tape(Input input);
void calls(Input input);
void safetensors(Input input);
void matrix_market(Input input);

Target target_named(std::string_view name);

// Whether a call succeeded. Throws if it failed without a cause that its caller can act on.
bool succeeded(int32_t status);

template <class T>
void append(Bytes& bytes, const T& value) {
  const auto* const first = reinterpret_cast<const uint8_t*>(&value);
  bytes.insert(bytes.end(), first, first + sizeof value);
}

// Takes values from the front of an input. Past its end they are 0.
class Reader {
 public:
  explicit Reader(Input input) : rest_(input) {}

  [[nodiscard]] Input rest() const { return rest_; }

  Input take(size_t count) {
    count = std::min(count, rest_.size());
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  template <class T>
  T read() {
    T value{};
    std::ranges::copy(take(sizeof value), reinterpret_cast<uint8_t*>(&value));
    return value;
  }

 private:
  Input rest_;
};

}  // namespace capstan::test::fuzz
