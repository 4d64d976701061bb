# Each device back end against the CPU and the float64 model, with no kernel on the CPU unless a
# test says so.
# tests/gpu/run.sh runs the same on a real card.

# The drivers are not instrumented, so TSan cannot see how they order their threads.
if(CAPSTAN_SANITIZE MATCHES thread)
  return()
endif()

# capstan_add_backend_test(NAME SECONDS [SLOW] COMMAND word... [ENVIRONMENT name=value...])
# SECONDS is about how long it takes, so that the longest start first. CI leaves out the slow ones.
function(capstan_add_backend_test name seconds)
  cmake_parse_arguments(PARSE_ARGV 2 test "SLOW" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_COMMAND} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  set_tests_properties(${name} PROPERTIES COST ${seconds} LABELS backends)
  if(test_SLOW)
    set_property(TEST ${name} APPEND PROPERTY LABELS slow)
  endif()
  set_property(TEST ${name} PROPERTY ENVIRONMENT CAPSTAN_FALLBACK=0 CAPSTAN_CACHE_DIR=off
               ${test_ENVIRONMENT})
endfunction()

set(opcodes $<TARGET_FILE:capstan_tests> [backends]~[sequences])
set(sequences $<TARGET_FILE:capstan_tests> [sequences])
set(pytest ${CAPSTAN_TEST_PYTHON} -B -m pytest -q)
set(typed_ops ${pytest} backends/test_typed_ops.py)
set(algebra_sample ${pytest} backends/test_linear_algebra.py backends/test_sparse.py)
set(sparse ${pytest} sparse -k "not avx and not sse4")
set(linalg ${pytest} linalg --ignore linalg/test_providers.py)

if(TARGET capstan_backend_opencl)
  # PoCL leaks.
  set(opencl CAPSTAN_BACKEND=opencl ASAN_OPTIONS=detect_leaks=0)
  # Groups as on a GPU. With optimisation, PoCL 3.1 miscompiles barriers in the branches of one `if`.
  set(grouped CAPSTAN_GROUP_SIZE=256 POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable)
  set(seeds 8)
  if(CAPSTAN_SANITIZE)
    set(seeds 2)
  endif()
  capstan_add_backend_test(opencl_sequences 40 COMMAND ${sequences}
                           ENVIRONMENT ${opencl} CAPSTAN_TEST_SEEDS=${seeds})
endif()
if(CAPSTAN_SANITIZE)
  return()
endif()

if(TARGET capstan_backend_opencl)
  capstan_add_backend_test(opencl_opcodes 40 COMMAND ${opcodes} ENVIRONMENT ${opencl})
  capstan_add_backend_test(opencl_typed_ops 200 COMMAND ${typed_ops}
                           ENVIRONMENT ${opencl} ${grouped} ${python_environment})
  capstan_add_backend_test(opencl_algebra_sample 15 COMMAND ${algebra_sample}
                           ENVIRONMENT ${opencl} ${grouped} ${python_environment})
  capstan_add_backend_test(opencl_linalg 600 SLOW COMMAND ${linalg}
                           ENVIRONMENT ${opencl} CAPSTAN_FALLBACK=1 ${python_environment})
  capstan_add_backend_test(opencl_sparse 200 SLOW COMMAND ${sparse}
                           ENVIRONMENT ${opencl} ${python_environment})
  if(replay_traces)
    capstan_add_backend_test(opencl_conformance 65 COMMAND ${replay_traces} ENVIRONMENT ${opencl})
  endif()

  find_program(CAPSTAN_OCLGRIND oclgrind)
  if(CAPSTAN_OCLGRIND)
    capstan_add_backend_test(opencl_oclgrind 30
      COMMAND ${CAPSTAN_OCLGRIND} --data-races $<TARGET_FILE:capstan_tests> [grind],[sequences]
      ENVIRONMENT ${opencl} CAPSTAN_GROUP_SIZE=64 CAPSTAN_TEST_SEEDS=2)
    # It exits with 0 whatever it finds.
    set_tests_properties(opencl_oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION
                         "Invalid (read|write)|data race|divergence|FATAL ERROR")
  endif()
endif()

# NVRTC compiles every kernel, and the mock then runs the same source on the host.
if(TARGET capstan_mock_cuda)
  set(beside_mock $<TARGET_FILE_DIR:capstan_mock_cuda>/$<TARGET_SONAME_FILE_NAME:capstan>)
  add_custom_target(capstan_beside_mock ALL
                    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:capstan> ${beside_mock})
  add_dependencies(capstan_beside_mock capstan capstan_mock_cuda)
  set(mock CAPSTAN_BACKEND=cuda CAPSTAN_LIBRARY=${beside_mock} OPENBLAS_NUM_THREADS=1
           LD_LIBRARY_PATH=$<TARGET_FILE_DIR:capstan_mock_cuda>)
  capstan_add_backend_test(mock_cuda_opcodes 60 SLOW COMMAND ${opcodes} ENVIRONMENT ${mock})
  capstan_add_backend_test(mock_cuda_typed_ops 280 SLOW COMMAND ${typed_ops} ENVIRONMENT ${mock})
  capstan_add_backend_test(mock_cuda_linalg 600 SLOW COMMAND ${linalg} ENVIRONMENT ${mock})
  capstan_add_backend_test(mock_cuda_sparse 200 SLOW COMMAND ${sparse} ENVIRONMENT ${mock})
  capstan_add_backend_test(mock_cuda_typed_sample 15
    COMMAND ${typed_ops} -k "[astype] or [pow] or [argsort] or [take] or [random_normal]"
    ENVIRONMENT ${mock})
  capstan_add_backend_test(mock_cuda_algebra_sample 15 COMMAND ${algebra_sample}
                           ENVIRONMENT ${mock} CAPSTAN_MOCK_GROUP_SIZE=64)
  capstan_add_backend_test(mock_cuda_sequences 30 COMMAND ${sequences}
                           ENVIRONMENT ${mock} CAPSTAN_MOCK_GROUP_SIZE=64 CAPSTAN_TEST_SEEDS=4)
endif()
