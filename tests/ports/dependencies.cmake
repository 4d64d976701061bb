# Catch2 and fmt for a cross build, from this machine's headers.
capstan_borrow_headers(CATCH catch2/catch.hpp)
set(Catch2_VERSION_MAJOR 2)
add_library(Catch2::Catch2 INTERFACE IMPORTED)
target_include_directories(Catch2::Catch2 INTERFACE ${CAPSTAN_CATCH_INCLUDE})

file(CONFIGURE OUTPUT fmt.cpp CONTENT [[
#include <fmt/format-inl.h>
template auto fmt::detail::thousands_sep_impl(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl(locale_ref) -> char;
]])
add_library(capstan_test_fmt STATIC ${CMAKE_CURRENT_BINARY_DIR}/fmt.cpp)
target_include_directories(capstan_test_fmt SYSTEM PUBLIC ${CAPSTAN_FMT_INCLUDE})
target_compile_options(capstan_test_fmt PRIVATE -O0)
add_library(fmt::fmt ALIAS capstan_test_fmt)
