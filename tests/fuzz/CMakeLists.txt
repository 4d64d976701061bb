# The libFuzzer program. `./dev check fuzz` builds it with Clang, and gives it seeds.
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
add_subdirectory(../support support)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "(seeds|_test)\\.cpp$")
add_executable(capstan_fuzz ${sources})
target_include_directories(capstan_fuzz SYSTEM PRIVATE ${CAPSTAN_JSON_INCLUDE})
target_link_libraries(capstan_fuzz PRIVATE capstan_test_support)
target_link_options(capstan_fuzz PRIVATE -fsanitize=fuzzer)
# Only the library's coverage guides it.
target_compile_options(capstan_test_support PUBLIC -fno-sanitize=fuzzer-no-link,undefined)

# Tracing the comparisons of inner loops would take most of the time.
get_directory_property(numerics DIRECTORY ${PROJECT_SOURCE_DIR}/impl BUILDSYSTEM_TARGETS)
list(FILTER numerics INCLUDE REGEX "^capstan_(kernels_|eigen)")
foreach(target IN LISTS numerics)
  target_compile_options(${target} PRIVATE -fno-sanitize-coverage=trace-cmp)
endforeach()
