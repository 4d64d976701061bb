// Loops on rows that are chosen at run time.
#include "cpu/loops/moves.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr Index kAhead = 32;             // how many short rows are fetched before they are needed
constexpr Index kNearBytes = 256 << 10;  // a table that is not worth fetching from

constexpr Index rows_ahead(Index row_bytes) { return row_bytes <= 64 ? kAhead : kAhead / 4; }

template <class T>
bool wrap(const Grid& given, int32_t lowest, int32_t limit, int32_t* __restrict wrapped) {
  const T* const indices = given.row<T>(0);
  const Index count = given.cols;
  T outside = 0;
  for (Index j = 0; j < count; ++j) {
    const T index = indices[j];
    outside |= static_cast<T>(index < lowest) | static_cast<T>(index >= limit);
    wrapped[j] = static_cast<int32_t>(index + (index < 0 ? limit : 0));
  }
  return outside == 0;
}

// The CPU's gather instructions are no quicker than this, and on some far slower.
template <class T>
void gather(const int32_t* indices, const T* table, T* y, Index count) {
  CAPSTAN_UNROLL_BY(8)
  for (Index i = 0; i < count; ++i) y[i] = table[indices[i]];
}

template <class T>
CAPSTAN_FLATTEN void take_as(const Grid& indices, const Grid& table, const Grid& y) {
  const Index row_bytes = y.cols * sizeof(T);
  const Index table_bytes = table.rows * table.row_stride * Index{sizeof(T)};
  const Index ahead = table_bytes <= kNearBytes ? y.rows : rows_ahead(row_bytes);
  // A small table that will be read all over is quickest fetched in order.
  if (table_bytes <= lesser(kNearBytes, 16 * y.rows)) {
    for (Index at = 0; at < table_bytes; at += 64) CAPSTAN_PREFETCH(table.data + at);
  }
  const auto take_with = [indices, table, y, ahead](auto copy) {
    const auto source = [&](Index i) { return table.row<T>(*indices.row<int32_t>(i)); };
    Index i = 0;
    for (; i + ahead < y.rows; ++i) {
      CAPSTAN_PREFETCH(source(i + ahead));
      copy(source(i), y.row<T>(i));
    }
    CAPSTAN_UNROLL_BY(4)
    for (; i < y.rows; ++i) copy(source(i), y.row<T>(i));
  };
  if (y.cols == 1 && ahead == y.rows && indices.row_stride == 1 && table.row_stride == 1 &&
      y.row_stride == 1)
    return gather(indices.row<int32_t>(0), table.row<T>(0), y.row<T>(0), y.rows);
  if (y.cols == 1) return take_with([](const T* from, T* to) { *to = *from; });
  with_copier(row_bytes, take_with);
}

// The rows that belong to this part of the table are listed first, since a branch on each would
// often be mispredicted.
template <class T>
void add_rows(const Grid indices, const Grid x, const Grid table, int32_t first, Index cols) {
  constexpr Index kBlock = 2048;
  int32_t sources[kBlock];
  int32_t targets[kBlock + kAhead];
  const Index ahead = rows_ahead(cols * Index{sizeof(T)});
  for (Index top = 0; top < x.rows; top += kBlock) {
    Index held = 0;
    for (Index i = top; i < lesser(top + kBlock, x.rows); ++i) {
      const int32_t row = *indices.row<int32_t>(i) - first;
      sources[held] = static_cast<int32_t>(i);
      targets[held] = row;
      held += static_cast<uint32_t>(row) < table.rows ? 1 : 0;
    }
    for (Index n = held; n < held + kAhead; ++n) targets[n] = 0;
    for (Index n = 0; n < held; ++n) {
      CAPSTAN_PREFETCH(table.row<T>(targets[n + ahead]));
      T* __restrict const to = table.row<T>(targets[n]);
      const T* __restrict const from = x.row<T>(sources[n]);
      for (Index j = 0; j < cols; ++j) to[j] += from[j];
    }
  }
}

template <class T>
CAPSTAN_FLATTEN void put_add_as(const Grid& indices, const Grid& x, const Grid& table,
                                int32_t first) {
  if (x.cols == 1 && first == 0 &&
      table.rows * table.row_stride * Index{sizeof(T)} <= kNearBytes / 4) {
    // A histogram, which is too small to be shared out or fetched.
    for (Index i = 0; i < x.rows; ++i) {
      const int32_t row = *indices.row<int32_t>(i);
      if (row < table.rows) *table.row<T>(row) += *x.row<T>(i);
    }
    return;
  }
  if (x.cols == 1) return add_rows<T>(indices, x, table, first, 1);  // without the inner loop
  add_rows<T>(indices, x, table, first, x.cols);
}

}  // namespace

WrapIndices wrap_indices(DType dtype) {
  return dtype == DType::kInt32 ? wrap<int32_t> : wrap<int64_t>;
}

Take take(size_t element_bytes) {
  return with_element(element_bytes, []<class T>(T /*element*/) -> Take { return take_as<T>; });
}

// Integers are unsigned so that they wrap.
PutAdd put_add(DType dtype) {
  if (dtype == DType::kFloat32) return put_add_as<float>;
  if (dtype == DType::kFloat64) return put_add_as<double>;
  if (dtype == DType::kUint8) return put_add_as<uint8_t>;
  return dtype == DType::kInt32 ? put_add_as<uint32_t> : put_add_as<uint64_t>;
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
