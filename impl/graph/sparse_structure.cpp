#include "graph/sparse_structure.h"

#include <algorithm>
#include <complex>
#include <numeric>
#include <utility>

#include "base/compiler.h"
#include "base/error.h"
#include "base/memory.h"

namespace capstan {
namespace {

constexpr int kTallestBand = 240;  // whole vectors, on any instruction set

// Uninitialised, and on huge pages if it is large.
template <class T>
struct Scratch {
  explicit Scratch(size_t count)
      : memory(count * sizeof(T)), items(static_cast<T*>(memory.data()), count) {}

  HostMemory memory;
  std::span<T> items;
};

template <class T>
struct Entry {
  uint64_t position;  // the row, above the column
  T value;

  int32_t row() const { return static_cast<int32_t>(position >> 32); }
  int32_t column() const { return static_cast<int32_t>(position & UINT32_MAX); }
  bool operator<(const Entry& other) const { return position < other.position; }
};

// Stable, so that entries at one position are summed in the order that they were given.
template <class T>
void sort_bucket(std::span<Entry<T>> bucket) {
  constexpr size_t kFew = 32;
  if (bucket.size() > kFew) {
    if (!std::is_sorted(bucket.begin(), bucket.end()))
      std::stable_sort(bucket.begin(), bucket.end());
    return;
  }
  for (size_t next = 1; next < bucket.size(); ++next) {
    const Entry<T> entry = bucket[next];
    size_t place = next;
    for (; place > 0 && entry < bucket[place - 1]; --place) bucket[place] = bucket[place - 1];
    bucket[place] = entry;
  }
}

// Deals the entries to a bucket for each row, or for each run of rows if they outnumber the
// entries. Returns where each bucket ends.
template <class T>
Scratch<int32_t> deal(int64_t rows, Positions positions, const T* values,
                      std::span<Entry<T>> entries) {
  int shift = 0;
  while (rows >> shift > std::ssize(entries)) ++shift;
  Scratch<int32_t> buckets((rows >> shift) + 1);
  const std::span<int32_t> next = buckets.items;
  std::ranges::fill(next, 0);
  for (const int32_t row : positions.rows) ++next[row >> shift];
  int32_t start = 0;
  for (int32_t& count : next) start += std::exchange(count, start);
  for (size_t i = 0; i < entries.size(); ++i) {
    const auto row = static_cast<uint64_t>(positions.rows[i]);
    entries[next[row >> shift]++] = {row << 32 | static_cast<uint32_t>(positions.columns[i]),
                                     values[i]};
  }
  return buckets;
}

// Returns those that are left.
template <class T>
std::span<Entry<T>> sort_and_sum(std::span<Entry<T>> entries, std::span<const int32_t> ends) {
  size_t kept = 0;
  int32_t begin = 0;
  for (const int32_t end : ends) {
    const std::span<Entry<T>> bucket = entries.subspan(begin, end - begin);
    sort_bucket(bucket);
    for (const Entry<T>& entry : bucket) {
      if (kept > 0 && entries[kept - 1].position == entry.position) {
        entries[kept - 1].value += entry.value;
      } else {
        entries[kept++] = entry;
      }
    }
    begin = end;
  }
  return entries.first(kept);
}

bool is_in_row_order(Positions positions) {
  constexpr size_t kBlock = 1024;  // which is checked without a branch
  const auto [rows, columns] = positions;
  for (size_t first = 1; first < rows.size(); first += kBlock) {
    int falls = 0;
    for (size_t i = first; i < std::min(first + kBlock, rows.size()); ++i)
      falls |= int{rows[i] < rows[i - 1]} |
               (int{rows[i] == rows[i - 1]} & int{columns[i] <= columns[i - 1]});
    if (falls != 0) return false;
  }
  return true;
}

// Sets offsets[row + 1] to where the row starts, unless some row's columns do not rise as they
// come.
bool start_rising_rows(Positions positions, std::span<int32_t> offsets) {
  struct Row {
    int32_t count = 0;
    int32_t last_column = -1;
  };
  const Scratch<Row> rows(offsets.size() - 1);
  std::ranges::fill(rows.items, Row{});
  for (size_t i = 0; i < positions.rows.size(); ++i) {
    Row& row = rows.items[positions.rows[i]];
    if (positions.columns[i] <= row.last_column) return false;
    row = {row.count + 1, positions.columns[i]};
  }
  int32_t start = offsets[0] = 0;
  for (size_t row = 0; row < rows.items.size(); ++row)
    offsets[row + 1] = std::exchange(start, start + rows.items[row].count);
  return true;
}

// `row_of` gives each of so many entries' rows, in order.
template <class RowOf>
TypedTensor offsets_of(Session& session, int64_t rows, size_t entries, RowOf row_of) {
  TypedTensor tensor = session.allocate({DType::kInt32, {rows + 1}});
  const std::span<int32_t> offsets = memory_of<int32_t>(tensor);
  std::ranges::fill(offsets, 0);
  for (size_t i = 0; i < entries; ++i) offsets[row_of(i) + 1] = static_cast<int32_t>(i + 1);
  for (size_t row = 1; row < offsets.size(); ++row)
    offsets[row] = std::max(offsets[row], offsets[row - 1]);
  return tensor;
}

}  // namespace

void spell_out_rows(std::span<const int32_t> offsets, std::span<int32_t> rows) {
  for (size_t row = 0; row + 1 < offsets.size(); ++row)
    std::fill(rows.begin() + offsets[row], rows.begin() + offsets[row + 1], row);
}

template <class T>
SparseStructure::Filled SparseStructure::assemble_as(Session& session, int64_t rows, int64_t cols,
                                                     Positions positions, DType dtype,
                                                     const void* values) {
  const auto unfilled = [&](int64_t entries) {
    return Filled{std::make_shared<SparseStructure>(session, rows, cols,
                                                    session.allocate({DType::kInt32, {entries}})),
                  session.allocate({dtype, {entries}})};
  };
  if (const int64_t count = std::ssize(positions.rows);
      count > 0 && rows <= count && is_in_row_order(positions)) {
    Filled made = unfilled(count);
    made.structure->columns_.buffer->write(positions.columns.data());
    made.values.buffer->write(values);
    made.structure->row_offsets_ =
        offsets_of(session, rows, count, [&](size_t i) { return positions.rows[i]; });
    return made;
  }
  // Entries listed by column, as in most files, go straight to their places.
  if (rows <= std::ssize(positions.rows)) {
    TypedTensor offsets = session.allocate({DType::kInt32, {rows + 1}});
    if (const std::span<int32_t> next = memory_of<int32_t>(offsets);
        start_rising_rows(positions, next)) {
      Filled made = unfilled(std::ssize(positions.rows));
      const std::span<int32_t> columns = memory_of<int32_t>(made.structure->columns_);
      const std::span<T> placed = memory_of<T>(made.values);
      for (size_t i = 0; i < columns.size(); ++i) {
        constexpr size_t kAhead = 32;
        if (i + kAhead < columns.size()) {
          const int32_t soon = next[positions.rows[i + kAhead] + 1];
          CAPSTAN_PREFETCH_TO_WRITE(&columns[soon]);
          CAPSTAN_PREFETCH_TO_WRITE(&placed[soon]);
        }
        const int32_t place = next[positions.rows[i] + 1]++;
        columns[place] = positions.columns[i];
        placed[place] = static_cast<const T*>(values)[i];
      }
      made.structure->row_offsets_ = std::move(offsets);
      return made;
    }
  }
  const Scratch<Entry<T>> all(positions.rows.size());
  const std::span<Entry<T>> entries = sort_and_sum(
      all.items, deal(rows, positions, static_cast<const T*>(values), all.items).items);
  Filled made = unfilled(std::ssize(entries));
  SparseStructure& structure = *made.structure;
  const std::span<int32_t> columns = memory_of<int32_t>(structure.columns_);
  const std::span<T> sums = memory_of<T>(made.values);
  for (size_t i = 0; i < entries.size(); ++i) {
    columns[i] = entries[i].column();
    sums[i] = entries[i].value;
  }
  if (rows <= std::ssize(entries)) {
    structure.row_offsets_ =
        offsets_of(session, rows, entries.size(), [&](size_t i) { return entries[i].row(); });
  } else {
    structure.entry_rows_ = session.allocate(structure.columns_.type);
    std::ranges::transform(entries, memory_of<int32_t>(structure.entry_rows_).begin(),
                           &Entry<T>::row);
  }
  return made;
}

SparseStructure::Filled SparseStructure::assemble(Session& session, int64_t rows, int64_t cols,
                                                  Positions positions, DType dtype,
                                                  const void* values) {
  const auto assembler = dtype == DType::kFloat32      ? assemble_as<float>
                         : dtype == DType::kFloat64    ? assemble_as<double>
                         : dtype == DType::kComplex64  ? assemble_as<std::complex<float>>
                         : dtype == DType::kComplex128 ? assemble_as<std::complex<double>>
                                                       : assemble_as<int32_t>;
  return assembler(session, rows, cols, positions, dtype, values);
}

const TypedTensor& SparseStructure::entry_rows() {
  if (entry_rows_.buffer) return entry_rows_;
  TypedTensor rows = session_.allocate(columns_.type);
  spell_out_rows(elements_of<int32_t>(row_offsets_), memory_of<int32_t>(rows));
  return entry_rows_ = std::move(rows);
}

const TypedTensor& SparseStructure::row_offsets() {
  if (row_offsets_.buffer) return row_offsets_;
  const std::span<const int32_t> rows = elements_of<int32_t>(entry_rows_);
  return row_offsets_ = offsets_of(session_, rows_, rows.size(), [&](size_t i) { return rows[i]; });
}

const TypedTensor& SparseStructure::band_heights() {
  if (band_heights_.buffer) return band_heights_;
  const std::span<const int32_t> offsets = elements_of<int32_t>(row_offsets());
  const std::span<const int32_t> columns = elements_of<int32_t>(columns_);
  TypedTensor tensor = session_.allocate({DType::kUint8, {rows_}});
  const std::span<uint8_t> heights = memory_of<uint8_t>(tensor);
  std::span<const int32_t> below;
  int height = 0;
  for (int64_t i = rows_; i-- > 0;) {
    const auto row = columns.subspan(offsets[i], offsets[i + 1] - offsets[i]);
    const bool goes_on =
        height < kTallestBand &&
        std::ranges::equal(
            row, below, [](int32_t upper, int32_t lower) { return upper + 1 == lower; });
    height = goes_on ? height + 1 : 1;
    heights[i] = static_cast<uint8_t>(height);
    below = row;
  }
  return band_heights_ = std::move(tensor);
}

Positions SparseStructure::positions() {
  return {elements_of<int32_t>(entry_rows()), elements_of<int32_t>(columns_)};
}

const SparseStructure::Filled& SparseStructure::turned() {
  if (turned_.structure) return turned_;
  const Scratch<int32_t> places(entries());
  std::iota(places.items.begin(), places.items.end(), 0);
  const Positions own = positions();
  return turned_ = assemble(session_, cols_, rows_, {own.columns, own.rows}, DType::kInt32,
                            places.items.data());
}

}  // namespace capstan
