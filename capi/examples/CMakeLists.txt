find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

function(capstan_add_example name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES
    C_STANDARD 99
    C_EXTENSIONS OFF
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_link_libraries(${name} PRIVATE Capstan::capstan)
  capstan_enable_warnings(${name})
endfunction()

capstan_add_example(capstan_minimal minimal.c)
capstan_add_example(capstan_xor xor.c)

capstan_add_example(capstan_fashion_mnist
  fashion_mnist/classifier.c
  fashion_mnist/dataset.c
  fashion_mnist/fail.c
  fashion_mnist/main.c
  fashion_mnist/progress.c)
target_compile_definitions(capstan_fashion_mnist PRIVATE _POSIX_C_SOURCE=200809L)
target_link_libraries(capstan_fashion_mnist PRIVATE Threads::Threads ZLIB::ZLIB)
