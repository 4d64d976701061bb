// What precedes a Matrix Market file's entries, and what it implies for them.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/lines.h"
#include "io/matrix_market.h"

namespace capstan {

struct MarketHeader {
  MarketBanner banner;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t entries = 0;  // that the file lists

  bool has_indices() const { return banner.format == MarketFormat::kCoordinate; }
  bool is_mirrored() const { return banner.symmetry != MarketSymmetry::kGeneral; }
  int doubles_per_value() const { return banner.field == MarketField::kComplex ? 2 : 1; }

  // The first row that is listed in this column.
  int64_t first_row(int64_t column) const {
    if (!is_mirrored()) return 0;
    return banner.symmetry == MarketSymmetry::kSkewSymmetric ? column + 1 : column;
  }
};

std::string_view name_of(MarketSymmetry symmetry);

// The value across the diagonal from this one.
inline std::complex<double> mirror_image(MarketSymmetry symmetry, std::complex<double> value) {
  if (symmetry == MarketSymmetry::kSkewSymmetric) return -value;
  return symmetry == MarketSymmetry::kHermitian ? std::conj(value) : value;
}

// Why the format has no such file, or nothing if it has.
std::string fault_in(const MarketHeader& header);

// Leaves `lines` after the line of sizes. Throws Error with the line and the cause.
MarketHeader read_market_header(LineReader& lines);

std::string market_header_text(const MarketHeader& header);

}  // namespace capstan
