/* Prints the float32 GFLOP/s that one core reaches on multiply-adds alone.
 * Build it with -O3 -march=native -ffp-contract=fast. */
#include <stdio.h>
#include <time.h>

/* The chains must cover the FMA units' latency and still fit in the registers. */
#if defined(__AVX512F__)
enum { kLanes = 16, kChains = 16 };
#elif defined(__AVX__)
enum { kLanes = 8, kChains = 12 };
#elif defined(__aarch64__)
enum { kLanes = 4, kChains = 24 };
#else
enum { kLanes = 4, kChains = 12 };
#endif

enum { kRounds = 2000000, kTrials = 50 };

typedef float Vector __attribute__((vector_size(kLanes * sizeof(float))));

/* Read and written so that the compiler can neither precompute the loop nor drop it. */
static volatile float opaque = 0.5F;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void multiply_add(void) {
  const Vector half = (Vector){0} + opaque;
  Vector chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = half * (float)i;
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 24
    for (int i = 0; i < kChains; ++i) chains[i] = chains[i] * half + half;
  }
  for (int i = 1; i < kChains; ++i) chains[0] += chains[i];
  float sum = 0;
  for (int lane = 0; lane < kLanes; ++lane) sum += chains[0][lane];
  opaque = sum / (2 * kLanes * kChains); /* every chain converges to 1, so this stays 0.5 */
}

int main(void) {
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const double start = now();
    multiply_add();
    const double rate = 2.0 * kLanes * kChains * kRounds / (now() - start);
    if (rate > best) best = rate;
  }
  printf("%.1f\n", best * 1e-9);
  return 0;
}
