// Whatever the passes do, every tensor reads as if each instruction had run alone.
//
// CAPSTAN_TEST_SEEDS sets how many scenarios are tried, and CAPSTAN_TEST_FIRST_SEED where they
// start. With a single seed, a failure prints the calls that led to it.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "passes/scenario.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/text.h"

namespace capstan::test {
namespace {

using Reads = std::vector<Values>;

uint64_t setting(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

std::vector<uint64_t> seeds() {
  std::vector<uint64_t> list(setting("CAPSTAN_TEST_SEEDS", 300));
  uint64_t next = setting("CAPSTAN_TEST_FIRST_SEED", 0);
  for (uint64_t& seed : list) seed = next++;
  return list;
}

const std::string& target_for(uint64_t seed) {
  return available_targets()[seed % available_targets().size()];
}

// reuse_memory finds no work in these scenarios. tests/array has its tests.
std::vector<std::string> passes_of_byte_tapes() {
  std::vector<std::string> passes = all_passes();
  std::erase(passes, "reuse_memory");
  return passes;
}

// All passes on, all off, each one off, and each one alone.
std::vector<std::string> pass_selections() {
  std::vector<std::string> disabled{"", "all"};
  for (const std::string& pass : passes_of_byte_tapes()) {
    std::vector<std::string> others = all_passes();
    std::erase(others, pass);
    disabled.push_back(pass);
    disabled.push_back(join(others, ","));
  }
  return disabled;
}

// Infinite if either side holds a NaN.
float distance(const Values& a, const Values& b) {
  float largest = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const float difference = std::abs(a[i] - b[i]);
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

// Passes may reorder sums, and how much that can change a result depends on the scenario. So the
// reference is run twice, once on inputs that are a few roundings off, to measure just that.
class Reference {
 public:
  Reference(const Scenario& scenario, const std::string& target) {
    Executor executor({.threads = 1,
                       .target = target,
                       .disabled_passes = "all",
                       .poison = false,
                       .on_cpu = true});
    reads_ = play(scenario, executor, {.one_instruction_at_a_time = true});
    const Reads shaken =
        play(scenario, executor, {.one_instruction_at_a_time = true, .jitter = kJitter});
    for (size_t i = 0; i < reads_.size(); ++i) {
      const float scale = std::max(1.F, distance(reads_[i], Values(reads_[i].size(), 0)));
      tolerances_.push_back(kMargin * ((kJitter * scale) + distance(reads_[i], shaken[i])));
      if (std::isfinite(scale) && tolerances_.back() < 1e-3F * scale) ++sharp_reads_;
    }
  }

  // The number of the first read that is wrong.
  [[nodiscard]] std::optional<size_t> first_wrong(const Reads& reads) const {
    for (size_t i = 0; i < reads_.size(); ++i) {
      if (distance(reads[i], reads_[i]) > tolerances_[i]) return i;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string explain(const Reads& reads, size_t i) const {
    return fmt::format("read {} is off by {}, beyond {}", i, distance(reads[i], reads_[i]),
                       tolerances_[i]);
  }

  [[nodiscard]] size_t reads() const { return reads_.size(); }
  [[nodiscard]] size_t sharp_reads() const { return sharp_reads_; }

 private:
  static constexpr float kJitter = 0x1p-21F;
  // One sample of the sensitivity can fall well short of the worst.
  static constexpr float kMargin = 16;

  Reads reads_;
  std::vector<float> tolerances_;
  size_t sharp_reads_ = 0;
};

std::string calls_up_to(const Scenario& scenario, size_t read) {
  return seeds().size() == 1 ? "\n" + describe(scenario, read) : "";
}

void check_close(const Scenario& scenario, const Reads& actual, const Reference& reference) {
  const std::optional<size_t> wrong = reference.first_wrong(actual);
  check_no_problem(wrong ? reference.explain(actual, *wrong) + calls_up_to(scenario, *wrong) : "");
}

void check_same_bits(const Scenario& scenario, const Reads& actual, const Reads& expected) {
  const auto read =
      static_cast<size_t>(std::ranges::mismatch(actual, expected, same_bits).in1 - actual.begin());
  check_no_problem(read == actual.size()
                       ? ""
                       : fmt::format("read {} differs{}", read, calls_up_to(scenario, read)));
}

TEST_CASE("tapes act as if run one instruction at a time", "[passes]") {
  size_t reads = 0;
  size_t sharp_reads = 0;
  for (const uint64_t seed : seeds()) {
    CAPTURE(seed, target_for(seed));
    const Scenario scenario = random_scenario(seed);
    const Reference reference(scenario, target_for(seed));
    reads += reference.reads();
    sharp_reads += reference.sharp_reads();
    for (const std::string& disabled : pass_selections()) {
      CAPTURE(disabled);
      Executor executor({.threads = 2, .target = target_for(seed), .disabled_passes = disabled});
      check_close(scenario, play(scenario, executor), reference);
    }
  }
  // Scenarios that blow up prove nothing, so they must stay rare.
  CHECK(sharp_reads * 100 >= reads * 95);
}

TEST_CASE("a device acts as the CPU does, with the same bits on every run",
          "[.][backends][sequences]") {
  for (const uint64_t seed : seeds()) {
    CAPTURE(seed);
    const Scenario scenario = random_scenario(seed);
    const Reference reference(scenario, target_for(seed));
    for (const char* disabled : {"", "all"}) {
      CAPTURE(disabled);
      Executor executor({.disabled_passes = disabled});
      const Reads actual = play(scenario, executor);
      check_close(scenario, actual, reference);
      check_same_bits(scenario, play(scenario, executor), actual);
    }
  }
}

TEST_CASE("every pass has work to do in the scenarios", "[passes]") {
  constexpr uint64_t kSeeds = 300;
  constexpr int kEnough = 20;
  for (const std::string& pass : passes_of_byte_tapes()) {
    int changed = 0;
    for (uint64_t seed = 0; seed < kSeeds && changed < kEnough; ++seed) {
      const Scenario scenario = random_scenario(seed);
      Executor with;
      Executor without({.disabled_passes = pass});
      if (plans_of(scenario, with) != plans_of(scenario, without)) ++changed;
    }
    CAPTURE(pass);
    CHECK(changed == kEnough);
  }
}

TEST_CASE("tapes give the same bits on every run and thread count", "[passes][threads]") {
  for (const uint64_t seed : seeds()) {
    CAPTURE(seed, target_for(seed));
    const Scenario scenario = random_scenario(seed);
    Executor alone({.threads = 1, .target = target_for(seed), .poison = false});
    const Reads expected = play(scenario, alone);
    for (const int threads : {2, 3, 7}) {
      CAPTURE(threads);
      Executor executor({.threads = threads, .target = target_for(seed), .poison = threads != 2});
      check_same_bits(scenario, play(scenario, executor), expected);
      if (threads != 2) continue;
      INFO("again, with every plan already compiled");
      check_same_bits(scenario, play(scenario, executor), expected);
    }
  }
}

}  // namespace
}  // namespace capstan::test
