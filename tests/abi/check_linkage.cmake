# Checks that LIBRARY exports exactly what the headers in the folder INCLUDE declare, and needs only
# the language runtimes.
cmake_minimum_required(VERSION 3.20)

file(GLOB headers "${INCLUDE}/*.h")
foreach(header IN LISTS headers)
  file(STRINGS "${header}" lines REGEX "^CAPSTAN_API ")
  list(APPEND declarations "${lines}")
endforeach()
string(REGEX MATCHALL "[a-z0-9_]+\\(" declared "${declarations}")
list(TRANSFORM declared REPLACE "\\(" "")
list(SORT declared)

execute_process(COMMAND "${NM}" --dynamic --defined-only --format=posix "${LIBRARY}"
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" exported "${symbols}")
list(FILTER exported EXCLUDE REGEX "^[^ ]+ A ") # The names of symbol versions.
list(TRANSFORM exported REPLACE "[@ ].*" "")
list(SORT exported)

if(NOT declared OR NOT exported STREQUAL declared)
  message(FATAL_ERROR "The headers declare\n  ${declared}\nbut the library exports\n  ${exported}")
endif()

execute_process(COMMAND "${OBJDUMP}" --private-headers "${LIBRARY}"
                OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "NEEDED +[^\n]+" needed "${headers}")
list(FILTER needed EXCLUDE REGEX " (ld-linux|lib(c|m|dl|pthread|gcc_s|stdc\\+\\+|c\\+\\+(abi)?)\\.so)")
if(SANITIZED)
  list(FILTER needed EXCLUDE REGEX " lib(a|ub|t)san\\.so")
endif()
if(needed)
  message(FATAL_ERROR "The library needs more than the C and C++ runtimes: ${needed}")
endif()
