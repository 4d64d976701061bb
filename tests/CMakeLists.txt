if(CMAKE_CROSSCOMPILING)
  include(ports/dependencies.cmake)
else()
  find_package(Catch2 REQUIRED)
  find_package(fmt REQUIRED)
endif()
find_package(Threads REQUIRED)

add_subdirectory(support)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_executable(capstan_tests
  abi/bad_call_test.cpp
  abi/diagnostics_test.cpp
  abi/limits_test.cpp
  cpu/accuracy_test.cpp
  cpu/convolution_test.cpp
  cpu/matmul_test.cpp
  cpu/numerics_test.cpp
  ${fuzz_sources}
  ops/cases.cpp
  ops/formula_test.cpp
  ops/gradient_test.cpp
  ops/operand_test.cpp
  ops/refusal_test.cpp
  passes/architectures.cpp
  passes/interference.cpp
  passes/network.cpp
  passes/property_test.cpp
  passes/scenario.cpp
  runtime/concurrency_test.cpp
  runtime/memory_test.cpp
  runtime/plan_cache_test.cpp
  runtime/settings_test.cpp
  runtime/tensor_store_test.cpp
  support/checks.cpp
  support/model/matrix.cpp
  support/model/model.cpp
  support/model/movement.cpp
  support/model/norms.cpp
  support/model/pointwise.cpp
  support/model/rows.cpp
  support/model/windows.cpp
  support/op_case.cpp
  tape/decode_test.cpp)
target_include_directories(capstan_tests SYSTEM PRIVATE ${CAPSTAN_JSON_INCLUDE})
target_link_libraries(capstan_tests PRIVATE capstan_test_support)
capstan_enable_warnings(capstan_tests)

