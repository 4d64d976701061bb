#include "cpu/x86_features.h"

#if defined(__x86_64__) || defined(_M_X64)

#include <cstdint>

#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif

namespace capstan::cpu {
namespace {

struct Leaf {
  uint32_t eax, ebx, ecx, edx;
};

#ifdef _MSC_VER
Leaf cpuid(int leaf) {
  Leaf answer{};
  __cpuidex(reinterpret_cast<int*>(&answer), leaf, 0);
  return answer;
}

uint64_t saved_registers() { return _xgetbv(0); }
#else
Leaf cpuid(int leaf) {
  Leaf answer{};
  __cpuid_count(leaf, 0, answer.eax, answer.ebx, answer.ecx, answer.edx);
  return answer;
}

uint64_t saved_registers() {
  uint32_t low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}
#endif

template <class... Bits>
bool has_bits(uint64_t word, Bits... bits) {
  return (((word >> bits & 1) != 0) && ...);
}

enum Basic : uint8_t { kFma = 12, kSse42 = 20, kPopcnt = 23, kOsXsave = 27, kAvx = 28, kF16c = 29 };
enum Extended : uint8_t {
  kBmi = 3,
  kAvx2 = 5,
  kBmi2 = 8,
  kAvx512F = 16,
  kAvx512Dq = 17,
  kAvx512Bw = 30,
  kAvx512Vl = 31,
};
enum Saved : uint8_t { kXmm = 1, kYmm = 2, kMasks = 5, kZmmHalves = 6, kHighZmm = 7 };

// Asked once, since in a virtual machine each question takes microseconds.
struct Features {
  uint32_t basic = cpuid(1).ecx;
  uint32_t extended = cpuid(0).eax >= 7 ? cpuid(7).ebx : 0;
  uint64_t saved = has_bits(basic, kOsXsave) ? saved_registers() : 0;
};

const Features kFeatures;

}  // namespace

bool has_sse4() { return has_bits(kFeatures.basic, kSse42, kPopcnt); }

bool has_avx2() {
  return has_sse4() && has_bits(kFeatures.basic, kAvx, kFma, kF16c) &&
         has_bits(kFeatures.extended, kAvx2, kBmi, kBmi2) && has_bits(kFeatures.saved, kXmm, kYmm);
}

bool has_avx512() {
  return has_avx2() && has_bits(kFeatures.extended, kAvx512F, kAvx512Dq, kAvx512Bw, kAvx512Vl) &&
         has_bits(kFeatures.saved, kMasks, kZmmHalves, kHighZmm);
}

}  // namespace capstan::cpu

#endif
