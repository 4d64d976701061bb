# These are used as headers only, so that the library needs nothing but the C and C++ runtimes. Each
# comes from the system, or else from a pinned release.
include(FetchContent)

# Headers suit any target, so a cross build can take those of this machine. It copies them, because
# their folder also holds this machine's C library.
function(capstan_borrow_headers name header)
  find_path(borrowed ${header} PATHS /usr/local/include /usr/include PATH_SUFFIXES eigen3
            NO_CMAKE_FIND_ROOT_PATH)
  if(borrowed)
    string(REGEX MATCH "^[^/]+" top ${header})
    set(copy ${PROJECT_BINARY_DIR}/dependencies)
    file(COPY ${borrowed}/${top} DESTINATION ${copy})
    set(CAPSTAN_${name}_INCLUDE ${copy} CACHE PATH "Where ${header} is" FORCE)
  endif()
  unset(borrowed CACHE)
endfunction()

# Sets CAPSTAN_<NAME>_INCLUDE to the folder that holds `header`, which is `folder` in the release.
function(capstan_find_headers name header repository tag folder)
  if(NOT CMAKE_CROSSCOMPILING)
    find_path(CAPSTAN_${name}_INCLUDE ${header} PATH_SUFFIXES eigen3)
  elseif(NOT CAPSTAN_${name}_INCLUDE)
    capstan_borrow_headers(${name} ${header})
  endif()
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
