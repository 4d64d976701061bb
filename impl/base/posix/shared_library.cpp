#include "base/shared_library.h"

#include <dlfcn.h>

#include <system_error>

#include "base/error.h"

namespace capstan {

void* open_library(const std::filesystem::path& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(Status::kUnavailable, "it cannot be loaded: {}", quote(dlerror()));
  return library;
}

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

std::filesystem::path own_folder() {
  Dl_info library{};
  if (dladdr(&kModulePrefix, &library) == 0 || library.dli_fname == nullptr) return {};
  std::error_code error;
  return std::filesystem::absolute(library.dli_fname, error).parent_path();
}

}  // namespace capstan
