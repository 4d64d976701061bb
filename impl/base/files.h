// The system's files, in posix/ and windows/. A failure throws an Error with the system's reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace capstan {

// The only ways between text and paths: on Windows, path's own would use the ANSI code page.
std::filesystem::path to_path(std::string_view utf8);
std::string to_utf8(const std::filesystem::path& path);

// Absolute, and through any symbolic links. The file need not exist.
std::filesystem::path resolved(const std::filesystem::path& path);

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  // Does not move the descriptor's position, or close it.
  explicit InputFile(int descriptor);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // Refuses anything but a regular file.
  uint64_t size() const;
  // Returns how many bytes it read, which is 0 only at the end.
  size_t read_some(uint64_t offset, size_t count, void* to) const;

 private:
  intptr_t handle_ = -1;
  bool is_borrowed_ = false;
};

enum class Readers : uint8_t {
  kAsBefore,  // those of the file that is replaced, or else the system's default
  kOwner,     // on Windows, as its folder says
};

// A file that is removed again unless it replaces another.
class TemporaryFile {
 public:
  // In the target's folder.
  TemporaryFile(std::filesystem::path target, Readers readers);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  // Returns how many bytes it wrote.
  size_t write_some(const void* data, size_t count) const;
  // In one step, and only once the contents are on the disk.
  void replace_target();

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
  intptr_t handle_ = -1;
};

// What is in a folder; nothing if it cannot be read. libstdc++'s directory_iterator ends the
// process if it runs out of memory.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

// Where this user's programs keep their caches, or empty.
std::filesystem::path user_cache_folder();

// Whether it is this user's, and no other user can write to it.
bool is_private_folder(const std::filesystem::path& folder);

// Makes it and its parents, for this user alone. Returns whether it is now private and writable.
bool make_private_folder(const std::filesystem::path& folder);

}  // namespace capstan
