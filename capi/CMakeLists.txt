file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(capstan SHARED ${sources})
add_library(Capstan::capstan ALIAS capstan)
capstan_enable_warnings(capstan)
target_include_directories(capstan PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_definitions(capstan PRIVATE CAPSTAN_BUILDING
                           CAPSTAN_VERSION_STRING="${PROJECT_VERSION}")
target_link_libraries(capstan PRIVATE capstan_impl)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
capstan_link_library(capstan ${exports})

# flutter_ml opens the engine under a name of its own. It is whole, since apps bundle that one file.
if(ANDROID)
  # Linked again, because Android's loader knows a library by its SONAME.
  add_library(capstan_client SHARED $<TARGET_OBJECTS:capstan>)
  set_target_properties(capstan_client PROPERTIES OUTPUT_NAME ${CAPSTAN_CLIENT_NAME})
  target_link_libraries(capstan_client PRIVATE capstan_impl)
  add_dependencies(capstan_client capstan)
  capstan_link_library(capstan_client ${exports})
else()
  set_target_properties(capstan PROPERTIES SOVERSION ${CAPSTAN_ABI_VERSION})
  add_custom_command(TARGET capstan POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:capstan>
            $<TARGET_FILE_DIR:capstan>/${CAPSTAN_CLIENT_FILE})
endif()
