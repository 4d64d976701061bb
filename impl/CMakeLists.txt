include(../cmake/dependencies.cmake)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp array/ops/*.cpp cpu/generic/*.cpp)
list(FILTER sources EXCLUDE REGEX "/impl/(plugin|opencl|cuda|lapack)/[^/]+$")
file(GLOB system_sources CONFIGURE_DEPENDS base/${CAPSTAN_SYSTEM}/*.cpp)
add_library(capstan_impl STATIC ${sources} ${system_sources})
capstan_enable_warnings(capstan_impl)
target_include_directories(capstan_impl PUBLIC . ${PROJECT_SOURCE_DIR}/capi/include)
target_include_directories(capstan_impl SYSTEM PUBLIC ${CAPSTAN_FMT_INCLUDE} ${CAPSTAN_JSON_INCLUDE})
target_include_directories(capstan_impl SYSTEM PRIVATE ${CAPSTAN_FAST_FLOAT_INCLUDE})
target_link_libraries(capstan_impl PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
if(ANDROID)
  set_property(SOURCE base/log.cpp PROPERTY COMPILE_DEFINITIONS CAPSTAN_LOGCAT)
  target_link_libraries(capstan_impl PUBLIC log)
endif()

# Eigen is slow to compile, and several times slower with a sanitizer.
option(CAPSTAN_SANITIZE_EIGEN "Apply CAPSTAN_SANITIZE to Eigen too" OFF)
file(GLOB eigen_sources CONFIGURE_DEPENDS cpu/eigen/*.cpp)
add_library(capstan_eigen OBJECT ${eigen_sources})
capstan_enable_warnings(capstan_eigen)
target_include_directories(capstan_eigen PRIVATE . ${PROJECT_SOURCE_DIR}/capi/include)
target_include_directories(capstan_eigen SYSTEM PRIVATE ${CAPSTAN_EIGEN_INCLUDE})
# A host's threads may have small stacks.
target_compile_definitions(capstan_eigen PRIVATE EIGEN_MPL2_ONLY EIGEN_NO_DEBUG EIGEN_NO_IO
                           EIGEN_DONT_PARALLELIZE EIGEN_STACK_ALLOCATION_LIMIT=16384)
if(NOT CAPSTAN_SANITIZE)
  target_compile_options(capstan_eigen PRIVATE -O2)
elseif(NOT CAPSTAN_SANITIZE_EIGEN)
  target_compile_options(capstan_eigen PRIVATE -fno-sanitize=all -g0)
endif()
target_sources(capstan_impl PRIVATE $<TARGET_OBJECTS:capstan_eigen>)

# Builds a folder of cpu/ in the namespace `name`, with the given compiler flags.
function(capstan_add_kernels name folder)
  set(target capstan_kernels_${name})
  file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/${folder}/*.cpp)
  add_library(${target} OBJECT ${kernel_sources})
  capstan_enable_warnings(${target})
  target_include_directories(${target} PRIVATE .)
  target_include_directories(${target} SYSTEM PRIVATE ${CAPSTAN_HIGHWAY_INCLUDE})
  target_compile_definitions(${target} PRIVATE CAPSTAN_TARGET=${name} HWY_COMPILE_ONLY_STATIC
                             HWY_DISABLE_PCLMUL_AES HWY_DISABLE_F16C HWY_BROKEN_EMU128=0
                             HWY_IS_DEBUG_BUILD=0)
  target_compile_options(${target} PRIVATE ${ARGN} ${flags_all})
  if(CAPSTAN_SANITIZE MATCHES address)
    # It would keep every vector in memory.
    target_compile_options(${target} PRIVATE -fno-sanitize-address-use-after-scope)
  endif()
  target_sources(capstan_impl PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

include(../cmake/instruction_sets.cmake)
set(CAPSTAN_CPU_TARGETS "" CACHE STRING "Only these instruction sets, for a quicker build")
if(CAPSTAN_CPU_TARGETS)
  set(targets ${CAPSTAN_CPU_TARGETS})
endif()

set(CAPSTAN_BUILT_TARGETS ${targets} PARENT_SCOPE)

# cpu/targets.cpp chooses among these at run time.
foreach(name IN LISTS targets)
  string(TOUPPER ${name} upper)
  set_property(SOURCE cpu/targets.cpp APPEND PROPERTY COMPILE_DEFINITIONS CAPSTAN_WITH_${upper})
  capstan_add_kernels(${name} loops ${flags_${name}} ${flags_loops})
  foreach(real float double)
    capstan_add_kernels(${name}_${real} kernels -DCAPSTAN_REAL=${real} ${flags_kernels}
                        ${flags_${name}})
  endforeach()
endforeach()

add_subdirectory(plugin)
add_subdirectory(opencl)
add_subdirectory(cuda)
add_subdirectory(lapack)
