# What differs between systems and compilers. docs/platforms.md says which of it has been run.
set(CAPSTAN_SYSTEM posix) # the folder of impl/base
set(CAPSTAN_CLIENT_NAME cuda_executor) # what flutter_ml opens

if(WIN32)
  set(CAPSTAN_SYSTEM windows)
  set(CMAKE_SHARED_LIBRARY_PREFIX "")
  set(CMAKE_SHARED_MODULE_PREFIX "")
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}) # plug-ins, beside the DLL
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN)
elseif(ANDROID)
  if(NOT ANDROID_ABI MATCHES "^(arm64|x86_64)")
    message(FATAL_ERROR "Capstan builds for arm64-v8a and x86_64, not for ${ANDROID_ABI}")
  endif()
  set(CAPSTAN_CLIENT_NAME android_${CMAKE_MATCH_1})
  add_compile_options(-ffunction-sections -fdata-sections)
  # Some phones have 16 KB pages.
  add_link_options(LINKER:-z,max-page-size=16384 LINKER:--gc-sections)
endif()
set(CAPSTAN_CLIENT_FILE
    ${CMAKE_SHARED_LIBRARY_PREFIX}${CAPSTAN_CLIENT_NAME}${CMAKE_SHARED_LIBRARY_SUFFIX})

if(MSVC)
  add_compile_options(/utf-8 /bigobj /Zc:preprocessor)
elseif(MINGW)
  add_compile_options(-Wa,-mbig-obj)
  add_link_options(-static) # so that no DLL of the compiler's has to be shipped
endif()

function(capstan_enable_warnings target)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
                           -Wno-missing-field-initializers $<$<BOOL:${CAPSTAN_WERROR}>:-Werror>)
  endif()
endfunction()

# Makes a library export only what the version script `exports` names. On Windows the headers do.
function(capstan_link_library target exports)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
  if(APPLE)
    file(STRINGS ${exports} names REGEX "^ +[a-z].*;$")
    string(REGEX MATCHALL "[a-z0-9_*]+" names "${names}")
    list(TRANSFORM names PREPEND LINKER:-exported_symbol,_)
    target_link_options(${target} PRIVATE ${names})
  elseif(NOT WIN32)
    # nodelete: workers, and a driver's threads and exit handlers, outlive a host's dlclose.
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete
                        LINKER:--as-needed LINKER:-Bsymbolic-functions)
    if(NOT CAPSTAN_SANITIZE)
      target_link_options(${target} PRIVATE LINKER:--no-undefined)
    endif()
  endif()
endfunction()
