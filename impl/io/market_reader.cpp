// Reads a block of lines at a time. Threads parse its pieces; the pieces are then checked and given
// their places in order, so that the first fault is the one reported; and threads copy them there.
#include <algorithm>
#include <complex>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/sizes.h"
#include "base/thread_pool.h"
#include "io/lines.h"
#include "io/market_entries.h"
#include "io/market_header.h"
#include "io/market_words.h"
#include "io/matrix_market.h"

namespace capstan {
namespace {

// A thread's share of a block, and what is parsed from it, stay in its second-level cache.
constexpr size_t kPieceBytes = 32 << 10;
constexpr size_t kPiecesPerThread = 16;
constexpr size_t kBytesWorthAThread = 128 << 10;
constexpr int kMostThreads = 16;  // beyond that they would only wait for the one that reads

struct Position {
  int64_t row = 0;
  int64_t column = 0;
};

struct Piece {
  std::string_view lines;
  MarketEntries entries;
  int64_t first = 0;  // the number of entries before it
  Position start;     // in an array
};

class Reader {
 public:
  Reader(const ByteSource& source, int threads)
      : source_(source),
        lines_(source),
        header_(read_market_header(lines_)),
        threads_(static_cast<int>(std::clamp<uint64_t>(source.size / kBytesWorthAThread, 1,
                                                       std::clamp(threads, 1, kMostThreads)))),
        pool_(threads_),
        next_{header_.first_row(0), 0} {}

  MarketContents read() && {
    // Otherwise the file is short, and is parsed only to find its first fault.
    const bool may_be_whole =
        std::cmp_less_equal(header_.entries, most_entries_in(source_.size, header_));
    if (may_be_whole) allocate();
    while (const size_t pieces = cut_next_block()) {
      pool_.for_each(pieces,
                     [this](size_t n) { pieces_[n].entries.parse(header_, pieces_[n].lines); });
      for (size_t piece = 0; piece < pieces; ++piece) admit(pieces_[piece]);
      if (may_be_whole) pool_.for_each(pieces, [this](size_t n) { place(pieces_[n]); });
    }
    if (count_ < header_.entries) {
      refuse(count_, text("the file ends after {} of its {} entries", count_, header_.entries));
    }
    if (header_.has_indices() && header_.is_mirrored()) add_mirror_images();
    contents_.matrix = {header_.banner,
                        header_.rows,
                        header_.columns,
                        header_.has_indices() ? count_ : header_.rows * header_.columns,
                        rows(),
                        columns(),
                        doubles_ == 2 ? DType::kComplex128 : DType::kFloat64,
                        values()};
    return std::move(contents_);
  }

 private:
  int32_t* rows() const { return static_cast<int32_t*>(contents_.row_indices.data()); }
  int32_t* columns() const { return static_cast<int32_t*>(contents_.column_indices.data()); }
  double* values() const { return static_cast<double*>(contents_.values.data()); }

  std::complex<double> load(const double* from, int64_t index) const {
    return {from[index * doubles_], doubles_ == 2 ? from[index * doubles_ + 1] : 0};
  }

  void store(int64_t index, std::complex<double> value) const {
    values()[index * doubles_] = value.real();
    if (doubles_ == 2) values()[index * doubles_ + 1] = value.imag();
  }

  void allocate() {
    int64_t most = header_.rows * header_.columns;
    if (header_.has_indices()) {
      most = header_.entries * (header_.is_mirrored() ? 2 : 1);
      contents_.row_indices = HostMemory(most * sizeof(int32_t));
      contents_.column_indices = HostMemory(most * sizeof(int32_t));
    }
    contents_.values = HostMemory(most * doubles_ * sizeof(double));
    if (!header_.has_indices() && header_.banner.symmetry == MarketSymmetry::kSkewSymmetric) {
      for (int64_t row = 0; row < header_.rows; ++row) store(row * header_.columns + row, 0);
    }
  }

  size_t cut_next_block() {
    std::string_view block = lines_.next_block(threads_ * kPiecesPerThread * kPieceBytes);
    size_t count = 0;
    for (; !block.empty(); ++count) {
      if (count == pieces_.size()) pieces_.emplace_back();
      pieces_[count].lines = take_lines(block, kPieceBytes);
    }
    return count;
  }

  void admit(Piece& piece) {
    const MarketEntries& entries = piece.entries;
    const int64_t room = header_.entries - count_;
    piece.first = count_;
    piece.start = next_;
    if (entries.count() > room) {
      refuse(header_.entries,
             text("there are more than the {} entries that the header calls for", header_.entries));
    }
    count_ += entries.count();
    if (!header_.has_indices() && entries.count() > 0) advance(next_, entries.count());
    if (!entries.fault()) return;
    in_context([&] { return text("line {}", line_of(count_)); },
               [&] { std::rethrow_exception(entries.fault()); });
  }

