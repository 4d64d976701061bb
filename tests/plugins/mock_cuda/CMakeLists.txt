# The CUDA plug-in's own objects, linked to a mock of CUDA but to the real NVRTC and cuRAND.
# LAPACK stands in for cuSOLVER.
find_package(CUDAToolkit REQUIRED)
if(NOT BLA_VENDOR)
  set(BLA_VENDOR OpenBLAS)
endif()
find_package(LAPACK REQUIRED)
add_library(capstan_mock_cuda MODULE driver.cpp host_kernel.cpp host_source.cpp libraries.cpp
            machine.cpp runtime.cpp solver.cpp sparse.cpp)
capstan_enable_warnings(capstan_mock_cuda)
target_include_directories(capstan_mock_cuda PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(capstan_mock_cuda SYSTEM PRIVATE ${CAPSTAN_LAPACK_INCLUDE})
target_link_libraries(capstan_mock_cuda PRIVATE capstan_cuda_objects CUDA::nvrtc CUDA::curand
                      LAPACK::LAPACK)
target_compile_options(capstan_mock_cuda PRIVATE -O1)
set_property(SOURCE host_kernel.cpp PROPERTY COMPILE_DEFINITIONS
             CAPSTAN_HOST_COMPILER="${CMAKE_CXX_COMPILER}"
             CAPSTAN_DEVICE_PRELUDE="${CMAKE_CURRENT_SOURCE_DIR}/device_prelude.inc")
foreach(function IN ITEMS CreateProgram AddNameExpression CompileProgram GetPTXSize GetPTX
                          GetCUBINSize GetCUBIN)
  target_link_options(capstan_mock_cuda PRIVATE LINKER:--wrap=nvrtc${function})
endforeach()
# --as-needed drops the real driver, which CMake links along with NVRTC.
target_link_options(capstan_mock_cuda PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:--as-needed)

# It has the plug-in's name, in a folder of its own so that the library does not find it by accident.
set_target_properties(capstan_mock_cuda PROPERTIES OUTPUT_NAME capstan_backend_cuda
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock_cuda)
