#include "fuzz/script.h"

#include <cfloat>
#include <cmath>
#include <functional>
#include <numeric>

#include "support/process.h"

namespace capstan::test::fuzz {
namespace {

constexpr int64_t kMostElements = 1 << 13;  // of an operand, to keep runs short
constexpr size_t kMostRecords = 48;

constexpr std::array<int64_t, 16> kExtremeIntegers{
    129,        257,         1000,      46341,     65536,     (1 << 24) + 1, 1 << 30,   INT32_MAX,
    0x80000000, 0x100000001, INT64_MAX, INT64_MIN, INT32_MIN, -INT32_MAX,    1LL << 62, 255};
constexpr std::array<double, 16> kReals{0,        1,         0.5,     0.1,     1e-5,   2,
                                        3,        -1,        DBL_MAX, FLT_MAX, 1e-310, -0.75,
                                        HUGE_VAL, -HUGE_VAL, NAN,     0x1p63};
constexpr std::array kNames{"a", "b",       "weight",       "0",        "0.weight",
                            "",  "capstan", "__metadata__", "%n{}\"\n", "\xff"};
// By dtype.
constexpr std::array kElementBytes{4, 8, 8, 16, 4, 8, 1, 1, 2, 2};

int64_t elements_of(const std::vector<int64_t>& shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

template <class Make>
auto list_of(size_t count, Make make) {
  std::vector<decltype(make(0))> list(count);
  for (size_t i = 0; i < count; ++i) list[i] = make(i);
  return list;
}

}  // namespace

bool Script::play(Input input) {
  bool worked = true;
  Reader reader(input);
  for (size_t i = 0; i < kMostRecords && !reader.rest().empty(); ++i) {
    record = reader.read<Record>();
    const Actions& actions = all_actions();
    const int32_t status =
        (record.action < actions.size() ? actions[record.action] : apply_op)(*this);
    worked = succeeded(status);
    transcript += static_cast<char>(status);
  }
  return worked;
}

int64_t Script::integer(size_t index) const {
  constexpr int kLeastPlain = -10;
  const int value =
      record.integers[index % record.integers.size()];  // NOLINT(*-signed-char-misuse)
  if (value >= kLeastPlain) return value;
  return value < -64 ? kExtremeIntegers[-value % kExtremeIntegers.size()] : -value % 5;
}

std::vector<int64_t> Script::integers(size_t count) const {
  return list_of(count, [&](size_t i) { return integer(i); });
}

double Script::real(size_t index) const {
  return kReals[record.reals[index % record.reals.size()] % kReals.size()];
}

std::vector<double> Script::reals(size_t count) const {
  return list_of(count, [&](size_t i) { return real(i); });
}

const char* Script::name() const { return kNames[record.op % kNames.size()]; }

int64_t Script::pick(const Handles& handles, size_t index) const {
  const size_t age = record.picks[index % record.picks.size()];
  return handles.empty() || age == UINT8_MAX ? 0
                                             : handles[handles.size() - 1 - (age % handles.size())];
}

Handles Script::picks(const Handles& handles, size_t count) const {
  return list_of(count, [&](size_t i) { return pick(handles, i); });
}

std::vector<int64_t> Script::shape_of(int64_t operand) const {
  std::vector<int64_t> shape(CAPSTAN_MAX_RANK);
  int32_t rank = 0;
  capstan_tensor_shape(e, operand, shape.data(), CAPSTAN_MAX_RANK, &rank);
  shape.resize(rank);
  return shape;
}

int32_t Script::adopt(int32_t status, const Handles& made, Handles& kind) {
  const bool worked = succeeded(status);
  for (const int64_t handle : made) {
    ensure((handle != 0) == worked, "a call gives results if and only if it succeeds");
    if (!worked) continue;
    if (&kind == &operands && elements_of(shape_of(handle)) > kMostElements) {
      require_ok(capstan_free(e, handle));
      continue;
    }
    if (&kind == &operands) note(handle);
    kind.push_back(handle);
  }
  return status;
}

void Script::note(int64_t tensor) {
  int32_t dtype = 0;
  if (capstan_tensor_dtype(e, tensor, &dtype) != CAPSTAN_OK) return;
  Bytes bytes(elements_of(shape_of(tensor)) * kElementBytes.at(dtype));
  // A tape's value cannot be read.
  if (!succeeded(capstan_tensor_read(e, tensor, bytes.data(), std::ssize(bytes)))) return;
  ensure(dtype != CAPSTAN_BOOL || std::ranges::all_of(bytes, [](uint8_t bit) { return bit <= 1; }),
         "a bool is 0 or 1");
  transcript.append(bytes.begin(), bytes.end());
}

const Actions& all_actions() {
  static const Actions actions = [] {
    Actions all;
    for (const auto family : {tensor_actions, model_actions, sparse_actions})
      std::ranges::copy(family(), std::back_inserter(all));
    return all;
  }();
  return actions;
}

void calls(Input input) {
  constexpr int64_t kMemoryLimit = 2 << 20;
  // LAPACK is not instrumented.
  const ScopedVariable providers("CAPSTAN_PROVIDERS", "-lapack");
  Script script({.threads = 1, .poison = false, .memory_limit = kMemoryLimit});
  script.play(input);
  if (Reader(input).read<Record>().flags % 4 != 0) return;
  Script poisoned({.threads = 1, .poison = true, .memory_limit = kMemoryLimit});
  poisoned.play(input);
  ensure(script.transcript == poisoned.transcript, "no result depends on stale memory");
}

}  // namespace capstan::test::fuzz
