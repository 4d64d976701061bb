#include "base/windows/api.h"

#include <array>

#include "base/error.h"

namespace capstan::windows {

std::wstring widen(std::string_view utf8) {
  if (utf8.empty()) return {};
  std::wstring wide(utf8.size(), L'\0');
  const int size = static_cast<int>(utf8.size());
  wide.resize(
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, utf8.data(), size, wide.data(), size));
  if (wide.empty()) fail(Status::kInvalidArgument, "it is not valid UTF-8");
  return wide;
}

std::string narrow(std::wstring_view wide) {
  if (wide.empty()) return {};
  std::string utf8(3 * wide.size(), '\0');
  utf8.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()),
                                  utf8.data(), static_cast<int>(utf8.size()), nullptr, nullptr));
  return utf8;
}

// Not system_category(), whose messages are in the ANSI code page.
std::string describe_error(DWORD code) {
  std::array<wchar_t, 512> buffer{};
  const DWORD length = FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, code, 0, buffer.data(), static_cast<DWORD>(buffer.size()), nullptr);
  const std::wstring_view message(buffer.data(), length);
  return text("{} (error {})", narrow(message.substr(0, message.find_last_not_of(L". ") + 1)),
              code);
}

}  // namespace capstan::windows
