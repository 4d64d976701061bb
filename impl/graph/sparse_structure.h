#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "graph/session.h"

namespace capstan {

// The indices of entries, which are in range.
struct Positions {
  std::span<const int32_t> rows;
  std::span<const int32_t> columns;
};

// Where a sparse matrix has entries: by row and then column, and none twice. Kernels trust these
// tensors, so no caller may have a handle to one.
//
// The rows are kept in whichever form is smaller, and the other is made when it is first needed,
// so a great many empty rows cost nothing until there is a product with as many.
class SparseStructure {
 public:
  using Pointer = std::shared_ptr<SparseStructure>;

  // A structure, and a value for each of its entries.
  struct Filled {
    Pointer structure;
    TypedTensor values;
  };

  // Sorts entries that come in any order, and sums those at one position. `dtype` is real, complex
  // or int32.
  static Filled assemble(Session& session, int64_t rows, int64_t cols, Positions positions,
                         DType dtype, const void* values);

  SparseStructure(Session& session, int64_t rows, int64_t cols, TypedTensor columns)
      : session_(session), rows_(rows), cols_(cols), columns_(std::move(columns)) {}

  int64_t rows() const { return rows_; }
  int64_t cols() const { return cols_; }
  int64_t entries() const { return columns_.type.elements(); }

  // Each is int32.
  const TypedTensor& entry_columns() const { return columns_; }
  const TypedTensor& entry_rows();
  const TypedTensor& row_offsets();
  // uint8, as kSparseProduct takes them.
  const TypedTensor& band_heights();

  Positions positions();
  // The transpose's structure. Its values are the places of its entries in this one.
  const Filled& turned();

 private:
  template <class T>
  static Filled assemble_as(Session& session, int64_t rows, int64_t cols, Positions positions,
                            DType dtype, const void* values);

  Session& session_;
  int64_t rows_;
  int64_t cols_;
  TypedTensor columns_;
  TypedTensor entry_rows_;
  TypedTensor row_offsets_;
  TypedTensor band_heights_;
  Filled turned_;
};

// A tensor's elements in the host's memory, until its next use.
template <class T>
std::span<const T> elements_of(const TypedTensor& tensor) {
  return {static_cast<const T*>(tensor.buffer->host_contents()),
          static_cast<size_t>(tensor.type.elements())};
}

// The same, to fill a tensor that is new.
template <class T>
std::span<T> memory_of(const TypedTensor& tensor) {
  return {static_cast<T*>(tensor.buffer->host_memory()),
          static_cast<size_t>(tensor.type.elements())};
}

// Writes the row of each entry, given where each row starts.
void spell_out_rows(std::span<const int32_t> offsets, std::span<int32_t> rows);

}  // namespace capstan
