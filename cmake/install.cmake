# `cmake --install`: the library under both its names, the headers, and the files that let CMake and
# pkg-config find them. Nothing installed holds the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_destination ${CMAKE_INSTALL_LIBDIR}/cmake/Capstan)
set(generated ${PROJECT_BINARY_DIR}/package)

install(TARGETS capstan EXPORT CapstanTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/capi/include/ TYPE INCLUDE)

install(FILES ${PROJECT_SOURCE_DIR}/NOTICES DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/capstan)

# The name that flutter_ml opens.
if(ANDROID)
  install(TARGETS capstan_client)
elseif(WIN32)
  install(PROGRAMS $<TARGET_FILE:capstan> TYPE BIN RENAME ${CAPSTAN_CLIENT_FILE})
else()
  # A link, so that a process using both names loads one library.
  set(link ${generated}/${CAPSTAN_CLIENT_FILE})
  install(CODE "file(CREATE_LINK $<TARGET_FILE_NAME:capstan> \"${link}\" SYMBOLIC)")
  install(FILES ${link} TYPE LIB)
endif()

install(EXPORT CapstanTargets NAMESPACE Capstan:: FILE CapstanConfig.cmake
        DESTINATION ${package_destination})
write_basic_package_version_file(${generated}/CapstanConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/CapstanConfigVersion.cmake DESTINATION ${package_destination})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/capstan.pc.in ${generated}/capstan.pc @ONLY)
install(FILES ${generated}/capstan.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
