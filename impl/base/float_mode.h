#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace capstan {

// While it lives, this thread rounds to nearest, traps nothing and may flush denormals to zero.
// Adam's moments decay into denormals, which many CPUs handle a hundred times slower.
class KernelFloatMode {
 public:
  explicit KernelFloatMode(bool flushes) : saved_(read()) {
    write(flushes ? kPlain | kFlush : kPlain);
  }
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode() { write(saved_); }

 private:
#if defined(__x86_64__) || defined(_M_X64)
  static constexpr uint64_t kPlain = 0x1F80;  // MXCSR: all exceptions masked
  static constexpr uint64_t kFlush = 0x8040;  // FTZ and DAZ
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kPlain = 0;
  static constexpr uint64_t kFlush = uint64_t{1} << 24;  // FPCR: FZ
  static uint64_t read() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
#error "Capstan runs on x86-64 and AArch64"
#endif
  uint64_t saved_;
};

}  // namespace capstan
