#include "base/files.h"

#include <io.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/windows/api.h"

namespace capstan {
namespace {

namespace fs = std::filesystem;

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

[[noreturn]] void fail_with_last_error(const char* action) {
  fail(Status::kIo, "cannot {}: {}", action, windows::describe_error(GetLastError()));
}

HANDLE native(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

intptr_t opened(HANDLE handle, const char* action) {
  if (handle == INVALID_HANDLE_VALUE) fail_with_last_error(action);
  return reinterpret_cast<intptr_t>(handle);
}

// Network drives fail on much longer ones.
DWORD one_transfer(size_t count) { return static_cast<DWORD>(std::min<size_t>(count, 16 << 20)); }

// Absolute, in the form that is not limited to 260 characters. A device stays as it is.
std::wstring unlimited(const fs::path& path) {
  std::wstring whole = windows::text_from(
      [&](wchar_t* to, DWORD room) { return GetFullPathNameW(path.c_str(), room, to, nullptr); });
  if (whole.empty() || whole.starts_with(LR"(\\?\)") || whole.starts_with(LR"(\\.\)")) return whole;
  return whole.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + whole.substr(1) : LR"(\\?\)" + whole;
}

// A folder opens too, so that it can be refused for what it is.
HANDLE open_existing(const std::wstring& path, DWORD access) {
  return CreateFileW(path.c_str(), access, kShareAll, nullptr, OPEN_EXISTING,
                     FILE_FLAG_BACKUP_SEMANTICS, nullptr);
}

HANDLE handle_of_descriptor(int descriptor) {
#ifdef _UCRT
  // This runtime would end the process over a descriptor that is not open.
  const auto previous = _set_thread_local_invalid_parameter_handler(
      [](const wchar_t*, const wchar_t*, const wchar_t*, unsigned, uintptr_t) {});
  const AtExit restore([&] { _set_thread_local_invalid_parameter_handler(previous); });
#endif
  const intptr_t handle = _get_osfhandle(descriptor);
  if (handle < 0) fail(Status::kIo, "descriptor {} is not open in Capstan's C runtime", descriptor);
  return native(handle);
}

// Its list of who may do what, or nothing.
std::vector<char> permissions_of(const fs::path& path) {
  DWORD size = 0;
  GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<char> permissions(size);
  if (!GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, permissions.data(), size, &size))
    permissions.clear();
  return permissions;
}

}  // namespace

fs::path to_path(std::string_view utf8) { return windows::widen(utf8); }

std::string to_utf8(const fs::path& path) { return windows::narrow(path.native()); }

fs::path resolved(const fs::path& path) {
  const std::wstring whole = unlimited(path);
  if (whole.empty()) fail_with_last_error("resolve the path");
  if (whole.starts_with(LR"(\\.\)")) fail(Status::kIo, "it is not a regular file");
  const HANDLE file = open_existing(whole, 0);
  if (file == INVALID_HANDLE_VALUE) return whole;
  const AtExit close([&] { CloseHandle(file); });
  const std::wstring linked = windows::text_from(
      [&](wchar_t* to, DWORD room) { return GetFinalPathNameByHandleW(file, to, room, 0); });
  return linked.empty() ? whole : linked;
}

InputFile::InputFile(const fs::path& path)
    : handle_(opened(open_existing(unlimited(path), GENERIC_READ), "open the file")) {}

// Opened anew, since even a read at an offset moves a handle's position.
InputFile::InputFile(int descriptor)
    : handle_(opened(ReOpenFile(handle_of_descriptor(descriptor), GENERIC_READ, kShareAll, 0),
                     "read from the descriptor")) {}

InputFile::~InputFile() { CloseHandle(native(handle_)); }

uint64_t InputFile::size() const {
  BY_HANDLE_FILE_INFORMATION file{};
  const bool is_on_disk = GetFileType(native(handle_)) == FILE_TYPE_DISK;
  if (is_on_disk && !GetFileInformationByHandle(native(handle_), &file))
    fail_with_last_error("examine the file");
  if (!is_on_disk || (file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0)
    fail(Status::kIo, "it is not a regular file");
  return uint64_t{file.nFileSizeHigh} << 32 | file.nFileSizeLow;
}

size_t InputFile::read_some(uint64_t offset, size_t count, void* to) const {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD moved = 0;
  if (!ReadFile(native(handle_), to, one_transfer(count), &moved, &place) &&
      GetLastError() != ERROR_HANDLE_EOF) {
    fail_with_last_error("read");
  }
  return moved;
}

TemporaryFile::TemporaryFile(fs::path target, Readers readers) : target_(std::move(target)) {
  const DWORD old = GetFileAttributesW(target_.c_str());
  if (old != INVALID_FILE_ATTRIBUTES && (old & FILE_ATTRIBUTE_DIRECTORY) != 0)
    fail(Status::kIo, "it is not a regular file");
  std::vector<char> permissions;
  if (readers == Readers::kAsBefore) permissions = permissions_of(target_);
  SECURITY_ATTRIBUTES security{sizeof security, permissions.empty() ? nullptr : permissions.data(),
                               FALSE};
  static std::atomic<uint64_t> count{0};
  HANDLE file = nullptr;
  do {
    path_ = target_.parent_path() / text(".capstan-{}-{}.tmp", GetCurrentProcessId(), count++);
    file = CreateFileW(path_.c_str(), GENERIC_WRITE, 0, &security, CREATE_NEW,
                       FILE_ATTRIBUTE_NORMAL, nullptr);
  } while (file == INVALID_HANDLE_VALUE && GetLastError() == ERROR_FILE_EXISTS);
  handle_ = opened(file, "create a file in its folder");
}

TemporaryFile::~TemporaryFile() {
  if (handle_ != -1) CloseHandle(native(handle_));
  if (!path_.empty()) DeleteFileW(path_.c_str());
}

size_t TemporaryFile::write_some(const void* data, size_t count) const {
  DWORD moved = 0;
  if (!WriteFile(native(handle_), data, one_transfer(count), &moved, nullptr))
    fail_with_last_error("write");
  return moved;
}

void TemporaryFile::replace_target() {
  if (!FlushFileBuffers(native(handle_))) fail_with_last_error("write");
  CloseHandle(native(std::exchange(handle_, -1)));
  if (!MoveFileExW(path_.c_str(), target_.c_str(),
                   MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) {
    fail_with_last_error("replace the file");
  }
  path_.clear();
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  WIN32_FIND_DATAW entry{};
  HANDLE listing = FindFirstFileW((folder / L"*").c_str(), &entry);
  if (listing == INVALID_HANDLE_VALUE) return {};
  const AtExit closes([listing] { FindClose(listing); });
  std::vector<fs::path> entries;
  do {
    const std::wstring_view name = entry.cFileName;
    if (name != L"." && name != L"..") entries.push_back(folder / name);
  } while (FindNextFileW(listing, &entry));
  return entries;
}

}  // namespace capstan
