// The Windows API, and what the files that use it share.
#pragma once

#include <windows.h>  // IWYU pragma: export

#include <string>
#include <string_view>

namespace capstan::windows {

// Throws Error if it is not UTF-8.
std::wstring widen(std::string_view utf8);
std::string narrow(std::wstring_view wide);

std::string describe_error(DWORD code);

// The text that fill(buffer, capacity) gives, or nothing if it fails. As Windows's functions do, it
// returns the length, or at least the capacity if that is too small.
template <class Fill>
std::wstring text_from(Fill fill) {
  for (std::wstring buffer(MAX_PATH, L'\0');; buffer.resize(2 * buffer.size())) {
    const DWORD length = fill(buffer.data(), static_cast<DWORD>(buffer.size()));
    if (length < buffer.size()) return buffer.substr(0, length);
  }
}

}  // namespace capstan::windows
