# What the plug-ins share. They do not link to the library, so each has its own copy of these.
add_library(capstan_plugin_support STATIC entry.cpp product.cpp signature.cpp ../base/text.cpp
            ${system_sources})
capstan_enable_warnings(capstan_plugin_support)
target_include_directories(capstan_plugin_support PUBLIC .. ${PROJECT_SOURCE_DIR}/capi/include)
target_include_directories(capstan_plugin_support SYSTEM PUBLIC ${CAPSTAN_FMT_INCLUDE})
target_link_libraries(capstan_plugin_support PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Builds every plug-in whose dependencies were found.
add_custom_target(capstan_plugins)

# Builds and installs libcapstan_backend_<name>.so, beside the library, from the given sources.
function(capstan_add_plugin name)
  set(target capstan_backend_${name})
  add_library(${target} MODULE ${ARGN})
  capstan_enable_warnings(${target})
  target_link_libraries(${target} PRIVATE capstan_plugin_support)
  capstan_link_library(${target} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  if(ANDROID)
    # Its loader wants a SONAME, which CMake gives no module.
    target_link_options(${target} PRIVATE LINKER:-soname,lib${target}.so)
  endif()
  add_dependencies(capstan_plugins ${target})
  include(GNUInstallDirs)
  install(TARGETS ${target} LIBRARY
          DESTINATION $<IF:$<BOOL:${WIN32}>,${CMAKE_INSTALL_BINDIR},${CMAKE_INSTALL_LIBDIR}>)
endfunction()