# Catch2 with its main(), which is slow to compile and so is shared.
add_library(capstan_catch INTERFACE)
target_compile_definitions(capstan_catch INTERFACE CAPSTAN_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
if(Catch2_VERSION_MAJOR LESS 3)
  add_library(capstan_catch_main STATIC support/catch_main.cpp)
  target_include_directories(capstan_catch_main PRIVATE .)
  target_compile_options(capstan_catch_main PRIVATE -O0)
  target_link_libraries(capstan_catch_main PUBLIC Catch2::Catch2)
  target_link_libraries(capstan_catch INTERFACE capstan_catch_main)
else()
  target_link_libraries(capstan_catch INTERFACE Catch2::Catch2WithMain)
endif()
target_link_libraries(capstan_tests PRIVATE capstan_catch)

if(CMAKE_CROSSCOMPILING)
  return() # ports/tasks.sh runs them
endif()

add_subdirectory(plugins)
add_subdirectory(resources)

# Each test case is tagged with its folder's name.
foreach(folder IN ITEMS abi cpu fuzz ops passes runtime tape)
  add_test(NAME ${folder} COMMAND capstan_tests [${folder}] --warn NoAssertions)
endforeach()

add_test(NAME linkage
  COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:capstan>
          -DINCLUDE=${PROJECT_SOURCE_DIR}/capi/include -DNM=${CMAKE_NM}
          -DOBJDUMP=${CMAKE_OBJDUMP} -DSANITIZED=${CAPSTAN_SANITIZE}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/abi/check_linkage.cmake)

add_executable(capstan_lifetime abi/lifetime.cpp)
target_include_directories(capstan_lifetime PRIVATE ${PROJECT_SOURCE_DIR}/capi/include)
target_link_libraries(capstan_lifetime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(capstan_lifetime capstan)
capstan_enable_warnings(capstan_lifetime)
add_test(NAME lifetime COMMAND capstan_lifetime $<TARGET_FILE:capstan>)

# It replaces operator new, as the sanitizers do.
if(NOT CAPSTAN_SANITIZE)
  add_executable(capstan_first_call_fork abi/first_call_fork.cpp)
  target_link_libraries(capstan_first_call_fork PRIVATE capstan Threads::Threads)
  capstan_enable_warnings(capstan_first_call_fork)
  add_test(NAME first_call_fork COMMAND capstan_first_call_fork)
endif()

# Other builds leave calls that a release build inlines.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT CAPSTAN_SANITIZE)
  get_directory_property(kernel_targets DIRECTORY ../impl BUILDSYSTEM_TARGETS)
  list(FILTER kernel_targets INCLUDE REGEX "^capstan_kernels_")
  foreach(target IN LISTS kernel_targets)
    string(REPLACE capstan_kernels_ "" name ${target})
    add_test(NAME symbols_${name}
      COMMAND ${CMAKE_COMMAND} -DTARGET=${name} "-DOBJECTS=$<TARGET_OBJECTS:${target}>"
              -DNM=${CMAKE_NM} -P ${CMAKE_CURRENT_SOURCE_DIR}/abi/check_kernel_symbols.cmake)
  endforeach()
endif()

set(CAPSTAN_TEST_PYTHON python3 CACHE STRING "A Python that has what tests/requirements.txt lists")
set(python_environment CAPSTAN_LIBRARY=$<TARGET_FILE:capstan> OPENBLAS_NUM_THREADS=1)
if(CAPSTAN_SANITIZE MATCHES "address|thread")
  # The sanitizer's runtime must be first in the process, and must find C++'s to intercept throws.
  string(SUBSTRING ${CMAKE_MATCH_0} 0 1 initial)
  foreach(runtime IN ITEMS ${initial}san stdc++)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib${runtime}.so
                    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND runtimes ${path})
  endforeach()
  list(JOIN runtimes : runtimes)
  # Python itself leaks at exit.
  list(APPEND python_environment LD_PRELOAD=${runtimes} ASAN_OPTIONS=detect_leaks=0
       TSAN_OPTIONS=halt_on_error=1)
endif()
if(CAPSTAN_SANITIZE MATCHES "thread")
  set(array_selection -k "thread or recorded_matches_eager")
  set(linalg_selection -k "batches_of_small or small_stack")
  set(device_selection -k "shutting_down") # the others load PoCL, which is not instrumented
endif()
foreach(folder IN ITEMS array device linalg market model sparse)
  # Capturing at the level of descriptors would swallow a sanitizer's report.
  add_test(NAME ${folder} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${CAPSTAN_TEST_PYTHON} -B -m pytest -q --capture=sys ${folder} ${${folder}_selection})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "${python_environment}")
endforeach()

if(NOT TARGET capstan_backend_lapack)
  set_property(TEST linalg APPEND PROPERTY ENVIRONMENT CAPSTAN_TEST_PROVIDERS=capstan,eigen)
endif()
if(CAPSTAN_SANITIZE)
  set_property(TEST linalg APPEND PROPERTY ENVIRONMENT CAPSTAN_TEST_LARGEST=50)
endif()

get_filename_component(conformance ${PROJECT_SOURCE_DIR}/../shared/conformance ABSOLUTE)
if(EXISTS ${conformance}/replay.py AND NOT CAPSTAN_SANITIZE)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  set(replay_traces ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:capstan> -DPYTHON=${Python3_EXECUTABLE}
      -DCONFORMANCE=${conformance} -P ${CMAKE_CURRENT_SOURCE_DIR}/abi/replay_traces.cmake)
  add_test(NAME conformance COMMAND ${replay_traces})
endif()

# They test the CPU back end, which `auto` would not always take on a machine with a GPU.
get_directory_property(cpu_tests TESTS)
list(REMOVE_ITEM cpu_tests device)
set_property(TEST ${cpu_tests} APPEND PROPERTY ENVIRONMENT CAPSTAN_BACKEND=cpu)

# The longest start first, so that no core is left idle at the end.
set_tests_properties(array linalg passes PROPERTIES COST 50)

add_subdirectory(backends)
