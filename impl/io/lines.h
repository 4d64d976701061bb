// Reads a text file of any size in blocks of whole lines, which end in LF, CRLF or CR.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/memory.h"
#include "io/file.h"

namespace capstan {

inline constexpr size_t kMaxLineBytes = 64 << 20;

constexpr bool ends_line(char letter) { return letter == '\n' || letter == '\r'; }

// Removes the first line and its end from `lines`, and returns it without its end.
std::string_view take_line(std::string_view& lines);

// Removes and returns `bytes` or so of whole lines.
std::string_view take_lines(std::string_view& lines, size_t bytes);

// The same text in UTF-8 if it starts with UTF-16's byte order mark, and otherwise `source`.
ByteSource as_utf8(const ByteSource& source);

// What it returns lasts until the next call. Throws Error on a line longer than kMaxLineBytes.
class LineReader {
 public:
  explicit LineReader(const ByteSource& source) : source_(source) {}

  std::optional<std::string_view> next_line();
  int64_t line_number() const { return line_number_; }  // counts only those of next_line

  // Some whole lines, which are none only at the end.
  std::string_view next_block(size_t bytes);

 private:
  std::string_view read(size_t bytes);

  const ByteSource& source_;
  uint64_t offset_ = 0;  // of what follows `unread_`
  HostMemory buffer_;
  std::string_view unread_;
  int64_t line_number_ = 0;
};

}  // namespace capstan
