#include "io/market_words.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "base/error.h"

namespace capstan {
namespace {

constexpr std::string_view kUnicodeMinus = "\xE2\x88\x92";
constexpr size_t kNone = std::string_view::npos;

// The length of the blank that `rest` starts with, or 0. DOS ends a file with Ctrl-Z, joining files
// leaves byte order marks inside, and pasting from a web page leaves no-break spaces.
size_t blank_bytes(std::string_view rest) {
  if (rest.front() > ' ' && rest.front() <= '~') return 0;
  for (const std::string_view blank : {" ", "\t", "\f", "\v", "\x1A", "\xC2\xA0", "\xEF\xBB\xBF"}) {
    if (rest.starts_with(blank)) return blank.size();
  }
  return 0;
}

// Says what is probably wrong with some text that is not the numbers it should be.
std::string_view hint_for(std::string_view words) {
  if (words.find('\0') != kNone) return "; zero bytes suggest a damaged file";
  if (words.find_first_of(",;") == kNone) return "";
  return "; write decimals with a point and no separator of thousands, and put spaces between "
         "numbers";
}

std::optional<double> parse_plain(std::string_view word) {
  double value = 0;
  const char* end = std::to_address(word.end());
  const auto [stop, error] = fast_float::from_chars(std::to_address(word.begin()), end, value);
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  return value;
}

// Fortran marks an exponent with D or Q, and leaves the mark out before one of three digits.
std::string in_c_notation(std::string_view word) {
  std::string plain;
  while (!word.empty()) {
    const bool is_minus = word.starts_with(kUnicodeMinus);
    plain += is_minus ? '-' : word.front();
    word.remove_prefix(is_minus ? kUnicodeMinus.size() : 1);
  }
  if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
  const size_t mark = plain.find_first_not_of("0123456789.", 1);
  if (mark == kNone) return plain;
  if (std::string_view("dDqQ").find(plain[mark]) != kNone) {
    plain[mark] = 'e';
  } else if ((plain[mark] == '+' || plain[mark] == '-') && plain.size() == mark + 4 &&
             plain.find('.') < mark) {
    plain.insert(mark, 1, 'e');
  }
  return plain;
}

// Those before any exponent, from the first that is not 0.
std::string digits_of(std::string_view number) {
  std::string digits;
  for (const char letter : number.substr(0, number.find_first_of("eE"))) {
    if (letter >= (digits.empty() ? '1' : '0') && letter <= '9') digits += letter;
  }
  return digits;
}

std::string_view without_last_zeros(std::string_view digits) {
  return digits.substr(0, digits.find_last_not_of('0') + 1);
}

struct Integer {
  double value;
  size_t digits_written;
  size_t digits;
};

Integer read_exactly(std::string_view word) {
  constexpr double kAllExactBelow = 0x1p53;
  const double value = read_real(word);
  const double size = std::abs(value);
  if (std::isfinite(value) && value == std::trunc(value)) {
    const std::string written = digits_of(in_c_notation(word));
    const std::string held =
        size < kAllExactBelow ? std::to_string(static_cast<int64_t>(size)) : text("{:.0f}", size);
    if (without_last_zeros(written) == without_last_zeros(held)) {
      return {value + 0.0, written.size(), held.size()};  // an integer has no -0
    }
    if (size >= kAllExactBelow) {
      fail(Status::kMalformedFile, "float64 cannot hold the integer {} exactly", quote(word));
    }
  }
  fail(Status::kMalformedFile, "{} is not an integer", quote(word));
}

}  // namespace

std::string_view take_word(std::string_view& line) {
  while (!line.empty() && blank_bytes(line) > 0) line.remove_prefix(blank_bytes(line));
  const std::string_view start = line;
  while (!line.empty() && blank_bytes(line) == 0) line.remove_prefix(1);
  return start.substr(0, start.size() - line.size());
}

Words::Words(std::string_view line) {
  line = line.substr(0, line.find('%'));
  for (std::string_view word; !(word = take_word(line)).empty() && !word.starts_with('#');) {
    text_ = std::string_view(empty() ? word.begin() : text_.begin(), word.end());
    if (count_ < words_.size()) words_[count_] = word;
    ++count_;
  }
}

void Words::expect(size_t count, std::string_view meaning) const {
  if (count_ == count) return;
  fail(Status::kMalformedFile, "expected {}, but found {}{}", meaning, quote(text_),
       hint_for(text_));
}

double read_real(std::string_view word) {
  std::optional<double> value = parse_plain(word);
  if (!value) value = parse_plain(in_c_notation(word));
  if (!value) fail(Status::kMalformedFile, "{} is not a number{}", quote(word), hint_for(word));
  if (std::isinf(*value) && word.find_first_of("iI") == kNone) {
    fail(Status::kMalformedFile, "{} is too large for float64; write inf for infinity",
         quote(word));
  }
  return *value;
}

double read_integer(std::string_view word) { return read_exactly(word).value; }

double read_position(std::string_view word) {
  // %g keeps six digits by default and MATLAB's dlmwrite five, whereas 1e+05 is meant exactly.
  constexpr size_t kFewestKeptByRounding = 5;
  const Integer integer = read_exactly(word);
  if (integer.digits_written >= kFewestKeptByRounding && integer.digits_written < integer.digits) {
    fail(Status::kMalformedFile, "{} looks rounded; write indices and sizes with all their digits",
         quote(word));
  }
  return integer.value;
}

}  // namespace capstan
