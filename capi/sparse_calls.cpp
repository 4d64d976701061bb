// The entry points for sparse matrices and their solvers.
#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "array/type.h"
#include "array/value.h"
#include "backend/backend.h"
#include "base/dtype.h"
#include "capstan_sparse.h"
#include "capstan_tensor.h"
#include "client.h"
#include "entry.h"
#include "graph/recording.h"
#include "graph/session.h"
#include "graph/solver.h"
#include "graph/sparse.h"
#include "graph/sparse_structure.h"

namespace capstan {
namespace {

static_assert(static_cast<int>(SparseLayout::kCsr) == CAPSTAN_SPARSE_CSR &&
              static_cast<int>(SparseLayout::kCsc) == CAPSTAN_SPARSE_CSC &&
              static_cast<int>(SparseLayout::kTriplets) == CAPSTAN_SPARSE_TRIPLETS &&
              static_cast<int>(Solver::kCg) == CAPSTAN_SOLVER_CG &&
              static_cast<int>(Solver::kBiCgStab) == CAPSTAN_SOLVER_BICGSTAB &&
              static_cast<int>(Solver::kGmres) == CAPSTAN_SOLVER_GMRES);

SparseLayout checked_layout(int32_t layout) {
  return checked_choice<SparseLayout>("sparse layout", layout, CAPSTAN_SPARSE_TRIPLETS);
}

// Runs record(recording, structure, values) on a tape, and gives a handle to the value it returns.
template <class Record>
int64_t record_on(Client& client, int64_t tape, int64_t handle, Record record) {
  Tape& target = client.tape(tape);
  Recording& recording = *target.recording;
  const HeldSparse& matrix = client.sparse(handle);
  const Value values = matrix.recorded != 0 ? client.operand(recording, matrix.recorded)
                                            : recording.read(matrix.values);
  int64_t result = 0;
  client.hand_out(target, {record(recording, *matrix.structure, values)}, {&result, 1});
  return result;
}

SolverSettings checked_settings(const capstan_solve_options& options) {
  const int32_t preconditioner =
      checked_choice("preconditioner", options.preconditioner, CAPSTAN_PRECONDITIONER_JACOBI);
  return {.solver = checked_choice<Solver>("solver", options.solver, CAPSTAN_SOLVER_GMRES),
          .uses_jacobi = preconditioner == CAPSTAN_PRECONDITIONER_JACOBI,
          .restart = options.restart,
          .max_iterations = options.max_iterations,
          .rtol = options.rtol,
          .atol = options.atol,
          .allows_unconverged = options.allow_unconverged != 0};
}

}  // namespace
}  // namespace capstan

using namespace capstan;  // NOLINT(google-build-using-namespace): the entry points are global

int32_t capstan_sparse_create(int64_t executor, int32_t layout, int64_t rows, int64_t columns,
                              int64_t values, int64_t first_indices, int64_t second_indices,
                              int64_t* matrix) {
  return create("capstan_sparse_create", executor, matrix, [&](Client& client) {
    return held(sparse_from_arrays(
        client.session(), checked_layout(layout), rows, columns,
        {client.tensor(values), client.tensor(first_indices), client.tensor(second_indices)}));
  });
}

int32_t capstan_sparse_from_dense(int64_t executor, int64_t tensor, int64_t* matrix) {
  return create("capstan_sparse_from_dense", executor, matrix, [&](Client& client) {
    const TypedTensor dense = as_sparse_values(client.session(), client.tensor(tensor));
    return held(sparse_from_dense(client.session(), dense.type, dense.buffer->host_contents()));
  });
}

int32_t capstan_sparse_with_values(int64_t executor, int64_t matrix, int64_t values,
                                   int64_t* result) {
  return create("capstan_sparse_with_values", executor, result, [&](Client& client) -> HeldSparse {
    const std::shared_ptr<SparseStructure> structure = client.sparse(matrix).structure;
    expect_shape("values", client.type(values), {structure->entries()});
    expect_kind(client.type(values).dtype, kFloating);
    const int64_t recorded = client.share_value(values);
    return {structure, recorded != 0 ? TypedTensor() : client.tensor(values), recorded};
  });
}

