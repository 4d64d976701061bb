#include "cpu/targets.h"

#include <array>

#include "base/error.h"

namespace capstan::cpu {

// Each is defined by kernels/table.cpp, built with that instruction set's flags.
namespace baseline {
extern const Target kTarget;
}
#ifdef __x86_64__
namespace sse4 {
extern const Target kTarget;
}
namespace avx2 {
extern const Target kTarget;
}
namespace avx512 {
extern const Target kTarget;
}
#endif

namespace {

struct Candidate {
  const Target* target;
  bool supported;
};

// Best first. The features are those that CMakeLists.txt enables for each.
auto candidates() {
#ifdef __x86_64__
  const bool has_sse4 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  const bool has_avx2 = has_sse4 && __builtin_cpu_supports("avx2") &&
                        __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
                        __builtin_cpu_supports("bmi2");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return std::array{Candidate{&avx512::kTarget, has_avx512}, Candidate{&avx2::kTarget, has_avx2},
                    Candidate{&sse4::kTarget, has_sse4}, Candidate{&baseline::kTarget, true}};
#else
  return std::array{Candidate{&baseline::kTarget, true}};
#endif
}

}  // namespace

const Target& choose_target(std::string_view name) {
  std::string choices;
  for (const auto& [target, supported] : candidates()) {
    if (!supported) continue;
    if (name.empty() || name == target->name) return *target;
    choices += text(" {}", target->name);
  }
  fail(Status::kInvalidArgument, "CAPSTAN_CPU_TARGET is {}, but this CPU has only:{}", quote(name),
       choices);
}

}  // namespace capstan::cpu
