#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace capstan::device {

// Binaries by key, in a folder that only this user can write to. Any number of processes may share
// it. A file that is damaged or cannot be read is a miss, and failing to write one is no error.
class DiskCache {
 public:
  // An empty folder switches it off.
  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::optional<std::string> find(std::string_view key) const;
  // Makes the folder if need be. False if there is no point in calling store().
  bool prepare() const;
  void store(std::string_view key, std::string_view binary) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
};

}  // namespace capstan::device
