# These are used as headers only, so that the library needs nothing but the C and C++ runtimes. Each
# comes from the system, or else from a pinned release.
include(FetchContent)

# Sets CAPSTAN_<NAME>_INCLUDE to the folder that holds `header`, which is `folder` in the release.
function(capstan_find_headers name header repository tag folder)
  find_path(CAPSTAN_${name}_INCLUDE ${header} PATH_SUFFIXES eigen3)
  if(CAPSTAN_${name}_INCLUDE)
    return()
  endif()
  message(STATUS "${header} is not installed, so fetching ${repository} at ${tag}")
  # A folder that does not exist keeps the release's own CMake project out of this build.
  FetchContent_Declare(capstan_${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON
                       GIT_SUBMODULES "" SOURCE_SUBDIR headers_only)
  FetchContent_MakeAvailable(capstan_${name})
  FetchContent_GetProperties(capstan_${name} SOURCE_DIR source)
  set(CAPSTAN_${name}_INCLUDE ${source}/${folder} CACHE PATH "Where ${header} is" FORCE)
endfunction()

capstan_find_headers(EIGEN Eigen/Core https://gitlab.com/libeigen/eigen.git 3.4.0 .)
capstan_find_headers(FAST_FLOAT fast_float/fast_float.h https://github.com/fastfloat/fast_float.git v3.9.0 include)
capstan_find_headers(FMT fmt/core.h https://github.com/fmtlib/fmt.git 9.1.0 include)
capstan_find_headers(HIGHWAY hwy/highway.h https://github.com/google/highway.git 1.0.3 .)
capstan_find_headers(JSON nlohmann/json.hpp https://github.com/nlohmann/json.git v3.11.2 include)
