// The system's loader, in posix/ and windows/. Libraries are never unloaded.
#pragma once

#include <filesystem>
#include <string_view>

namespace capstan {

#ifdef _WIN32
inline constexpr std::string_view kModulePrefix;
inline constexpr std::string_view kModuleSuffix = ".dll";
#else
inline constexpr std::string_view kModulePrefix = "lib";
inline constexpr std::string_view kModuleSuffix = ".so";  // CMake's choice on Apple's systems too
#endif

// By absolute path or bare name. Neither it nor what it needs is sought in the working directory.
// Throws an Error with the system's reason.
void* open_library(const std::filesystem::path& path);

// Null if there is none.
void* find_symbol(void* library, const char* name);

// The folder of the library that holds this code, or empty.
std::filesystem::path own_folder();

}  // namespace capstan
