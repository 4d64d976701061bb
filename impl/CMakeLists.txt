# Both are used as headers only, so that the library needs nothing but the C and C++ runtimes.
find_path(CAPSTAN_FMT_INCLUDE fmt/core.h)
find_path(CAPSTAN_HIGHWAY_INCLUDE hwy/highway.h)
if(NOT CAPSTAN_FMT_INCLUDE OR NOT CAPSTAN_HIGHWAY_INCLUDE)
  message(FATAL_ERROR "Capstan needs the headers of fmt and Highway. "
                      "On Debian or Ubuntu: apt-get install libfmt-dev libhwy-dev")
endif()
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(capstan_impl STATIC ${sources})
capstan_enable_warnings(capstan_impl)
target_include_directories(capstan_impl PUBLIC .)
target_include_directories(capstan_impl SYSTEM PUBLIC ${CAPSTAN_FMT_INCLUDE})
target_link_libraries(capstan_impl PUBLIC Threads::Threads)

# The kernels, once for each instruction set. cpu/targets.cpp chooses among them at run time.
file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/kernels/*.cpp)
function(capstan_add_kernels name)
  set(target capstan_kernels_${name})
  add_library(${target} OBJECT ${kernel_sources})
  capstan_enable_warnings(${target})
  target_include_directories(${target} PRIVATE .)
  target_include_directories(${target} SYSTEM PRIVATE ${CAPSTAN_HIGHWAY_INCLUDE})
  target_compile_definitions(${target} PRIVATE CAPSTAN_TARGET=${name} HWY_COMPILE_ONLY_STATIC
                             HWY_DISABLE_PCLMUL_AES HWY_DISABLE_F16C HWY_BROKEN_EMU128=0
                             HWY_IS_DEBUG_BUILD=0)
  # Contraction would let the compiler round a loop's body and its tail differently.
  target_compile_options(${target} PRIVATE ${ARGN} -ffp-contract=off -fno-math-errno
                         -fno-exceptions $<$<NOT:$<CONFIG:Debug>>:-O2>)
  if(CAPSTAN_SANITIZE MATCHES address)
    # It would keep every vector in memory.
    target_compile_options(${target} PRIVATE -fno-sanitize-address-use-after-scope)
  endif()
  target_sources(capstan_impl PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Vectorising the set-up code as well would load whole structs that were just stored field by
  # field, which stalls.
  set(sse4 -msse4.2 -mpopcnt -fno-tree-vectorize)
  set(avx2 ${sse4} -mavx2 -mfma -mbmi -mbmi2 -mprfchw -mtune=skylake)
  capstan_add_kernels(sse4 ${sse4})
  capstan_add_kernels(avx2 ${avx2})
  capstan_add_kernels(avx512 ${avx2} -mavx512f -mavx512vl -mavx512dq -mavx512bw)
  if(CAPSTAN_SANITIZE)
    # Instrumenting Highway's emulated vectors would take the compiler many minutes.
    set(baseline ${sse4})
  endif()
endif()
capstan_add_kernels(baseline ${baseline})