int32_t capstan_sparse_shape(int64_t executor, int64_t matrix, int64_t* rows, int64_t* columns,
                             int64_t* entries) {
  return on_executor("capstan_sparse_shape", executor, [&](Client& client) {
    const SparseStructure& structure = *client.sparse(matrix).structure;
    expect_pointer(rows, "rows");
    expect_pointer(columns, "columns");
    expect_pointer(entries, "entries");
    *rows = structure.rows();
    *columns = structure.cols();
    *entries = structure.entries();
  });
}

int32_t capstan_sparse_values(int64_t executor, int64_t matrix, int64_t* values) {
  return on_executor("capstan_sparse_values", executor, [&](Client& client) {
    const HeldSparse& source = client.sparse(matrix);
    expect_pointer(values, "values");
    const int64_t shared = client.share_value(source.recorded);
    *values = shared != 0 ? shared : client.add(client.resident_sparse(matrix).values);
  });
}

int32_t capstan_sparse_arrays(int64_t executor, int64_t matrix, int32_t layout, int64_t* values,
                              int64_t* first_indices, int64_t* second_indices) {
  return on_executor("capstan_sparse_arrays", executor, [&](Client& client) {
    const SparseMatrix source = values != nullptr ? client.resident_sparse(matrix)
                                                  : SparseMatrix{client.sparse(matrix).structure};
    const SparseLayout wanted = checked_layout(layout);
    const std::array outputs{values, first_indices, second_indices};
    std::vector<TypedTensor> arrays;
    for (int which = 0; which < 3; ++which) {
      if (outputs[which] != nullptr)
        arrays.push_back(sparse_array(client.session(), source, wanted, which));
    }
    std::vector<int64_t> handles(arrays.size());
    client.hand_out(handles, [&] { return std::move(arrays); });
    auto handle = handles.begin();
    for (int64_t* const output : outputs) {
      if (output != nullptr) *output = *handle++;
    }
  });
}

int32_t capstan_sparse_multiply(int64_t executor, int64_t tape, int64_t matrix, int64_t x,
                                int64_t* result) {
  return on_executor("capstan_sparse_multiply", executor, [&](Client& client) {
    expect_pointer(result, "result");
    const auto record = [&](Recording& recording, SparseStructure& structure, const Value& values) {
      return multiply(recording, structure, values, client.operand(recording, x), true);
    };
    *result = tape != CAPSTAN_NOW
                  ? record_on(client, tape, matrix, record)
                  : client.add(multiply(client.session(), client.resident_sparse(matrix),
                                        client.tensor(x)));
  });
}

int32_t capstan_sparse_to_dense(int64_t executor, int64_t tape, int64_t matrix, int64_t* result) {
  return on_executor("capstan_sparse_to_dense", executor, [&](Client& client) {
    expect_pointer(result, "result");
    const auto record = [](Recording& recording, SparseStructure& structure, const Value& values) {
      return to_dense(recording, structure, values);
    };
    *result = tape != CAPSTAN_NOW
                  ? record_on(client, tape, matrix, record)
                  : client.add(to_dense(client.session(), client.resident_sparse(matrix)));
  });
}

int32_t capstan_sparse_transpose(int64_t executor, int64_t tape, int64_t matrix, bool conjugate,
                                 int64_t* result) {
  return create("capstan_sparse_transpose", executor, result, [&](Client& client) -> HeldSparse {
    const std::shared_ptr<SparseStructure> turned =
        client.sparse(matrix).structure->turned().structure;
    if (tape == CAPSTAN_NOW)
      return {turned,
              transposed_values(client.session(), client.resident_sparse(matrix), conjugate)};
    const auto record = [&](Recording& recording, SparseStructure& structure, const Value& values) {
      return transposed_values(recording, structure, values, conjugate);
    };
    return {turned, {}, record_on(client, tape, matrix, record)};
  });
}

int32_t capstan_sparse_solve(int64_t executor, int64_t matrix, int64_t b,
                             const capstan_solve_options* options, capstan_solve_report* report,
                             int64_t* x) {
  return on_executor("capstan_sparse_solve", executor, [&](Client& client) {
    expect_struct(options, "options");
    if (report != nullptr) expect_struct(report, "report");
    expect_pointer(x, "x");
    const Solution solution = solve(
        client.session(), client.resident_sparse(matrix), client.tensor(b),
        options->guess != 0 ? &client.tensor(options->guess) : nullptr, checked_settings(*options));
    *x = client.add(solution.x);
    if (report == nullptr) return;
    *report = {report->size, solution.converged ? 1 : 0, solution.iterations, solution.residual,
               solution.relative_residual};
  });
}
