#include "graph/sparse.h"

#include <algorithm>
#include <complex>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/sizes.h"

namespace capstan {
namespace {

void check_shape(int64_t rows, int64_t cols) {
  if (rows < 0 || cols < 0)
    fail(Status::kMalformedSparse, "the shape {} x {} is negative", rows, cols);
  if (std::max(rows, cols) > kMaxElements) {
    fail(Status::kLimitExceeded, "the shape {} x {} is over the limit of {} each way", rows, cols,
         kMaxElements);
  }
}

void expect_length(std::string_view name, const Type& type, int64_t length, std::string_view why) {
  if (type.shape == Dims{length}) return;
  fail(Status::kMalformedSparse, "the {} are {} but must be a vector of {}: {}", name,
       type.to_string(), length, why);
}

// The tensor as int32, if each element is in [0, limit). `complain` must throw.
template <class Complain>
TypedTensor checked_integers(Session& session, std::string_view name, const TypedTensor& given,
                             int64_t limit, Complain complain) {
  const DType dtype = given.type.dtype;
  if (kind_of(dtype) != Kind::kInteger && given.type.elements() > 0)
    fail(Status::kWrongDType, "the {} are {} but must be integers", name, name_of(dtype));
  const auto check = [&](auto integers) {
    // Only a bad one sets the sign bit. Unlike the search, this vectorises.
    uint64_t signs = 0;
    for (const int64_t n : integers)
      signs |=
          static_cast<uint64_t>(n) | (static_cast<uint64_t>(limit - 1) - static_cast<uint64_t>(n));
    if (signs >> 63 == 0) return;
    const auto bad = std::ranges::find_if(integers, [&](auto n) { return n < 0 || n >= limit; });
    complain(bad - integers.begin(), int64_t{*bad});
  };
  if (dtype == DType::kInt64) check(elements_of<int64_t>(given));
  if (given.type.elements() == 0) return session.zeros({DType::kInt32, {0}});
  TypedTensor narrow = dtype == DType::kInt32 ? given : session.copy(given, DType::kInt32);
  if (dtype != DType::kInt64) check(elements_of<int32_t>(narrow));
  return narrow;
}

// `axis` is "row" or "column".
TypedTensor checked_indices(Session& session, std::string_view axis, const TypedTensor& given,
                            int64_t entries, int64_t extent) {
  const std::string name = text("{} indices", axis);
  expect_length(name, given.type, entries, "one for each value");
  return checked_integers(session, name, given, extent, [&](int64_t entry, int64_t index) {
    fail(Status::kMalformedSparse, "entry {} is in {} {}, but there are {} {}s, counted from 0",
         entry, axis, index, extent, axis);
  });
}

TypedTensor indices_from_offsets(Session& session, std::string_view axis, const TypedTensor& given,
                                 int64_t entries, int64_t extent) {
  const std::string name = text("{} offsets", axis);
  expect_length(name, given.type, extent + 1, text("one for each {}, and one for the end", axis));
  const TypedTensor checked =
      checked_integers(session, name, given, entries + 1, [&](int64_t place, int64_t offset) {
        fail(Status::kMalformedSparse,
             "{} offset {} is {}, but offsets go from 0 to the number of values, {}", axis, place,
             offset, entries);
      });
  const std::span<const int32_t> offsets = elements_of<int32_t>(checked);
  if (offsets.front() != 0 || offsets.back() != entries) {
    fail(Status::kMalformedSparse,
         "the {} go from {} to {}, but must go from 0 to the number of values, {}", name,
         offsets.front(), offsets.back(), entries);
  }
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    fail(Status::kMalformedSparse, "{} offset {} is {}, which is less than the {} before it", axis,
         fall - offsets.begin(), fall[0], fall[-1]);
  }
  TypedTensor indices = session.allocate({DType::kInt32, {entries}});
  spell_out_rows(offsets, memory_of<int32_t>(indices));
  return indices;
}

template <class T>
SparseMatrix keep_non_zeros(Session& session, const Type& type, const void* elements) {
  const auto* const dense = static_cast<const T*>(elements);
  const auto count = static_cast<int32_t>(type.elements());
  const auto cols = static_cast<int32_t>(type.shape[1]);
  std::vector<int32_t> rows;
  std::vector<int32_t> columns;
  std::vector<T> values;
  for (int32_t i = 0; i < count; ++i) {
    if (dense[i] == T{0}) continue;
    rows.push_back(i / cols);
    columns.push_back(i % cols);
    values.push_back(dense[i]);
  }
  return SparseStructure::assemble(session, type.shape[0], type.shape[1], {rows, columns},
                                   type.dtype, values.data());
}

void expect_multipliable(const SparseStructure& structure, const Type& x) {
  if (x.rank() > 0 && x.extent(x.rank() == 1 ? -1 : -2) == structure.cols()) return;
  fail(Status::kShapeMismatch, "a sparse {} x {} matrix cannot be multiplied by {}",
       structure.rows(), structure.cols(), x.to_string());
}

}  // namespace

