// Finds arguments that each op and action accepts by trying small ones, so a new op needs nothing.
#include <algorithm>

#include "fuzz/op_table.h"
#include "fuzz/script.h"
#include "fuzz/seeds.h"

namespace capstan::test::fuzz {
namespace {

constexpr uint8_t kApplyOp = UINT8_MAX;
constexpr uint8_t kAssorted = 10;

// Every extent is 3, so that most ops can combine them.
Bytes assorted_tensors() {
  struct Kind {
    uint16_t dtype;
    uint8_t rank;
    uint8_t style;
  };
  constexpr std::array<Kind, kAssorted> kKinds{{{CAPSTAN_BOOL, 2, 1},
                                                {CAPSTAN_COMPLEX64, 2, 2},
                                                {CAPSTAN_INT32, 2, 1},
                                                {CAPSTAN_INT64, 1, 1},
                                                {CAPSTAN_FLOAT32, 4, 0},
                                                {CAPSTAN_FLOAT64, 1, 0},
                                                {CAPSTAN_FLOAT64, 2, 2},
                                                {CAPSTAN_FLOAT32, 1, 0},
                                                {CAPSTAN_FLOAT32, 2, 2},
                                                {CAPSTAN_FLOAT32, 3, 0}}};
  Bytes bytes;
  for (const auto [dtype, rank, style] : kKinds)
    append(bytes, Record{dtype, kMakeTensor, 0, {rank}, {}, {3, 3, 3, 3}, {style}});
  return bytes;
}

Record small_record(uint8_t action, uint16_t op, Random& random) {
  Record record{op, action, static_cast<uint8_t>(random.next())};
  const auto small = [&](auto& fields, std::initializer_list<int> choices) {
    const bool alike = random.percent(50);
    const int shared = random.pick(choices);
    for (auto& field : fields) field = alike ? shared : random.pick(choices);
  };
  small(record.counts, {0, 0, 0, 1, 2, 3});
  small(record.picks, {0, 0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  small(record.integers, {0, 1, 1, 2, 3, 3, -1});
  small(record.reals, {0, 1, 2, 3, 4});
  return record;
}

// Appends a record that succeeds after `bytes`, if it finds one.
bool extend(Bytes& bytes, uint8_t action, uint16_t op, Random& random) {
  constexpr int kAttempts = 400;
  Script script({.threads = 1, .poison = false, .memory_limit = 1 << 20});
  script.play(bytes);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Bytes record;
    append(record, small_record(action, action == kApplyOp ? op : random.next(), random));
    if (!script.play(record)) continue;
    bytes.insert(bytes.end(), record.begin(), record.end());
    return true;
  }
  return false;
}

}  // namespace

Seeds calls_seeds() {
  constexpr int kWalks = 30;
  const ScopedVariable providers("CAPSTAN_PROVIDERS", "-lapack");
  Random random(1);
  Seeds seeds;
  for (size_t op = 0; op < typed_ops().size(); ++op) {
    Bytes seed = assorted_tensors();
    extend(seed, kApplyOp, op, random);
    append(seed, Record{.action = kStartTape});
    extend(seed, kApplyOp, op, random);
    append(seed, Record{.action = kDifferentiate, .counts = {1}, .picks = {2, 3}});
    seeds.push_back(seed);
  }
  // The actions are listed with what makes a thing before what uses it.
  for (int walk = 0; walk < kWalks; ++walk) {
    Bytes seed = assorted_tensors();
    if (walk % 2 == 0) append(seed, Record{.action = kStartTape});
    for (size_t action = kDifferentiate; action < all_actions().size(); ++action) {
      if (random.percent(40)) extend(seed, action, 0, random);
    }
    seeds.push_back(seed);
  }
  return seeds;
}

}  // namespace capstan::test::fuzz
