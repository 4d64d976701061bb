// Iterative solution of a sparse system.
#pragma once

#include <cstdint>

#include "graph/sparse.h"

namespace capstan {

// The numbers are part of the ABI: see CAPSTAN_SOLVER_* in capstan_sparse.h.
enum class Solver : uint8_t { kCg, kBiCgStab, kGmres };

// As in capstan_solve_options.
struct SolverSettings {
  Solver solver;
  bool uses_jacobi;
  int64_t restart;
  int64_t max_iterations;
  double rtol;
  double atol;
  bool allows_unconverged;
};

struct Solution {
  TypedTensor x;
  bool converged = true;
  int64_t iterations = 0;
  double residual = 0;
  double relative_residual = 0;
};

// `guess` may be null.
Solution solve(Session& session, const SparseMatrix& matrix, const TypedTensor& b,
               const TypedTensor* guess, const SolverSettings& settings);

}  // namespace capstan