TypedTensor as_sparse_values(Session& session, const TypedTensor& tensor) {
  const Kind kind = kind_of(tensor.type.dtype);
  if (kind == Kind::kReal || kind == Kind::kComplex) return tensor;
  return session.copy(tensor, kind == Kind::kHalf ? DType::kFloat32 : DType::kFloat64);
}

SparseMatrix sparse_from_arrays(Session& session, SparseLayout layout, int64_t rows, int64_t cols,
                                const SparseArrays& arrays) {
  check_shape(rows, cols);
  const auto& [given, first, second] = arrays;
  if (given.type.rank() != 1)
    fail(Status::kMalformedSparse, "the values are {} but must be a vector",
         given.type.to_string());
  const int64_t entries = given.type.elements();
  const TypedTensor entry_rows = layout == SparseLayout::kCsr
                                     ? indices_from_offsets(session, "row", second, entries, rows)
                                     : checked_indices(session, "row", first, entries, rows);
  const TypedTensor entry_columns =
      layout == SparseLayout::kCsc
          ? indices_from_offsets(session, "column", second, entries, cols)
          : checked_indices(session, "column", layout == SparseLayout::kCsr ? first : second,
                            entries, cols);
  const TypedTensor values = as_sparse_values(session, given);
  return SparseStructure::assemble(
      session, rows, cols, {elements_of<int32_t>(entry_rows), elements_of<int32_t>(entry_columns)},
      values.type.dtype, values.buffer->host_contents());
}

SparseMatrix sparse_from_dense(Session& session, const Type& type, const void* elements) {
  expect_rank("the tensor", type, 2);
  check_shape(type.shape[0], type.shape[1]);
  const auto keep = type.dtype == DType::kFloat32     ? keep_non_zeros<float>
                    : type.dtype == DType::kFloat64   ? keep_non_zeros<double>
                    : type.dtype == DType::kComplex64 ? keep_non_zeros<std::complex<float>>
                                                      : keep_non_zeros<std::complex<double>>;
  return keep(session, type, elements);
}

TypedTensor sparse_array(Session& session, const SparseMatrix& matrix, SparseLayout layout,
                         int which) {
  const bool turns = layout == SparseLayout::kCsc;
  if (which == 0 && turns) return transposed_values(session, matrix, false);
  SparseStructure& structure = turns ? *matrix.structure->turned().structure : *matrix.structure;
  const bool compressed = layout != SparseLayout::kTriplets;
  const TypedTensor& own = which == 0                   ? matrix.values
                           : (which == 1) == compressed ? structure.entry_columns()
                           : compressed                 ? structure.row_offsets()
                                                        : structure.entry_rows();
  return session.copy(own, own.type.dtype);
}

TypedTensor multiply(Session& session, const SparseMatrix& matrix, const TypedTensor& x) {
  static const ArrayOp& op = array_op("sparse_product");
  SparseStructure& structure = *matrix.structure;
  expect_multipliable(structure, x.type);
  const std::array inputs{&matrix.values, &x, &structure.row_offsets(), &structure.entry_columns(),
                          &structure.band_heights()};
  return session.apply(op, inputs, {})[0];
}

TypedTensor to_dense(Session& session, const SparseMatrix& matrix) {
  return run_at_once(session, matrix.values, [&](Recording& recording, const Value& values) {
    return to_dense(recording, *matrix.structure, values);
  });
}

TypedTensor transposed_values(Session& session, const SparseMatrix& matrix, bool conjugate) {
  return run_at_once(session, matrix.values, [&](Recording& recording, const Value& values) {
    return transposed_values(recording, *matrix.structure, values, conjugate);
  });
}

Value multiply(Recording& recording, SparseStructure& structure, const Value& values,
               const Value& x, bool is_differentiable) {
  expect_multipliable(structure, x.type());
  Values inputs{values, x};
  const auto add_rows_of = [&](SparseStructure& rows) {
    for (const TypedTensor* array :
         {&rows.row_offsets(), &rows.entry_columns(), &rows.band_heights()})
      inputs.push_back(recording.read(*array));
  };
  add_rows_of(structure);
  if (is_differentiable) {
    add_rows_of(*structure.turned().structure);
    inputs.push_back(recording.read(structure.entry_rows()));
    inputs.push_back(recording.read(structure.turned().values));
  }
  return call("sparse_product", inputs);
}

Value to_dense(Recording& recording, SparseStructure& structure, const Value& values) {
  const Dims shape{structure.rows(), structure.cols()};
  const Value zeros = full(recording.graph(), {values.dtype(), {count_elements(shape), 1}}, 0);
  const Value places = recording.read(structure.entry_rows()) * static_cast<double>(shape[1]) +
                       recording.read(structure.entry_columns());
  return reshape(call("add_rows", {zeros, places, reshape(values, {structure.entries(), 1})}),
                 shape);
}

Value transposed_values(Recording& recording, SparseStructure& structure, const Value& values,
                        bool conjugate) {
  const Value moved = values_at(values, recording.read(structure.turned().values));
  return conjugate ? call("conj", {moved}) : moved;
}

Value values_at(const Value& values, const Value& places) {
  return reshape(call("take_rows", {reshape(values, {values.extent(0), 1}), places}),
                 places.shape());
}

}  // namespace capstan
