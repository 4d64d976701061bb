# Sets `targets` to the instruction sets that kernels are built for, and flags_* to their options.
if(MSVC)
  set(flags_sse4 -DHWY_WANT_SSE4)
  set(flags_avx2 /arch:AVX2)
else()
  # Contraction would let the compiler round a loop's body and its tail differently.
  set(flags_all -ffp-contract=off -fno-math-errno -fno-exceptions)
  set(flags_loops -fno-trapping-math)
  # Vectorising the set-up code as well would load whole structs that were just stored field by
  # field, which stalls.
  set(flags_kernels -O2 -fno-tree-vectorize)
  set(flags_sse4 -msse4.2 -mpopcnt)
  set(flags_avx2 ${flags_sse4} -mavx2 -mfma -mbmi -mbmi2 -mprfchw -mtune=skylake)
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # There GCC spills wide vectors with aligned moves, to a stack that it has not aligned.
    list(APPEND flags_avx2 -Wa,-muse-unaligned-vector-move)
  endif()
  set(flags_avx512 ${flags_avx2} -mavx512f -mavx512vl -mavx512dq -mavx512bw)
endif()

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(targets baseline) # NEON, which every AArch64 processor has
elseif(ANDROID OR MSVC)
  # Android requires SSE4.2, as does Windows 11. Highway has no AVX-512 under MSVC.
  set(targets sse4 avx2)
else()
  set(targets sse4 avx2 avx512)
  # x86's baseline is Highway's emulated vectors, which take many minutes to instrument.
  if(NOT CAPSTAN_SANITIZE)
    list(APPEND targets baseline)
    set(flags_baseline -O1)
  endif()
endif()
