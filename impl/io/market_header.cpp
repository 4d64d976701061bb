#include "io/market_header.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/sizes.h"
#include "io/market_words.h"

namespace capstan {
namespace {

template <class Value>
using Spelling = std::pair<std::string_view, Value>;

// The standard spellings come first, in the order of their values.
constexpr auto kFormats = std::to_array<Spelling<MarketFormat>>({
    {"coordinate", MarketFormat::kCoordinate},
    {"array", MarketFormat::kArray},
});
constexpr auto kFields = std::to_array<Spelling<MarketField>>({
    {"real", MarketField::kReal},
    {"integer", MarketField::kInteger},
    {"complex", MarketField::kComplex},
    {"pattern", MarketField::kPattern},
    {"double", MarketField::kReal},
    {"float", MarketField::kReal},
    {"unsigned-integer", MarketField::kInteger},
});
constexpr auto kSymmetries = std::to_array<Spelling<MarketSymmetry>>({
    {"general", MarketSymmetry::kGeneral},
    {"symmetric", MarketSymmetry::kSymmetric},
    {"skew-symmetric", MarketSymmetry::kSkewSymmetric},
    {"hermitian", MarketSymmetry::kHermitian},
    {"skew_symmetric", MarketSymmetry::kSkewSymmetric},
    {"unsymmetric", MarketSymmetry::kGeneral},
    {"asymmetric", MarketSymmetry::kGeneral},
});

constexpr std::string_view kExample = "%%MatrixMarket matrix coordinate real general";

// Not by std::tolower, which follows the caller's locale.
bool spells(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {}, [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  });
}

[[noreturn]] void refuse_word(std::string_view word, std::string_view choices) {
  fail(Status::kMalformedFile, "the banner has {} where {} belongs",
       word.empty() ? "nothing" : quote(word), choices);
}

template <class Value, size_t kCount>
Value take_one_of(std::string_view& line, const std::array<Spelling<Value>, kCount>& spellings,
                  std::string_view choices) {
  const std::string_view word = take_word(line);
  for (const auto& [spelling, value] : spellings) {
    if (spells(word, spelling)) return value;
  }
  refuse_word(word, choices);
}

[[noreturn]] void refuse_as_banner(std::string_view line) {
  for (const auto& [start, kind] : {std::pair{"\x1F\x8B", "gzip"},
                                    {"BZh", "bzip2"},
                                    {"\xFD"
                                     "7zXZ",
                                     "xz"},
                                    {"\x28\xB5\x2F\xFD", "zstd"},
                                    {"PK\x03\x04", "zip"}}) {
    if (line.starts_with(start)) {
      fail(Status::kMalformedFile, "the file is compressed with {}; unpack it first", kind);
    }
  }
  fail(Status::kMalformedFile, "expected a banner such as \"{}\", but found {}{}", kExample,
       quote(line.substr(0, 2 * kExample.size())),
       line.find('\0') == std::string_view::npos
           ? ""
           : "; the file is binary, or else text that should be saved as UTF-8");
}

// Nothing for a blank line or a comment.
std::optional<MarketBanner> read_banner(std::string_view line) {
  std::string_view rest = line;
  std::string_view word = take_word(rest);
  word.remove_prefix(std::min(word.find_first_not_of('%'), word.size()));
  if (word.empty()) word = take_word(rest);
  if (!spells(word, "matrixmarket")) {
    const bool is_garbled =
        spells(line.substr(0, 3), "%%m") || line.find('\0') != std::string_view::npos;
    if (Words(line).empty() && !is_garbled) return std::nullopt;
    refuse_as_banner(line);
  }
  if (word = take_word(rest); !spells(word, "matrix")) refuse_word(word, "matrix");
  const MarketBanner banner{
      take_one_of(rest, kFormats, "coordinate or array"),
      take_one_of(rest, kFields, "real, integer, complex or pattern"),
      take_one_of(rest, kSymmetries, "general, symmetric, skew-symmetric or hermitian")};
  word = take_word(rest);  // the rest is a remark, unless it says otherwise
  if (std::ranges::any_of(kSymmetries,
                          [&](const auto& other) { return spells(word, other.first); })) {
    fail(Status::kMalformedFile, "the banner has a second symmetry, {}", quote(word));
  }
  if (const std::string fault = fault_in({banner}); !fault.empty()) {
    throw Error(Status::kMalformedFile, fault);
  }
  return banner;
}

int64_t read_size(std::string_view word) {
  const double size = read_position(word);
  if (size < 0) fail(Status::kMalformedFile, "the size {} is negative", quote(word));
  if (size > kMaxElements) {
    fail(Status::kLimitExceeded, "the size {} is over the limit of {}", quote(word), kMaxElements);
  }
  return static_cast<int64_t>(size);
}

MarketHeader read_sizes(const MarketBanner& banner, const Words& words) {
  MarketHeader header{banner};
  if (header.has_indices()) {
    words.expect(3, "the numbers of rows, columns and entries");
  } else {
    words.expect(2, "an array's numbers of rows and columns");
  }
  header.rows = read_size(words[0]);
  header.columns = read_size(words[1]);
  if (const std::string fault = fault_in(header); !fault.empty()) {
    throw Error(Status::kMalformedFile, fault);
  }
  if (header.has_indices()) {
    header.entries = read_size(words[2]);
  } else if (header.rows * header.columns > kMaxElements) {
    fail(Status::kLimitExceeded, "an array of {} by {} is over the limit of {} elements",
         header.rows, header.columns, kMaxElements);
  } else {
    const int64_t longest = header.rows - header.first_row(0);
    header.entries = header.is_mirrored() ? longest * (longest + 1) / 2 : longest * header.columns;
  }
  return header;
}

}  // namespace

std::string_view name_of(MarketSymmetry symmetry) {
  return kSymmetries.at(static_cast<size_t>(symmetry)).first;
}

std::string fault_in(const MarketHeader& header) {
  if (header.banner.field == MarketField::kPattern) {
    if (!header.has_indices()) return "an array cannot be a pattern";
    if (header.banner.symmetry == MarketSymmetry::kSkewSymmetric) {
      return "a pattern has no signs, so it cannot be skew-symmetric";
    }
  }
  if (!header.is_mirrored() || header.rows == header.columns) return {};
  return text("a {} matrix must be square, but this is {} by {}", name_of(header.banner.symmetry),
              header.rows, header.columns);
}

MarketHeader read_market_header(LineReader& lines) {
  const auto this_line = [&] { return text("line {}", lines.line_number()); };
  std::optional<MarketBanner> banner;
  while (const std::optional<std::string_view> line = lines.next_line()) {
    if (!banner) {
      banner = in_context(this_line, [&] { return read_banner(*line); });
    } else if (const Words words(*line); !words.empty()) {
      return in_context(this_line, [&] { return read_sizes(*banner, words); });
    }
  }
  if (lines.line_number() == 0) fail(Status::kMalformedFile, "line 1: the file is empty");
  fail(Status::kMalformedFile, "line {}: the file ends before its {}", lines.line_number(),
       banner ? "sizes" : "banner");
}

std::string market_header_text(const MarketHeader& header) {
  const auto& [format, field, symmetry] = header.banner;
  return text("%%MatrixMarket matrix {} {} {}\n{} {}{}\n",
              kFormats.at(static_cast<size_t>(format)).first,
              kFields.at(static_cast<size_t>(field)).first, name_of(symmetry), header.rows,
              header.columns, header.has_indices() ? text(" {}", header.entries) : "");
}

}  // namespace capstan
