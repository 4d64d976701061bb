#include "base/shared_library.h"

#include "base/error.h"
#include "base/windows/api.h"

namespace capstan {
namespace {

// Pinning it keeps a host that unloads the library from pulling the code from under a worker.
HMODULE pinned_module() noexcept {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<const wchar_t*>(&kModuleSuffix), &module);
  return module;
}

[[maybe_unused]] const HMODULE kPinnedAtLoad = pinned_module();

}  // namespace

void* open_library(const std::filesystem::path& path) {
  const std::filesystem::path spelled = std::filesystem::path(path).make_preferred();
  const DWORD places = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS |
                       (path.has_parent_path() ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);
  // Otherwise a damaged file puts a dialog box in front of the host's user.
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
  const HMODULE library = LoadLibraryExW(spelled.c_str(), nullptr, places);
  const DWORD error = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  if (library == nullptr)
    fail(Status::kUnavailable, "it cannot be loaded: {}", windows::describe_error(error));
  return library;
}

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

std::filesystem::path own_folder() {
  const std::filesystem::path file = windows::text_from(
      [](wchar_t* to, DWORD room) { return GetModuleFileNameW(pinned_module(), to, room); });
  return file.parent_path();
}

}  // namespace capstan
