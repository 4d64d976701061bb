#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <new>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/process.h"

namespace capstan {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestTransfer = 1 << 30;  // macOS refuses 2 GiB

[[noreturn]] void fail_with_errno(const char* action) {
  fail(Status::kIo, "cannot {}: {}", action, std::generic_category().message(errno));
}

template <class Transfer>
size_t uninterrupted(const char* action, Transfer transfer) {
  while (true) {
    const ssize_t moved = transfer();
    if (moved >= 0) return static_cast<size_t>(moved);
    if (errno != EINTR) fail_with_errno(action);
  }
}

int descriptor_of(intptr_t handle) { return static_cast<int>(handle); }

}  // namespace

fs::path to_path(std::string_view utf8) { return utf8; }

std::string to_utf8(const fs::path& path) { return path.native(); }

fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path whole = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error == std::errc::not_enough_memory) throw std::bad_alloc();
  if (error) fail(Status::kIo, "cannot resolve the path: {}", error.message());
  return whole;
}

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const fs::path& path)
    : handle_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (handle_ < 0) fail_with_errno("open the file");
}

// Not a duplicate: closing one would release the caller's locks on the file.
InputFile::InputFile(int descriptor) : handle_(descriptor), is_borrowed_(true) {}

InputFile::~InputFile() {
  if (!is_borrowed_) close(descriptor_of(handle_));
}

uint64_t InputFile::size() const {
  struct stat status{};
  if (fstat(descriptor_of(handle_), &status) != 0) fail_with_errno("examine the file");
  if (!S_ISREG(status.st_mode)) fail(Status::kIo, "it is not a regular file");
  return static_cast<uint64_t>(status.st_size);
}

size_t InputFile::read_some(uint64_t offset, size_t count, void* to) const {
  return uninterrupted("read", [&] {
    return pread(descriptor_of(handle_), to, std::min(count, kLongestTransfer),
                 static_cast<off_t>(offset));
  });
}

TemporaryFile::TemporaryFile(fs::path target, Readers readers) : target_(std::move(target)) {
  struct stat old{};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) fail(Status::kIo, "it is not a regular file");
  static std::atomic<uint64_t> count{0};
  do {
    path_ = target_.parent_path() / text(".capstan-{}-{}.tmp", getpid(), count++);
    handle_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                   exists || readers == Readers::kOwner ? 0600 : 0666);
  } while (handle_ < 0 && errno == EEXIST);
  if (handle_ < 0) fail_with_errno("create a file in its folder");
  if (exists && readers == Readers::kAsBefore) fchmod(descriptor_of(handle_), old.st_mode & 0777);
}

TemporaryFile::~TemporaryFile() {
  close(descriptor_of(handle_));
  if (!path_.empty()) unlink(path_.c_str());
}

size_t TemporaryFile::write_some(const void* data, size_t count) const {
  return uninterrupted("write", [&] {
    return write(descriptor_of(handle_), data, std::min(count, kLongestTransfer));
  });
}

void TemporaryFile::replace_target() {
  const fs::path folder = target_.parent_path();
  if (fsync(descriptor_of(handle_)) != 0) fail_with_errno("write");
  if (std::rename(path_.c_str(), target_.c_str()) != 0) fail_with_errno("replace the file");
  path_.clear();
  // So that the new name survives a loss of power. The file is whole either way.
  if (const int entry = open(folder.c_str(), O_RDONLY | O_CLOEXEC); entry >= 0) {
    fsync(entry);
    close(entry);
  }
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  DIR* const listing = opendir(folder.c_str());
  if (listing == nullptr && errno == ENOMEM) throw std::bad_alloc();
  if (listing == nullptr) return {};
  const AtExit closes([listing] { closedir(listing); });
  std::vector<fs::path> entries;
  while (const dirent* const entry = readdir(listing)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") entries.push_back(folder / name);
  }
  return entries;
}

fs::path user_cache_folder() {
  fs::path chosen = environment_variable("XDG_CACHE_HOME");
  if (chosen.is_absolute()) return chosen;
  const fs::path home = environment_variable("HOME");
#ifdef __APPLE__
  return home.is_absolute() ? home / "Library" / "Caches" : "";
#else
  return home.is_absolute() ? home / ".cache" : "";
#endif
}

bool is_private_folder(const fs::path& folder) {
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool make_private_folder(const fs::path& folder) {
  fs::path ancestor;
  for (const fs::path& part : folder) mkdir((ancestor /= part).c_str(), S_IRWXU);
  return is_private_folder(folder) && access(folder.c_str(), W_OK) == 0;
}

}  // namespace capstan
