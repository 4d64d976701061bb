# Stands in for the NDK's android.toolchain.cmake. It has the NDK's compiler, linker and static
# libc++ in Debian's builds, and its 4 KB pages, but glibc in place of bionic.
# tests/ports/tasks.sh copies it into a folder that is laid out like the NDK.
get_filename_component(ndk ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ANDROID_ABI ANDROID_STL)
if(NOT ANDROID_STL STREQUAL c++_static)
  message(FATAL_ERROR "The stand-in has only the static libc++")
endif()

set(ANDROID TRUE)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${ANDROID_ABI})
set(libcxx /usr/lib/llvm-19)
if(ANDROID_ABI STREQUAL arm64-v8a)
  set(CMAKE_SYSTEM_PROCESSOR aarch64)
  set(libcxx ${ndk}/arm64${libcxx})
endif()
set(triple ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)

set(CMAKE_C_COMPILER clang-19)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_C_COMPILER_TARGET ${triple})
set(CMAKE_CXX_COMPILER_TARGET ${triple})
set(CMAKE_STRIP ${triple}-strip CACHE FILEPATH "")
set(CMAKE_C_FLAGS_INIT "-D_GNU_SOURCE -isystem ${ndk}/include") # bionic always has off64_t
set(CMAKE_CXX_FLAGS_INIT "-nostdinc++ -isystem ${libcxx}/include/c++/v1 -isystem ${ndk}/include")
set(CMAKE_CXX_STANDARD_LIBRARIES "-nostdlib++ ${libcxx}/lib/libc++.a ${libcxx}/lib/libc++abi.a")
foreach(kind IN ITEMS EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-fuse-ld=lld-19 -static-libgcc -Wl,-z,max-page-size=4096 -L${ndk}/lib/${ANDROID_ABI}")
endforeach()

set(CMAKE_FIND_ROOT_PATH ${ndk})
foreach(kind IN ITEMS INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
