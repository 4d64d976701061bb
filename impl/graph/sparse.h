// Making sparse matrices, taking them apart, and ops on them.
#pragma once

#include <array>
#include <cstdint>

#include "graph/recording.h"
#include "graph/sparse_structure.h"

namespace capstan {

using SparseMatrix = SparseStructure::Filled;

// The numbers are part of the ABI: see CAPSTAN_SPARSE_* in capstan_sparse.h.
enum class SparseLayout : uint8_t { kCsr, kCsc, kTriplets };

// The values, and the layout's two arrays of indices.
using SparseArrays = std::array<TypedTensor, 3>;

// The tensor itself if it is real or complex, and otherwise a copy that is.
TypedTensor as_sparse_values(Session& session, const TypedTensor& tensor);

SparseMatrix sparse_from_arrays(Session& session, SparseLayout layout, int64_t rows, int64_t cols,
                                const SparseArrays& arrays);
// `elements` are row by row, and real or complex.
SparseMatrix sparse_from_dense(Session& session, const Type& type, const void* elements);
// A copy of one of the layout's arrays, counted as in SparseArrays.
TypedTensor sparse_array(Session& session, const SparseMatrix& matrix, SparseLayout layout,
                         int which);

TypedTensor multiply(Session& session, const SparseMatrix& matrix, const TypedTensor& x);
TypedTensor to_dense(Session& session, const SparseMatrix& matrix);
TypedTensor transposed_values(Session& session, const SparseMatrix& matrix, bool conjugate);

// Gradients need the transposed structure, which takes time and memory to make.
Value multiply(Recording& recording, SparseStructure& structure, const Value& values,
               const Value& x, bool is_differentiable);
Value to_dense(Recording& recording, SparseStructure& structure, const Value& values);
Value transposed_values(Recording& recording, SparseStructure& structure, const Value& values,
                        bool conjugate);
// The values at these places, which are int32 and in range.
Value values_at(const Value& values, const Value& places);

// A new tensor that holds record(recording, x).
template <class Record>
TypedTensor run_at_once(Session& session, const TypedTensor& x, Record record) {
  Recording recording(session, false);
  TypedTensor result = recording.keep(record(recording, recording.read(x)));
  recording.run();
  return result;
}

}  // namespace capstan
