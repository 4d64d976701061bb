#include "io/file.h"

#include <cstring>
#include <memory>

#include "base/error.h"

namespace capstan {
namespace {

// Repeats transfer(bytes done) until all are, since a call may do only some.
template <class Transfer>
void transfer_all(size_t count, const char* action, Transfer transfer) {
  for (size_t done = 0; done < count;) {
    const size_t moved = transfer(done);
    if (moved == 0) fail(Status::kIo, "cannot {}: the file ended early", action);
    done += moved;
  }
}

ByteSource part_of(const std::shared_ptr<const InputFile>& file, uint64_t offset, uint64_t size) {
  return {size, [=](uint64_t first, size_t count, void* to) {
            transfer_all(count, "read", [&](size_t done) {
              return file->read_some(offset + first + done, count - done,
                                     static_cast<char*>(to) + done);
            });
          }};
}

// Through a symbolic link, it is the file at the other end that is replaced.
std::filesystem::path file_to_replace(const std::string& path) {
  if (path.empty()) fail(Status::kIo, "cannot resolve the path: it is empty");
  return resolved(to_path(path));
}

}  // namespace

ByteSource bytes_in_memory(const void* data, uint64_t size) {
  return {size, [data](uint64_t offset, size_t count, void* to) {
            std::memcpy(to, static_cast<const char*>(data) + offset, count);
          }};
}

ByteSource bytes_in_descriptor(int descriptor, uint64_t offset, uint64_t size) {
  const auto file = std::make_shared<const InputFile>(descriptor);
  const uint64_t available = file->size();
  if (offset > available || size > available - offset) {
    fail(Status::kIo, "{} bytes from offset {} do not fit in a file of {}", size, offset,
         available);
  }
  return part_of(file, offset, size);
}

ByteSource bytes_in_file(const std::string& path) {
  const auto file = std::make_shared<const InputFile>(to_path(path));
  return part_of(file, 0, file->size());
}

FileReplacement::FileReplacement(const std::string& path, Readers readers)
    : file_(file_to_replace(path), readers) {}

void FileReplacement::write(const void* data, size_t count) const {
  transfer_all(count, "write", [&](size_t done) {
    return file_.write_some(static_cast<const char*>(data) + done, count - done);
  });
}

}  // namespace capstan
