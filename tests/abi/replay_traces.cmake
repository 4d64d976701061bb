# Replays the client's recorded calls in CONFORMANCE against LIBRARY. A legal call logs nothing.
cmake_minimum_required(VERSION 3.20)

file(GLOB traces "${CONFORMANCE}/traces/*.json")
execute_process(COMMAND "${PYTHON}" -B "${CONFORMANCE}/replay.py" "${LIBRARY}" ${traces}
                ERROR_VARIABLE logged RESULT_VARIABLE status)
if(NOT status EQUAL 0 OR NOT logged STREQUAL "")
  message(FATAL_ERROR "The replay ended with status ${status} and logged:\n${logged}")
endif()
