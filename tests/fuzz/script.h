// An input of the calls target is a list of records, each of which makes one call or a few.
#pragma once

#include <capstan_tensor.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/targets.h"
#include "support/executor.h"

namespace capstan::test::fuzz {

struct Record {
  uint16_t op;     // in typed_ops()
  uint8_t action;  // in all_actions(); any other number applies the op
  uint8_t flags;
  std::array<uint8_t, 4> counts;  // of inputs, integers, floats and results
  std::array<uint8_t, 6> picks;   // of handles, counting back from the newest
  std::array<int8_t, 10> integers;
  std::array<uint8_t, 4> reals;
};

using Handles = std::vector<int64_t>;

// An executor, the handles that it has given out, and the arguments of the current record.
class Script {
 public:
  explicit Script(const Settings& settings) : executor_(settings), e(executor_.handle()) {}

  // Whether the last record's calls succeeded.
  bool play(Input input);

  [[nodiscard]] int64_t integer(size_t index) const;
  [[nodiscard]] int32_t narrow(size_t index) const { return static_cast<int32_t>(integer(index)); }
  [[nodiscard]] std::vector<int64_t> integers(size_t count) const;
  [[nodiscard]] double real(size_t index) const;
  [[nodiscard]] std::vector<double> reals(size_t count) const;
  [[nodiscard]] bool flag(unsigned bit) const { return ((record.flags >> bit) & 1U) != 0; }
  [[nodiscard]] const char* name() const;
  [[nodiscard]] int64_t pick(const Handles& handles, size_t index = 0) const;
  [[nodiscard]] Handles picks(const Handles& handles, size_t count) const;
  [[nodiscard]] int64_t operand(size_t index = 0) const { return pick(operands, index); }
  [[nodiscard]] std::vector<int64_t> shape_of(int64_t operand) const;

  // Calls function(e, arguments..., &handle), and adds the handle to `kind`.
  template <class Function, class... Arguments>
  int32_t make(Handles& kind, Function function, Arguments... arguments) {
    Handles made{0};
    return adopt(function(e, arguments..., made.data()), made, kind);
  }

  // Takes the results of a call that returned `status`.
  int32_t adopt(int32_t status, const Handles& made, Handles& kind);
  // Adds a tensor's bytes to the transcript.
  void note(int64_t tensor);
  // Adds what function(e, arguments..., &text) says to the transcript.
  template <class Function, class... Arguments>
  int32_t note_text(Function function, Arguments... arguments) {
    char* text = nullptr;
    const int32_t status = function(e, arguments..., &text);
    if (status == CAPSTAN_OK) transcript += take_string(text);
    return status;
  }

 private:
  Executor executor_;

 public:
  int64_t e;
  int64_t tape = CAPSTAN_NOW;  // that ops go to
  Record record{};
  // Freed ones stay in these.
  Handles operands;
  Handles tapes;
  Handles layers;
  Handles optimizers;
  Handles archives;
  Handles matrices;
  std::string transcript;
};

using Action = int32_t (*)(Script& script);
using Actions = std::vector<Action>;

// Seeds rely on these coming first.
enum : uint8_t { kMakeTensor, kStartTape, kDifferentiate };

int32_t apply_op(Script& script);
Actions tensor_actions();
Actions model_actions();
Actions sparse_actions();
const Actions& all_actions();

}  // namespace capstan::test::fuzz
