// A short run of each fuzz target without libFuzzer: its seeds, and seeded damage to them.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "fuzz/seeds.h"
#include "fuzz/targets.h"
#include "support/captured_log.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/random.h"

namespace capstan::test::fuzz {
namespace {

struct Campaign {
  const char* target;
  Seeds (*seeds)();
  int mutants;
};

constexpr std::array kCampaigns{Campaign{"tape", tape_seeds, 600},
                                Campaign{"calls", calls_seeds, 300},
                                Campaign{"safetensors", safetensors_seeds, 2000},
                                Campaign{"matrix_market", matrix_market_seeds, 300}};

Bytes mutant_of(const Seeds& seeds, Random& random) {
  Bytes bytes = random.pick(seeds);
  for (int edits = random.between(1, 3); edits > 0 && !bytes.empty(); --edits) {
    const auto at = bytes.begin() + static_cast<ptrdiff_t>(random.index(bytes.size()));
    if (random.percent(50)) {
      *at ^= static_cast<uint8_t>(1U << random.index(8));
    } else if (random.percent(70)) {
      *at = random.pick<uint8_t>({0, 1, 2, '0', '9', '-', 0x7F, 0x80, 0xFF});
    } else if (random.percent(50)) {
      bytes.erase(at);
    } else {
      const Bytes& other = random.pick(seeds);
      const size_t cut = std::min(static_cast<size_t>(at - bytes.begin()), other.size());
      bytes.erase(at, bytes.end());
      bytes.insert(bytes.end(), other.begin() + static_cast<ptrdiff_t>(cut), other.end());
    }
  }
  return bytes;
}

TEST_CASE_METHOD(CapturedLog, "the fuzz targets hold on their seeds and on damaged ones",
                 "[fuzz]") {
  capstan_set_log_level(CAPSTAN_LOG_OFF);
  for (const Campaign& campaign : kCampaigns) {
    const Seeds seeds = campaign.seeds();
    Random random(1);
    for (size_t i = 0; i < seeds.size() + campaign.mutants; ++i) {
      const Bytes input = i < seeds.size() ? seeds[i] : mutant_of(seeds, random);
      CAPTURE(campaign.target, i);
      CHECK_NOTHROW(target_named(campaign.target)(input));
    }
  }
}

TEST_CASE_METHOD(CapturedLog, "write each target's seeds to a folder in CAPSTAN_FUZZ_CORPUS",
                 "[.][seeds]") {
  const char* const corpus = std::getenv("CAPSTAN_FUZZ_CORPUS");
  REQUIRE(corpus != nullptr);
  capstan_set_log_level(CAPSTAN_LOG_OFF);
  for (const Campaign& campaign : kCampaigns) {
    const std::filesystem::path folder = std::filesystem::path(corpus) / campaign.target;
    std::filesystem::create_directories(folder);
    int number = 0;
    for (const Bytes& seed : campaign.seeds()) {
      write_file(folder / fmt::format("seed{}", number++), std::string(seed.begin(), seed.end()));
    }
  }
}

}  // namespace
}  // namespace capstan::test::fuzz
