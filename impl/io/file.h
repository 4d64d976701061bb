// Paths are UTF-8. Everything here throws an Error that gives the system's reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "base/files.h"

namespace capstan {

// Bytes that can be read in any order.
struct ByteSource {
  uint64_t size;
  std::function<void(uint64_t offset, size_t count, void* to)> read;
};

ByteSource bytes_in_memory(const void* data, uint64_t size);
// Does not move the descriptor's position, or close it.
ByteSource bytes_in_descriptor(int descriptor, uint64_t offset, uint64_t size);
ByteSource bytes_in_file(const std::string& path);

// Writes beside a file, and then takes its place in one step. Until then it can be abandoned.
class FileReplacement {
 public:
  explicit FileReplacement(const std::string& path, Readers readers = Readers::kAsBefore);

  void write(const void* data, size_t count) const;
  void commit() { file_.replace_target(); }

 private:
  TemporaryFile file_;
};

}  // namespace capstan