  void advance(Position& position, int64_t entries) const {
    position.row += entries;
    while (position.row >= header_.rows && position.column < header_.columns) {
      position.row += header_.first_row(++position.column) - header_.rows;
    }
  }

  void place(const Piece& piece) const {
    const MarketEntries& entries = piece.entries;
    if (header_.has_indices()) {
      std::copy_n(entries.rows(), entries.count(), rows() + piece.first);
      std::copy_n(entries.columns(), entries.count(), columns() + piece.first);
      std::copy_n(entries.values(), entries.count() * doubles_, values() + piece.first * doubles_);
      return;
    }
    Position at = piece.start;
    for (int64_t entry = 0; entry < entries.count(); ++entry, advance(at, 1)) {
      const std::complex<double> value = load(entries.values(), entry);
      store(at.row * header_.columns + at.column, value);
      if (header_.is_mirrored() && at.row != at.column) {
        store(at.column * header_.columns + at.row, mirror_image(header_.banner.symmetry, value));
      }
    }
  }

  void add_mirror_images() {
    int64_t above = 0;
    int64_t count = count_;
    for (int64_t entry = 0; entry < header_.entries; ++entry) {
      const int32_t row = rows()[entry];
      const int32_t column = columns()[entry];
      if (row == column) continue;
      above += row < column ? 1 : 0;
      rows()[count] = column;
      columns()[count] = row;
      store(count++, mirror_image(header_.banner.symmetry, load(values(), entry)));
    }
    if (above > 0 && above < count - count_) refuse_listed_mirror_images();
    if (count > kMaxElements) {
      fail(Status::kLimitExceeded, "both triangles have {} entries, which is over the limit of {}",
           count, kMaxElements);
    }
    count_ = count;
  }

  // Some programs mean such a pair to be summed, and others have merely listed the whole matrix.
  void refuse_listed_mirror_images() const {
    std::vector<std::pair<int64_t, int64_t>> places;  // in the lower triangle, with the entry
    places.reserve(header_.entries);
    for (int64_t entry = 0; entry < header_.entries; ++entry) {
      const auto [low, high] = std::minmax(rows()[entry], columns()[entry]);
      if (low != high) places.emplace_back(high * header_.columns + low, entry);
    }
    std::ranges::sort(places);
    int64_t earlier = 0;
    int64_t later = header_.entries;
    for (size_t index = 1; index < places.size(); ++index) {
      const auto [place, entry] = places[index];
      const auto [last_place, last_entry] = places[index - 1];
      if (place != last_place || rows()[entry] == rows()[last_entry] || entry > later) continue;
      earlier = last_entry;
      later = entry;
    }
    if (later == header_.entries) return;
    refuse(later, text("({0}, {1}) mirrors ({1}, {0}) on line {2}, but a {3} file lists only one "
                       "of each pair; if it lists the whole matrix, call it general",
                       rows()[later] + 1, columns()[later] + 1, line_of(earlier),
                       name_of(header_.banner.symmetry)));
  }

  // The last line if there is no such entry. Reading again spares good files from counting lines.
  int64_t line_of(int64_t entry) const {
    LineReader lines(source_);
    read_market_header(lines);
    while (const std::optional<std::string_view> line = lines.next_line()) {
      if (!Words(*line).empty() && entry-- == 0) break;
    }
    return lines.line_number();
  }

  [[noreturn]] void refuse(int64_t entry, std::string_view cause) const {
    fail(Status::kMalformedFile, "line {}: {}", line_of(entry), cause);
  }

  const ByteSource& source_;
  LineReader lines_;
  const MarketHeader header_;
  const int doubles_ = header_.doubles_per_value();
  const int threads_;
  ThreadPool pool_;
  std::vector<Piece> pieces_;
  int64_t count_ = 0;
  Position next_;
  MarketContents contents_;
};

}  // namespace

MarketContents read_matrix_market(const ByteSource& source, int threads) {
  return Reader(as_utf8(source), threads).read();
}

void check_may_be_dense(const MarketMatrix& matrix) {
  constexpr int64_t kFreeElements = 1 << 25;
  constexpr int64_t kElementsPerEntry = 1 << 14;
  if (matrix.rows * matrix.columns <= kFreeElements + kElementsPerEntry * matrix.count) return;
  fail(Status::kLimitExceeded,
       "{} by {} with {} entries is too empty to read as a tensor, which may have {} elements and "
       "{} more for each entry; read it as a sparse matrix",
       matrix.rows, matrix.columns, matrix.count, kFreeElements, kElementsPerEntry);
}

}  // namespace capstan
