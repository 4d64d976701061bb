#include "cpu/targets.h"

#include <vector>

#include "base/error.h"
#include "cpu/x86_features.h"

namespace capstan::cpu {

// The tables are defined in kernels/ and loops/, built with that instruction set's flags.
#define CAPSTAN_DECLARE_TARGET(name)                                                        \
  namespace name##_float {                                                                  \
    extern const RealKernels kKernels;                                                      \
  }                                                                                         \
  namespace name##_double {                                                                 \
    extern const RealKernels kKernels;                                                      \
  }                                                                                         \
  namespace name {                                                                          \
  extern const Loops kLoops;                                                                \
  constexpr Target kTarget{#name, name##_float::kKernels, name##_double::kKernels, kLoops}; \
  }

#ifdef CAPSTAN_WITH_BASELINE
CAPSTAN_DECLARE_TARGET(baseline)
#endif
#ifdef CAPSTAN_WITH_SSE4
CAPSTAN_DECLARE_TARGET(sse4)
#endif
#ifdef CAPSTAN_WITH_AVX2
CAPSTAN_DECLARE_TARGET(avx2)
#endif
#ifdef CAPSTAN_WITH_AVX512
CAPSTAN_DECLARE_TARGET(avx512)
#endif

namespace {

// Best first.
std::vector<const Target*> usable_targets() {
  std::vector<const Target*> targets;
#ifdef CAPSTAN_WITH_AVX512
  if (has_avx512()) targets.push_back(&avx512::kTarget);
#endif
#ifdef CAPSTAN_WITH_AVX2
  if (has_avx2()) targets.push_back(&avx2::kTarget);
#endif
#ifdef CAPSTAN_WITH_SSE4
  if (has_sse4()) targets.push_back(&sse4::kTarget);
#endif
#ifdef CAPSTAN_WITH_BASELINE
  targets.push_back(&baseline::kTarget);
#endif
  return targets;
}

}  // namespace

const Target& choose_target(std::string_view name) {
  std::string choices;
  for (const Target* target : usable_targets()) {
    if (name.empty() || name == target->name) return *target;
    choices += text(" {}", target->name);
  }
  fail(Status::kInvalidArgument, "CAPSTAN_CPU_TARGET is {}, but this CPU and build have only:{}",
       quote(name), choices);
}

}  // namespace capstan::cpu
