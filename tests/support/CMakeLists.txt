# The helpers that need no test framework.
add_library(capstan_test_support STATIC
            assembler.cpp executor.cpp files.cpp opcodes.cpp process.cpp tensor.cpp text.cpp)
target_include_directories(capstan_test_support PUBLIC ..)
list(JOIN CAPSTAN_BUILT_TARGETS , built_targets)
set_property(SOURCE executor.cpp PROPERTY COMPILE_DEFINITIONS
             CAPSTAN_BUILT_TARGETS="${built_targets}")
# A compiled fmt and light optimisation keep the build short.
target_link_libraries(capstan_test_support PUBLIC capstan fmt::fmt Threads::Threads)
target_compile_options(capstan_test_support PUBLIC -O1)
capstan_enable_warnings(capstan_test_support)
