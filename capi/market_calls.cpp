// The entry points for Matrix Market files.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "array/type.h"
#include "backend/backend.h"
#include "base/dtype.h"
#include "base/error.h"
#include "capstan_sparse.h"
#include "client.h"
#include "entry.h"
#include "graph/session.h"
#include "graph/sparse.h"
#include "graph/sparse_structure.h"
#include "io/file.h"
#include "io/matrix_market.h"

namespace capstan {
namespace {

static_assert(static_cast<int>(MarketField::kReal) + 1 == CAPSTAN_FIELD_REAL &&
              static_cast<int>(MarketField::kInteger) + 1 == CAPSTAN_FIELD_INTEGER &&
              static_cast<int>(MarketField::kComplex) + 1 == CAPSTAN_FIELD_COMPLEX &&
              static_cast<int>(MarketField::kPattern) + 1 == CAPSTAN_FIELD_PATTERN &&
              static_cast<int>(MarketSymmetry::kGeneral) == CAPSTAN_SYMMETRY_GENERAL &&
              static_cast<int>(MarketSymmetry::kSymmetric) == CAPSTAN_SYMMETRY_SYMMETRIC &&
              static_cast<int>(MarketSymmetry::kSkewSymmetric) == CAPSTAN_SYMMETRY_SKEW_SYMMETRIC &&
              static_cast<int>(MarketSymmetry::kHermitian) == CAPSTAN_SYMMETRY_HERMITIAN);

MarketContents read_file(Client& client, const char* path) {
  return read_matrix_market(bytes_in_file(path), client.threads());
}

Type dense_type(const MarketMatrix& read) { return {read.dtype, {read.rows, read.columns}}; }

SparseMatrix as_sparse(Session& session, const MarketMatrix& read) {
  if (read.banner.format == MarketFormat::kArray)
    return sparse_from_dense(session, dense_type(read), read.values);
  const auto count = static_cast<size_t>(read.count);
  return SparseStructure::assemble(session, read.rows, read.columns,
                                   {{read.row_indices, count}, {read.column_indices, count}},
                                   read.dtype, read.values);
}

// All but the shape and the indices.
MarketMatrix to_write(MarketFormat format, const TypedTensor& values, int32_t field,
                      int32_t symmetry) {
  const bool is_complex = kind_of(values.type.dtype) == Kind::kComplex;
  const MarketField natural = is_complex ? MarketField::kComplex : MarketField::kReal;
  checked_choice("Matrix Market field", field, CAPSTAN_FIELD_PATTERN);
  return {
      .banner = {format,
                 field == CAPSTAN_FIELD_AUTO ? natural : static_cast<MarketField>(field - 1),
                 checked_choice<MarketSymmetry>("symmetry", symmetry, CAPSTAN_SYMMETRY_HERMITIAN)},
      .count = values.type.elements(),
      .dtype = values.type.dtype,
      .values = values.buffer->host_contents()};
}

}  // namespace
}  // namespace capstan

using namespace capstan;  // NOLINT(google-build-using-namespace): the entry points are global

int32_t capstan_sparse_read_matrix_market(int64_t executor, const char* path, int64_t* matrix) {
  return create("capstan_sparse_read_matrix_market", executor, matrix, [&](Client& client) {
    return at_path(
        path, [&] { return held(as_sparse(client.session(), read_file(client, path).matrix)); });
  });
}

int32_t capstan_tensor_read_matrix_market(int64_t executor, const char* path, int64_t* tensor) {
  return create("capstan_tensor_read_matrix_market", executor, tensor, [&](Client& client) {
    return at_path(path, [&] {
      Session& session = client.session();
      const MarketContents contents = read_file(client, path);
      const MarketMatrix& read = contents.matrix;
      check_may_be_dense(read);
      return read.banner.format == MarketFormat::kArray
                 ? session.tensor(dense_type(read), read.values)
                 : to_dense(session, as_sparse(session, read));
    });
  });
}

int32_t capstan_sparse_write_matrix_market(int64_t executor, int64_t matrix, const char* path,
                                           int32_t field, int32_t symmetry) {
  return on_executor("capstan_sparse_write_matrix_market", executor, [&](Client& client) {
    const auto [structure, values] = client.resident_sparse(matrix);
    MarketMatrix written = to_write(MarketFormat::kCoordinate, values, field, symmetry);
    const Positions positions = structure->positions();
    written.rows = structure->rows();
    written.columns = structure->cols();
    written.row_indices = positions.rows.data();
    written.column_indices = positions.columns.data();
    at_path(path, [&] { write_matrix_market(path, written); });
  });
}

int32_t capstan_tensor_write_matrix_market(int64_t executor, int64_t tensor, const char* path,
                                           int32_t field, int32_t symmetry) {
  return on_executor("capstan_tensor_write_matrix_market", executor, [&](Client& client) {
    const TypedTensor values = as_sparse_values(client.session(), client.tensor(tensor));
    const bool is_column = values.type.rank() == 1;
    if (!is_column) expect_rank("the tensor", values.type, 2);
    MarketMatrix written = to_write(MarketFormat::kArray, values, field, symmetry);
    written.rows = values.type.shape[0];
    written.columns = is_column ? 1 : values.type.shape[1];
    at_path(path, [&] { write_matrix_market(path, written); });
  });
}
