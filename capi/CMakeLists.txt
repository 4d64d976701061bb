file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(capstan SHARED ${sources})
add_library(Capstan::capstan ALIAS capstan)
capstan_enable_warnings(capstan)
target_include_directories(capstan PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_definitions(capstan PRIVATE CAPSTAN_BUILDING
                           CAPSTAN_VERSION_STRING="${PROJECT_VERSION}")
target_link_libraries(capstan PRIVATE capstan_impl)

# nodelete: a host that unloads the library must not pull the code from under a worker thread.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(capstan PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete
                    LINKER:--as-needed LINKER:-Bsymbolic-functions)
if(NOT CAPSTAN_SANITIZE)
  target_link_options(capstan PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(capstan PROPERTIES LINK_DEPENDS ${exports} SOVERSION ${CAPSTAN_ABI_VERSION})

# flutter_ml opens the engine under this name. It is a copy, since apps bundle that one file.
add_custom_command(TARGET capstan POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:capstan>
          $<TARGET_FILE_DIR:capstan>/libcuda_executor.so)
