#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <memory>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace capstan {
namespace {

[[noreturn]] void fail_with_errno(const char* action) {
  fail(Status::kIo, "cannot {}: {}", action, std::generic_category().message(errno));
}

uint64_t size_of_regular_file(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_with_errno("examine the file");
  if (!S_ISREG(status.st_mode)) fail(Status::kIo, "it is not a regular file");
  return static_cast<uint64_t>(status.st_size);
}

// Repeats transfer(bytes done) until all are, since a call may do only some.
template <class Transfer>
void transfer_all(size_t count, const char* action, Transfer transfer) {
  for (size_t done = 0; done < count;) {
    const ssize_t moved = transfer(done);
    if (moved < 0 && errno != EINTR) fail_with_errno(action);
    if (moved == 0) fail(Status::kIo, "cannot {}: the file ended early", action);
    if (moved > 0) done += static_cast<size_t>(moved);
  }
}

}  // namespace

ByteSource bytes_in_memory(const void* data, uint64_t size) {
  return {size, [data](uint64_t offset, size_t count, void* to) {
            std::memcpy(to, static_cast<const char*>(data) + offset, count);
          }};
}

ByteSource bytes_in_descriptor(int descriptor, uint64_t offset, uint64_t size) {
  const uint64_t available = size_of_regular_file(descriptor);
  if (offset > available || size > available - offset) {
    fail(Status::kIo, "{} bytes from offset {} do not fit in a file of {}", size, offset,
         available);
  }
  return {size, [=](uint64_t first, size_t count, void* to) {
            transfer_all(count, "read", [&](size_t done) {
              return pread(descriptor, static_cast<char*>(to) + done, count - done,
                           static_cast<off_t>(offset + first + done));
            });
          }};
}

ByteSource bytes_in_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail_with_errno("open the file");
  const std::shared_ptr<void> closer(nullptr, [descriptor](void*) { close(descriptor); });
  const ByteSource source = bytes_in_descriptor(descriptor, 0, size_of_regular_file(descriptor));
  return {source.size, [closer, read = source.read](uint64_t offset, size_t count, void* to) {
            read(offset, count, to);
          }};
}

FileReplacement::FileReplacement(const std::string& path) {
  // Through a symbolic link, it is the file at the other end that is replaced.
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error || path.empty())
    fail(Status::kIo, "cannot resolve the path: {}", error ? error.message() : "it is empty");
  struct stat old{};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) fail(Status::kIo, "it is not a regular file");
  static std::atomic<uint64_t> count{0};
  do {
    temporary_ = target_.parent_path() / text(".capstan-{}-{}.tmp", getpid(), count++);
    descriptor_ =
        open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail_with_errno("create a file in its folder");
  if (exists) fchmod(descriptor_, old.st_mode & 0777);
}

FileReplacement::~FileReplacement() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void FileReplacement::write(const void* data, size_t count) const {
  transfer_all(count, "write", [&](size_t done) {
    return ::write(descriptor_, static_cast<const char*>(data) + done, count - done);
  });
}

void FileReplacement::commit() {
  const std::filesystem::path folder = target_.parent_path();
  if (fsync(descriptor_) != 0) fail_with_errno("write");
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno("replace the file");
  temporary_.clear();
  // So that the new name survives a loss of power. The file is whole either way.
  if (const int entry = open(folder.c_str(), O_RDONLY | O_CLOEXEC); entry >= 0) {
    fsync(entry);
    close(entry);
  }
}

}  // namespace capstan
