// Parses the lines that follow a Matrix Market header. Any run of them can be parsed on its own.
#pragma once

#include <cstdint>
#include <exception>
#include <string_view>

#include "base/memory.h"
#include "io/market_header.h"

namespace capstan {

class MarketEntries {
 public:
  // Replaces what it held. Stops at the first bad line, keeping the entries before it.
  void parse(const MarketHeader& header, std::string_view lines) noexcept;

  int64_t count() const { return count_; }
  const std::exception_ptr& fault() const { return fault_; }

  const int32_t* rows() const { return rows_; }  // from 0, and only where the file has indices
  const int32_t* columns() const { return columns_; }
  const double* values() const { return values_; }

 private:
  void reserve(const MarketHeader& header, size_t bytes);
  template <bool kHasIndices>
  void parse_all(const MarketHeader& header, std::string_view lines);
  template <bool kHasIndices, MarketField kField>
  void parse_plain_lines(const MarketHeader& header, std::string_view& lines);
  void parse_any_line(const MarketHeader& header, std::string_view line);

  HostMemory memory_;
  double* values_ = nullptr;
  int32_t* rows_ = nullptr;
  int32_t* columns_ = nullptr;
  int64_t count_ = 0;
  std::exception_ptr fault_;
};

// No more entries than this fit in so many bytes.
uint64_t most_entries_in(uint64_t bytes, const MarketHeader& header);

}  // namespace capstan
