#include "io/lines.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace capstan {

std::string_view take_line(std::string_view& lines) {
  const std::string_view line(lines.begin(), std::ranges::find_if(lines, ends_line));
  lines.remove_prefix(line.size());
  if (!lines.empty()) lines.remove_prefix(lines.starts_with("\r\n") ? 2 : 1);
  return line;
}

std::string_view take_lines(std::string_view& lines, size_t bytes) {
  const std::string_view all = lines;
  lines.remove_prefix(std::min(bytes, lines.size()));
  take_line(lines);
  return all.substr(0, all.size() - lines.size());
}

ByteSource as_utf8(const ByteSource& source) {
  std::array<char16_t, 1> mark{};
  if (source.size >= sizeof mark) source.read(0, sizeof mark, mark.data());
  if (mark[0] != 0xFEFF && mark[0] != 0xFFFE) return source;
  if (source.size % 2 != 0) fail(Status::kMalformedFile, "the file ends inside a UTF-16 character");
  std::u16string units(source.size / 2, u'\0');
  source.read(0, source.size, units.data());
  if (mark[0] == 0xFFFE) {
    for (char16_t& unit : units) unit = std::rotl(uint16_t{unit}, 8);
  }
  try {
    // The standard library's one conversion that is neither deprecated nor tied to a locale.
    const auto bytes = std::make_shared<std::u8string>(std::filesystem::path(units).u8string());
    return {bytes->size(),
            [bytes, read = bytes_in_memory(bytes->data(), bytes->size()).read](
                uint64_t offset, size_t count, void* to) { read(offset, count, to); }};
  } catch (const std::runtime_error&) {
    fail(Status::kMalformedFile, "the file starts as UTF-16, but is not valid UTF-16");
  }
}

std::optional<std::string_view> LineReader::next_line() {
  constexpr size_t kBlockBytes = 16 << 10;
  if (unread_.empty()) unread_ = read(kBlockBytes);
  if (unread_.empty()) return std::nullopt;
  ++line_number_;
  return take_line(unread_);
}

std::string_view LineReader::next_block(size_t bytes) {
  if (!unread_.empty() && offset_ == source_.size) return std::exchange(unread_, {});
  offset_ -= std::exchange(unread_, {}).size();
  return read(bytes);
}

std::string_view LineReader::read(size_t bytes) {
  const uint64_t left = source_.size - offset_;
  if (left == 0) return {};
  for (;; bytes = std::min(2 * bytes, kMaxLineBytes)) {
    const size_t count = std::min<uint64_t>(bytes, left);
    if (buffer_.bytes() < count) buffer_ = HostMemory(count);
    source_.read(offset_, count, buffer_.data());
    std::string_view block(static_cast<const char*>(buffer_.data()), count);
    if (count < left) {
      if (block.ends_with('\r')) block.remove_suffix(1);  // it may be half of a CRLF
      block = block.substr(0, block.find_last_of("\r\n") + 1);
    }
    offset_ += block.size();
    if (!block.empty()) return block;
    if (bytes >= kMaxLineBytes) {
      fail(Status::kLimitExceeded, "the line that starts at byte {} is longer than {} bytes",
           offset_, kMaxLineBytes);
    }
  }
}

}  // namespace capstan
