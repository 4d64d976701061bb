# shellcheck shell=bash
# What `dev` does for other systems and processors, and for the ABI. See docs/platforms.md.

readonly PORTS=$PWD/build-ports
readonly STAND_IN_NDK=$PWD/.cache/ndk
readonly WINDOWS_PYTHON=$PWD/.cache/windows-python
readonly CONFORMANCE=$PWD/../shared/conformance
readonly ARM64=(qemu-aarch64 -L "$STAND_IN_NDK/arm64")
readonly ARM64_PYTHON=("${ARM64[@]}" "$STAND_IN_NDK/arm64/usr/bin/python3.11")

# configure_preset PRESET FOLDER [CMAKE OPTION...]
configure_preset() {
  need_for_library ninja-build opencl-c-headers
  cmake --preset "$1" -B "$2" --log-level=WARNING --no-warn-unused-cli "${@:3}" >/dev/null
}

# replay_traces LIBRARY PYTHON...
replay_traces() {
  if [[ -d $CONFORMANCE ]]; then
    "${@:2}" -B "$CONFORMANCE/replay.py" "$1" "$CONFORMANCE"/traces/*.json
  else
    echo "dev: skipping flutter_ml's traces, which are not in $CONFORMANCE" >&2
  fi
}

# install_wheels FOLDER PIP OPTION...: the tests' packages, for another system's Python.
install_wheels() {
  need_venv "$PYTHON_TESTS" tests/requirements.txt
  "$PYTHON_TESTS/bin/pip" install --quiet --no-compile --only-binary=:all: --python-version 3.11 \
    --target "$1" -r tests/requirements.txt "${@:2}"
}

# run_typed_tests PYTHON...: each typed op in each dtype, against NumPy.
run_typed_tests() {
  CAPSTAN_BACKEND=cpu OPENBLAS_NUM_THREADS=1 "$@" -B -m pytest -q \
    tests/array/test_ops.py::test_eager_on_each_instruction_set
}

# The ABI

# abi_tool check|freeze
abi_tool() {
  need_for_library abigail-tools python3
  configure build
  build build capstan
  $PYTHON -B .ci/abi.py "$1" build/lib/libcapstan.so
}

command_freeze-abi() { abi_tool freeze; }

check_abi() {
  abi_tool check
  gcc -std=c99 -Itests/abi/baseline/include tests/abi/old_program.c -o build/old_program \
    -Lbuild/lib -lcapstan
  LD_LIBRARY_PATH=build/lib build/old_program
  need_venv "$PYTHON_TESTS" tests/requirements.txt
  "$PYTHON_TESTS/bin/python" -B -m pytest -q tests/abi
}

# Old processors

check_no_avx() {
  [[ $(uname -m) == x86_64 ]] || return 0
  need_for_library qemu-user zlib1g-dev python3
  configure build -DCAPSTAN_BUILD_EXAMPLES=ON
  build build capstan_xor
  local entry log
  # The first has SSE4.2 and no AVX, and the second only what every x86-64 has.
  for entry in Nehalem:sse4 qemu64:baseline; do
    local old_cpu=(qemu-x86_64 -cpu "${entry%:*}")
    log=$("${old_cpu[@]}" "$PYTHON" -c 'import ctypes
library = ctypes.CDLL("build/lib/libcapstan.so")
library.create_executor(True)' 2>&1)
    [[ $log == *"target=${entry#*:} "* ]] || die "a ${entry%:*} should get ${entry#*:}, but: $log"
    [[ $(cd build && "${old_cpu[@]}" bin/capstan_xor) == "0 1 1 0" ]] || die "XOR was not learnt"
    replay_traces build/lib/libcapstan.so "${old_cpu[@]}" "$PYTHON"
  done
}

# Android

command_aar() {
  [[ -f ${ANDROID_NDK_HOME:-}/source.properties ]] || die "set ANDROID_NDK_HOME to an NDK's folder"
  need python3
  local abi folders=()
  for abi in arm64-v8a x86_64; do
    folders+=("build-android-$abi")
    configure_preset "android-$abi" "${folders[-1]}"
    build "${folders[-1]}"
  done
  $PYTHON -B bindings/android/pack.py "$PACKAGES/android/capstan.aar" "${folders[@]}"
}

# unpack_arm64 FOLDER PACKAGE...: Debian's builds, without telling the system's apt of arm64.
unpack_arm64() {
  local state=$1.apt package
  mkdir -p "$state"/{lists,archives}/partial
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State::Lists="$state/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$state"
    -o Debug::NoLocking=1)
  "${apt[@]}" update || true
  "${apt[@]}" install --yes --download-only --no-install-recommends "${@:2}" >/dev/null
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$1"; done
  rm -rf "$state"
}

# A folder that the presets take for an NDK. stand_in.cmake says what it has and lacks.
need_stand_in_ndk() {
  need_for_library ninja-build clang-19 lld-19 libc++-19-dev libc++abi-19-dev g++-aarch64-linux-gnu \
    qemu-user android-liblog-dev android-platform-frameworks-native-headers android-libnativehelper-dev
  local ndk=$STAND_IN_NDK abi
  export ANDROID_NDK_HOME=$ndk
  if ! cmp -s tests/requirements.txt "$ndk/installed.txt"; then
    rm -rf "$ndk"
    unpack_arm64 "$ndk/arm64" libc++-19-dev libc++abi-19-dev libstdc++6 python3.11
    install_wheels "$ndk/arm64/usr/lib/python3/dist-packages" \
      --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64
    cp tests/requirements.txt "$ndk/installed.txt"
  fi
  mkdir -p "$ndk"/{build/cmake,include/android}
  echo "Pkg.Revision = 27.0.0" >"$ndk/source.properties"
  cp -p tests/ports/android/stand_in.cmake "$ndk/build/cmake/android.toolchain.cmake"
  cp -p /usr/include/android/android/{log,asset_manager,asset_manager_jni}.h "$ndk/include/android"
  cp -p /usr/include/android/nativehelper/jni.h "$ndk/include"
  for abi in arm64-v8a x86_64; do
    cmake -S tests/ports/android -B "$PORTS/stand-ins-$abi" -G Ninja -DANDROID_ABI=$abi \
      -DANDROID_STL=c++_static --toolchain "$ndk/build/cmake/android.toolchain.cmake" >/dev/null
    cmake --build "$PORTS/stand-ins-$abi" >/dev/null
    cmake --install "$PORTS/stand-ins-$abi" --prefix "$ndk/lib/$abi" >/dev/null
  done
}

# build_with_stand_in ABI [CMAKE OPTION...]
build_with_stand_in() {
  need_stand_in_ndk
  configure_preset "android-$1" "$PORTS/android-$1" -DCAPSTAN_WERROR=ON "${@:2}"
  build "$PORTS/android-$1" capstan_client
  build "$PORTS/android-$1" capstan_plugins
}

# The library for phones, with the C++ tests and the traces.
check_arm64() {
  local folder=$PORTS/android-arm64-v8a
  need catch2
  build_with_stand_in arm64-v8a -DCAPSTAN_BUILD_TESTS=ON
  build "$folder" capstan_tests
  local -x LD_LIBRARY_PATH=$STAND_IN_NDK/lib/arm64-v8a
  replay_traces "$folder/lib/libandroid_arm64.so" "${ARM64_PYTHON[@]}"
  # qemu ignores a limit on the address space, and its own memory would count as the library's.
  # Version 7.2 also aborts when a forked child starts a thread.
  printf '%s\0' cpu ops passes runtime abi tape | CAPSTAN_TEST_SEEDS=10 xargs -0 -P "$JOBS" -I{} \
    "${ARM64[@]}" "$folder/bin/capstan_tests" --filenames-as-tags "[{}]~[#memory_test]~[#limits_test]~a forked child*"
}

# The typed ops on that library.
check_arm64_ops() {
  build_with_stand_in arm64-v8a
  local -x LD_LIBRARY_PATH=$STAND_IN_NDK/lib/arm64-v8a
  local -x PYTEST_ADDOPTS="tests/array/test_casts.py tests/array/test_accuracy.py"
  CAPSTAN_LIBRARY=$PORTS/android-arm64-v8a/lib/libcapstan.so run_typed_tests "${ARM64_PYTHON[@]}"
}

check_android() {
  local abi
  local -x CAPSTAN_TEST_ABIS=${CAPSTAN_TEST_ABIS:-arm64-v8a x86_64}
  for abi in $CAPSTAN_TEST_ABIS; do build_with_stand_in "$abi"; done
  dart_tools || die "the tools for dart are missing"
  need_venv "$PYTHON_TESTS" tests/requirements.txt
  CAPSTAN_PORTS=$PORTS "$PYTHON_TESTS/bin/python" -B -m pytest -q tests/ports/test_android.py
}

# Windows

need_wine() {
  need wine wine64 g++-mingw-w64-x86-64-posix pocl-opencl-icd
  if ! cmp -s tests/requirements.txt "$WINDOWS_PYTHON/installed.txt"; then
    command -v micromamba >/dev/null || die "micromamba is needed, to fetch a Python for Windows"
    rm -rf "$WINDOWS_PYTHON"
    micromamba create --yes --quiet --prefix "$WINDOWS_PYTHON" --platform win-64 --no-pyc \
      --override-channels -c conda-forge python=3.11
    install_wheels "$WINDOWS_PYTHON/Lib/site-packages" --platform win_amd64 colorama
    cp tests/requirements.txt "$WINDOWS_PYTHON/installed.txt"
  fi
}

# Wine's own C runtime lacks functions that NumPy calls, so this takes the one that Python brings.
windows_python() {
  WINEPREFIX=$PORTS/wine WINEDEBUG=-all PYTHONUTF8=1 \
    WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=;ucrtbase=n,b' \
    wine "$WINDOWS_PYTHON/python.exe" "$@" </dev/null 2>&1 | cat
}

# Stands in for compiling with MSVC. These have a portable spelling in impl/base/compiler.h.
refuse_gcc_spellings() {
  ! grep -rnP '__attribute__|\[\[gnu::|pragma GCC|__int128|\bM_PI\b|__builtin_(?!bit_cast)' impl capi/*.* \
    --exclude=compiler.h --exclude=dialect.cpp --exclude=complex_functions.h --exclude-dir=lapack || die "MSVC cannot compile those"
}

check_windows() {
  local folder=$PORTS/windows-mingw
  need_wine
  refuse_gcc_spellings
  # One instruction set keeps it short. This one has the wide vectors that MinGW finds hard.
  configure_preset windows-mingw "$folder" -DCAPSTAN_WERROR=ON -DCAPSTAN_CPU_TARGETS=avx2
  build "$folder"
  # It must need none of MinGW's DLLs, and export nothing but its own functions.
  ! x86_64-w64-mingw32-objdump -p "$folder"/bin/capstan*.dll |
    sed -nE 's/^\s+(DLL Name: |\[ *[0-9]+\] )(\S+)$/\2/p' |
    grep -Evix -e '(advapi32|kernel32|msvcrt|opencl)\.dll|capstan_.*' \
      -f <(sed -n 's/@.*//p' tests/abi/baseline/exports.txt) || die "the DLLs should not have those"
  replay_traces "$folder/bin/cuda_executor.dll" windows_python
  CAPSTAN_LIBRARY=Z:$folder/bin/capstan.dll windows_python -B -m pytest -q tests/ports/test_windows.py
  CAPSTAN_LIBRARY=Z:$folder/bin/capstan.dll run_typed_tests windows_python
}
