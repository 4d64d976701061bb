// Hints that compilers spell differently. None changes a result.
#pragma once

#define CAPSTAN_PRAGMA(words) _Pragma(#words)

#if defined(__GNUC__) || defined(__clang__)
#define CAPSTAN_ALWAYS_INLINE __attribute__((always_inline))
#define CAPSTAN_INLINE __attribute__((always_inline))  // after a lambda's parameters
#define CAPSTAN_NEVER_INLINE __attribute__((noinline))
#define CAPSTAN_FLATTEN __attribute__((flatten))
#define CAPSTAN_WITH_F16C __attribute__((target("f16c")))
#define CAPSTAN_UNROLL_BY(count) CAPSTAN_PRAGMA(GCC unroll count)
#define CAPSTAN_PREFETCH(address) __builtin_prefetch(address)
#define CAPSTAN_PREFETCH_TO_WRITE(address) __builtin_prefetch(address, 1)
#define CAPSTAN_PREFETCH_TO_LEVEL_2(address) __builtin_prefetch(address, 0, 2)
// A type with an operator for each lane. There is no other spelling of it.
#define CAPSTAN_VECTOR_OF(bytes) [[gnu::vector_size(bytes)]]
#else
#include <intrin.h>
#define CAPSTAN_ALWAYS_INLINE __forceinline
#define CAPSTAN_INLINE [[msvc::forceinline]]
#define CAPSTAN_NEVER_INLINE __declspec(noinline)
#define CAPSTAN_FLATTEN
#define CAPSTAN_WITH_F16C
#define CAPSTAN_UNROLL_BY(count)
#define CAPSTAN_PREFETCH(address) _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T0)
#define CAPSTAN_PREFETCH_TO_WRITE(address) CAPSTAN_PREFETCH(address)
#define CAPSTAN_PREFETCH_TO_LEVEL_2(address) \
  _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T1)
#endif

// Before a loop whose iterations do not depend on each other.
#if defined(__GNUC__) && !defined(__clang__)
#define CAPSTAN_INDEPENDENT CAPSTAN_PRAGMA(GCC ivdep)
#else
#define CAPSTAN_INDEPENDENT
#endif
