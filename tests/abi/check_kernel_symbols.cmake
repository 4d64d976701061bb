# Checks that the OBJECTS of one instruction set's kernels define no weak symbol outside the
# namespace of that TARGET. The linker would keep one copy for all: see impl/cpu/kernels/simd.h.
cmake_minimum_required(VERSION 3.20)

execute_process(COMMAND "${NM}" --defined-only --format=posix ${OBJECTS}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
# Names stay mangled, which puts a function's namespace first, ahead of its result type.
string(LENGTH "${TARGET}" length)
set(own "_Z(GV)?Z*N[KRO]*7capstan3cpu${length}${TARGET}")
if(NOT symbols MATCHES "\n${own}")
  message(FATAL_ERROR "Found no symbol of capstan::cpu::${TARGET} in ${OBJECTS}")
endif()

string(REGEX MATCHALL "[^\n ]+ [WVu] " strays "${symbols}")
list(FILTER strays EXCLUDE REGEX "^${own}")
# Highway's emulated vectors have a namespace of their own, which only the baseline compiles.
if("${TARGET}" MATCHES "^baseline")
  list(FILTER strays EXCLUDE REGEX "^_ZN3hwy8N_EMU128")
endif()
if(strays)
  list(REMOVE_DUPLICATES strays)
  list(JOIN strays "\n  " strays)
  message(FATAL_ERROR "Weak symbols outside capstan::cpu::${TARGET} (c++filt reads them):\n  ${strays}")
endif()
