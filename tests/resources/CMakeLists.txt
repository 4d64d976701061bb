# A program of its own, because it replaces the allocator and some of glibc's system calls.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING OR CAPSTAN_SANITIZE MATCHES thread)
  return()
endif()

add_executable(capstan_resource_tests growth_test.cpp shortage_test.cpp system.cpp)
target_link_libraries(capstan_resource_tests PRIVATE capstan_test_support capstan_catch)
capstan_enable_warnings(capstan_resource_tests)
add_test(NAME resources COMMAND capstan_resource_tests --warn NoAssertions)
set_property(TEST resources PROPERTY ENVIRONMENT CAPSTAN_BACKEND=cpu)
