#include "io/market_entries.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "base/compiler.h"
#include "base/error.h"
#include "io/market_words.h"

namespace capstan {
namespace {

size_t words_per_entry(const MarketHeader& header) {
  const int values = header.banner.field == MarketField::kPattern ? 0 : header.doubles_per_value();
  return (header.has_indices() ? 2 : 0) + values;
}

std::string_view meaning_of_words(const MarketHeader& header) {
  const bool is_complex = header.banner.field == MarketField::kComplex;
  if (!header.has_indices()) {
    return is_complex ? "a real and an imaginary part" : "one value a line, column by column";
  }
  if (header.banner.field == MarketField::kPattern) return "only a row and a column in a pattern";
  return is_complex ? "a row, a column, a real part and an imaginary part"
                    : "a row, a column and a value";
}

int32_t read_index(std::string_view word, std::string_view axis, int64_t size) {
  const double index = read_position(word);
  if (index < 1) {
    fail(Status::kMalformedFile, "the {} is {}, but indices start at 1", axis, quote(word));
  }
  if (index > static_cast<double>(size)) {
    fail(Status::kMalformedFile, "the {} is {}, but there are only {}", axis, quote(word), size);
  }
  return static_cast<int32_t>(index) - 1;
}

// Reads numbers as C writes them, from text that ends in a line's end. Each step says whether it
// could, and leaves the reasons to parse_any_line.
class PlainCursor {
 public:
  PlainCursor(const char* at, const char* end) : at_(at), end_(end) {}
  const char* at() const { return at_; }

  bool index(int64_t size, int32_t& index) {
    uint32_t number = 0;
    skip_blanks();
    at_ = std::from_chars(at_, end_, number).ptr;
    index = static_cast<int32_t>(number - 1);
    return number - 1 < size && ends_word();
  }

  bool integer(double& value) {
    constexpr int64_t kLargestExact = int64_t{1} << 53;
    int64_t number = INT64_MAX;
    skip_blanks();
    at_ = std::from_chars(at_, end_, number).ptr;
    value = static_cast<double>(number);
    return number >= -kLargestExact && number <= kLargestExact && ends_word();
  }

  bool real(double& value) {
    skip_blanks();
    if (*at_ == '+' && at_[1] != '-') ++at_;
    const auto [stop, error] = fast_float::from_chars(at_, end_, value);
    at_ = stop;
    return error == std::errc() && std::isfinite(value) && ends_word();
  }

  bool line_end() {
    skip_blanks();
    if (!ends_line(*at_)) return false;
    while (at_ != end_ && ends_line(*at_)) ++at_;
    return true;
  }

 private:
  bool is_blank() const { return *at_ == ' ' || *at_ == '\t'; }
  bool ends_word() const { return is_blank() || ends_line(*at_); }
  void skip_blanks() {
    while (is_blank()) ++at_;
  }

  const char* at_;
  const char* end_;
};

template <MarketField kField>
bool read_plain_value(PlainCursor& cursor, double* value) {
  if constexpr (kField == MarketField::kReal) return cursor.real(*value);
  if constexpr (kField == MarketField::kInteger) return cursor.integer(*value);
  if constexpr (kField == MarketField::kComplex)
    return cursor.real(value[0]) && cursor.real(value[1]);
  *value = 1;
  return true;
}

}  // namespace

uint64_t most_entries_in(uint64_t bytes, const MarketHeader& header) {
  return (bytes + 1) / (2 * words_per_entry(header));
}

void MarketEntries::parse(const MarketHeader& header, std::string_view lines) noexcept {
  count_ = 0;
  fault_ = nullptr;
  try {
    reserve(header, lines.size());
    const size_t ended = lines.find_last_of("\r\n") + 1;
    if (header.has_indices()) {
      parse_all<true>(header, lines.substr(0, ended));
    } else {
      parse_all<false>(header, lines.substr(0, ended));
    }
    parse_any_line(header, lines.substr(ended));
  } catch (...) {
    fault_ = std::current_exception();
  }
}

void MarketEntries::reserve(const MarketHeader& header, size_t bytes) {
  const size_t most = most_entries_in(bytes, header) + 1;  // a bad line is stored as it is read
  const size_t doubles = most * header.doubles_per_value();
  const size_t indices = header.has_indices() ? most : 0;
  const size_t needed = doubles * sizeof(double) + 2 * indices * sizeof(int32_t);
  if (memory_.bytes() < needed) memory_ = HostMemory(needed + needed / 8);
  values_ = static_cast<double*>(memory_.data());
  rows_ = static_cast<int32_t*>(memory_.data()) + doubles * (sizeof(double) / sizeof(int32_t));
  columns_ = rows_ + indices;
}

template <bool kHasIndices>
void MarketEntries::parse_all(const MarketHeader& header, std::string_view lines) {
  while (!lines.empty()) {
    switch (header.banner.field) {
      case MarketField::kReal:
        parse_plain_lines<kHasIndices, MarketField::kReal>(header, lines);
        break;
      case MarketField::kInteger:
        parse_plain_lines<kHasIndices, MarketField::kInteger>(header, lines);
        break;
      case MarketField::kComplex:
        parse_plain_lines<kHasIndices, MarketField::kComplex>(header, lines);
        break;
      case MarketField::kPattern:
        parse_plain_lines<kHasIndices, MarketField::kPattern>(header, lines);
        break;
    }
    parse_any_line(header, take_line(lines));
  }
}

// Takes lines up to the first that is unusual in any way.
template <bool kHasIndices, MarketField kField>
CAPSTAN_FLATTEN void MarketEntries::parse_plain_lines(const MarketHeader& header,
                                                      std::string_view& lines) {
  constexpr int kDoubles = kField == MarketField::kComplex ? 2 : 1;
  const char* at = std::to_address(lines.begin());
  const char* const end = std::to_address(lines.end());
  const bool is_skew = header.banner.symmetry == MarketSymmetry::kSkewSymmetric;
  int64_t count = count_;
  for (PlainCursor cursor(at, end); at != end; at = cursor.at(), ++count) {
    if constexpr (kHasIndices) {
      if (!cursor.index(header.rows, rows_[count])) break;
      if (!cursor.index(header.columns, columns_[count])) break;
      if (is_skew && rows_[count] == columns_[count]) break;
    }
    if (!read_plain_value<kField>(cursor, values_ + count * kDoubles) || !cursor.line_end()) break;
  }
  count_ = count;
  lines = std::string_view(at, end);
}

void MarketEntries::parse_any_line(const MarketHeader& header, std::string_view line) {
  const Words words(line);
  if (words.empty()) return;
  words.expect(words_per_entry(header), meaning_of_words(header));
  size_t first = 0;
  if (header.has_indices()) {
    rows_[count_] = read_index(words[first++], "row", header.rows);
    columns_[count_] = read_index(words[first++], "column", header.columns);
  }
  std::array<double, 2> value{1, 0};
  for (size_t word = first; word < words.size(); ++word) {
    value[word - first] = header.banner.field == MarketField::kInteger ? read_integer(words[word])
                                                                       : read_real(words[word]);
  }
  if (header.banner.symmetry == MarketSymmetry::kSkewSymmetric && header.has_indices() &&
      rows_[count_] == columns_[count_] && value != std::array<double, 2>{}) {
    fail(Status::kMalformedFile, "the diagonal of a skew-symmetric matrix must be zero");
  }
  std::copy_n(value.begin(), header.doubles_per_value(),
              values_ + count_++ * header.doubles_per_value());
}

}  // namespace capstan
