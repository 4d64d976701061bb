#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <complex>
#include <string>

#include "base/error.h"
#include "io/market_header.h"
#include "io/market_words.h"
#include "io/matrix_market.h"

namespace capstan {
namespace {

using Complex = std::complex<double>;

bool same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

std::string describe(int64_t row, int64_t column, Complex value) {
  return text("element [{}, {}] is {}{}", row, column, value.real(),
              value.imag() == 0 ? "" : text("{:+}i", value.imag()));
}

std::string_view fault_in_field(MarketField field, Complex value) {
  if (field == MarketField::kComplex) return {};
  if (field == MarketField::kPattern) return value == 1.0 ? "" : "a pattern holds only ones";
  if (value.imag() != 0) return "only the complex field holds imaginary parts";
  if (field == MarketField::kReal) return {};
  const bool fits = value.real() >= -0x1p63 && value.real() < 0x1p63;
  return fits && value.real() == std::trunc(value.real())
             ? ""
             : "the integer field holds only 64-bit integers";
}

class Writer {
 public:
  explicit Writer(const MarketMatrix& matrix)
      : matrix_(matrix), header_{matrix.banner, matrix.rows, matrix.columns} {}

  void write(const std::string& path) {
    if (const std::string fault = fault_in(header_); !fault.empty()) {
      throw Error(Status::kInvalidArgument, fault);
    }
    for_elements([&](int64_t row, int64_t column, Complex value) {
      check(row, column, value);
      if (row >= header_.first_row(column)) ++header_.entries;
    });
    FileReplacement file(path);
    text_ = market_header_text(header_);
    for_elements([&](int64_t row, int64_t column, Complex value) {
      constexpr size_t kBlockBytes = 256 << 10;
      if (row >= header_.first_row(column)) add_entry(row, column, value);
      if (text_.size() < kBlockBytes) return;
      file.write(text_.data(), text_.size());
      text_.clear();
    });
    file.write(text_.data(), text_.size());
    file.commit();
  }

 private:
  // In the file's order.
  template <class Visit>
  void for_elements(Visit visit) const {
    for (int64_t index = 0; index < matrix_.count; ++index) {
      if (header_.has_indices()) {
        visit(matrix_.row_indices[index], matrix_.column_indices[index], value_at(index));
      } else {
        const int64_t row = index % matrix_.rows;
        const int64_t column = index / matrix_.rows;
        visit(row, column, element(row, column));
      }
    }
  }

  double number_at(int64_t index) const {
    return is_double_precision(matrix_.dtype) ? static_cast<const double*>(matrix_.values)[index]
                                              : static_cast<const float*>(matrix_.values)[index];
  }

  Complex value_at(int64_t index) const {
    if (kind_of(matrix_.dtype) != Kind::kComplex) return number_at(index);
    return {number_at(2 * index), number_at(2 * index + 1)};
  }

  Complex element(int64_t row, int64_t column) const {
    if (!header_.has_indices()) return value_at(row * matrix_.columns + column);
    const int32_t* rows = matrix_.row_indices;
    const auto [first, last] = std::equal_range(rows, rows + matrix_.count, row);
    const int32_t* columns = matrix_.column_indices;
    const int32_t* end = columns + (last - rows);
    const int32_t* found = std::lower_bound(columns + (first - rows), end, column);
    return found != end && *found == column ? value_at(found - columns) : 0;
  }

  void check(int64_t row, int64_t column, Complex value) const {
    const MarketSymmetry symmetry = header_.banner.symmetry;
    const std::string_view fault = fault_in_field(header_.banner.field, value);
    if (!fault.empty()) {
      fail(Status::kInvalidArgument, "{}, but {}", describe(row, column, value), fault);
    }
    if (!header_.is_mirrored()) return;
    const Complex across = element(column, row);
    const Complex expected = mirror_image(symmetry, value);
    // A skew-symmetric file does not list its diagonal, so NaN there would be lost.
    const bool is_lost = row == column && row < header_.first_row(column) && value != 0.0;
    if (same(across.real(), expected.real()) && same(across.imag(), expected.imag()) && !is_lost)
      return;
    fail(Status::kInvalidArgument, "the matrix is not {}: {}{}", name_of(symmetry),
         describe(row, column, value),
         row == column ? "" : ", and " + describe(column, row, across));
  }

  void add_entry(int64_t row, int64_t column, Complex value) {
    const MarketField field = header_.banner.field;
    if (header_.has_indices()) {
      add(row + 1);
      add(column + 1);
    }
    if (field == MarketField::kInteger) add(static_cast<int64_t>(value.real()));
    if (field == MarketField::kReal || field == MarketField::kComplex) add_real(value.real());
    if (field == MarketField::kComplex) add_real(value.imag());
    text_.back() = '\n';
  }

  // Readers round to a double first, after which a float's shortest digits can give its neighbour.
  void add_real(double value) {
    if (!is_double_precision(matrix_.dtype)) {
      const size_t start = text_.size();
      add(static_cast<float>(value));
      const std::string_view written =
          std::string_view(text_).substr(start, text_.size() - start - 1);
      if (static_cast<float>(read_real(written)) == value) return;
      text_.resize(start);
    }
    add(value);
  }

  // The shortest text that reads back the same, and a space.
  template <class Number>
  void add(Number number) {
    std::array<char, 32> letters{};
    char* end = std::to_chars(letters.data(), letters.data() + letters.size(), number).ptr;
    *end++ = ' ';
    text_.append(letters.data(), end - letters.data());
  }

  const MarketMatrix& matrix_;
  MarketHeader header_;
  std::string text_;
};

}  // namespace

void write_matrix_market(const std::string& path, const MarketMatrix& matrix) {
  Writer(matrix).write(path);
}

}  // namespace capstan
