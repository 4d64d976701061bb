# On Android and Windows the loader comes with a device's driver, and not with the compiler. This
# makes an empty library of the same name and symbols to link against. It is never installed.
capstan_find_headers(OPENCL CL/cl.h https://github.com/KhronosGroup/OpenCL-Headers.git v2023.02.06 .)

file(STRINGS ${CAPSTAN_OPENCL_INCLUDE}/CL/cl.h declarations REGEX "^cl[A-Za-z0-9]+\\(")
string(REGEX MATCHALL "cl[A-Z][A-Za-z0-9]+" functions "${declarations}")
list(REMOVE_DUPLICATES functions)
list(TRANSFORM functions REPLACE ".+" "void \\0(void) {}\n")
list(JOIN functions "" source)
file(CONFIGURE OUTPUT stub.c CONTENT "${source}")

add_library(capstan_opencl_stub SHARED ${CMAKE_CURRENT_BINARY_DIR}/stub.c)
target_include_directories(capstan_opencl_stub SYSTEM INTERFACE ${CAPSTAN_OPENCL_INCLUDE})
set_target_properties(capstan_opencl_stub PROPERTIES
  OUTPUT_NAME OpenCL
  WINDOWS_EXPORT_ALL_SYMBOLS ON
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stub
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stub)
