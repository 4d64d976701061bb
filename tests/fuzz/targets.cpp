#include "fuzz/targets.h"

#include <capstan.h>

#include <cstdlib>
#include <stdexcept>

namespace capstan::test::fuzz {

Target target_named(std::string_view name) {
  if (name == "tape") return tape;
  if (name == "calls") return calls;
  if (name == "safetensors") return safetensors;
  if (name == "matrix_market") return matrix_market;
  throw std::invalid_argument("the targets are tape, calls, safetensors and matrix_market");
}

bool succeeded(int32_t status) {
  if (status == CAPSTAN_OK) return true;
  if (status == CAPSTAN_ERROR_INTERNAL || *capstan_last_error() == '\0')
    throw std::runtime_error(capstan_last_error());
  return false;
}

}  // namespace capstan::test::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = [] {
    capstan_set_log_level(CAPSTAN_LOG_OFF);
    const char* const name = std::getenv("CAPSTAN_FUZZ_TARGET");
    return capstan::test::fuzz::target_named(name != nullptr ? name : "");
  }();
  target({data, size});
  return 0;
}
