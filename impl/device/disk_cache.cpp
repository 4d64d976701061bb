#include "device/disk_cache.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "io/file.h"

namespace capstan::device {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMostBytes = 256 << 20;
constexpr std::string_view kExtension = ".kernels";
constexpr size_t kDigestBytes = 16;

// 64-bit FNV-1a, in hexadecimal.
std::string digest(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return text("{:016x}", hash);
}

// A file is the digest of the rest, this heading, and the binary.
std::string heading_of(std::string_view key) { return text("\n{}\n{}", key.size(), key); }

}  // namespace

std::optional<std::string> DiskCache::find(std::string_view key) const {
  // Whoever can write there can have this process run their code.
  if (!is_private_folder(folder_)) return std::nullopt;
  const fs::path path = path_of(key);
  std::string file;
  try {
    const ByteSource source = bytes_in_file(to_utf8(path));
    if (source.size < kDigestBytes || source.size > kMostBytes) return std::nullopt;
    file.resize(source.size);
    source.read(0, file.size(), file.data());
  } catch (const Error&) {
    return std::nullopt;
  }
  const std::string_view rest = std::string_view(file).substr(kDigestBytes);
  const std::string heading = heading_of(key);
  if (!rest.starts_with(heading) || !file.starts_with(digest(rest))) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return std::string(rest.substr(heading.size()));
}

bool DiskCache::prepare() const { return make_private_folder(folder_); }

void DiskCache::store(std::string_view key, std::string_view binary) const {
  const std::string rest = heading_of(key).append(binary);
  try {
    FileReplacement file(to_utf8(path_of(key)), Readers::kOwner);
    file.write(digest(rest).data(), kDigestBytes);
    file.write(rest.data(), rest.size());
    file.commit();
  } catch (const Error&) {
    return;  // the source is compiled again next time
  }
  trim();
}

fs::path DiskCache::path_of(std::string_view key) const {
  return folder_ / digest(key).append(kExtension);
}

// Keeps the files that were used last.
void DiskCache::trim() const {
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  std::error_code error;
  for (const fs::path& path : entries_of(folder_)) {
    if (path.extension() == kExtension) files.emplace_back(fs::last_write_time(path, error), path);
  }
  std::ranges::sort(files, std::greater());
  uint64_t total = 0;
  for (const auto& [time, path] : files) {
    const uint64_t size = fs::file_size(path, error);
    if (error) continue;
    total += size;
    if (total > kMostBytes) fs::remove(path, error);
  }
}

}  // namespace capstan::device
