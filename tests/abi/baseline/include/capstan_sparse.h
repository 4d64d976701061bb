/* Sparse matrices, iterative solvers and Matrix Market files. docs/sparse.md explains them.
 *
 * A matrix is a handle that belongs to one executor, for capstan_free(). Its positions never
 * change, and its values are a tensor. Outputs are left untouched when a call fails. */
#ifndef CAPSTAN_SPARSE_H
#define CAPSTAN_SPARSE_H

#include <stdbool.h>
#include <stdint.h>

#include "capstan.h"
#include "capstan_tensor.h"

/* Sparse layouts. Each says what the two index arrays beside the values hold, counting from 0. */
#define CAPSTAN_SPARSE_CSR 0      /* each value's column, and where each row starts, then the end */
#define CAPSTAN_SPARSE_CSC 1      /* each value's row, and likewise where each column starts */
#define CAPSTAN_SPARSE_TRIPLETS 2 /* each value's row, and its column */

/* Solvers. */
#define CAPSTAN_SOLVER_CG 0 /* for a Hermitian positive-definite matrix */
#define CAPSTAN_SOLVER_BICGSTAB 1
#define CAPSTAN_SOLVER_GMRES 2

/* Preconditioners. */
#define CAPSTAN_PRECONDITIONER_NONE 0
#define CAPSTAN_PRECONDITIONER_JACOBI 1 /* divides by the diagonal */

/* Matrix Market fields. */
#define CAPSTAN_FIELD_AUTO 0 /* real or complex, as the dtype is */
#define CAPSTAN_FIELD_REAL 1
#define CAPSTAN_FIELD_INTEGER 2
#define CAPSTAN_FIELD_COMPLEX 3
#define CAPSTAN_FIELD_PATTERN 4 /* positions without values */

/* Matrix Market symmetries. */
#define CAPSTAN_SYMMETRY_GENERAL 0
#define CAPSTAN_SYMMETRY_SYMMETRIC 1
#define CAPSTAN_SYMMETRY_SKEW_SYMMETRIC 2
#define CAPSTAN_SYMMETRY_HERMITIAN 3

#ifdef __cplusplus
extern "C" {
#endif

/* Matrices. */

/* A matrix from copies of three tensors of rank 1, in one of the layouts. Entries may come in any
 * order, and those at one position are summed. Integer and boolean values become float64. */
CAPSTAN_API int32_t capstan_sparse_create(int64_t executor, int32_t layout, int64_t rows,
                                          int64_t columns, int64_t values, int64_t first_indices,
                                          int64_t second_indices, int64_t* matrix);

/* A matrix of the elements that are not zero in a tensor of rank 2. */
CAPSTAN_API int32_t capstan_sparse_from_dense(int64_t executor, int64_t tensor, int64_t* matrix);

/* A matrix with the same positions and `values` itself, not a copy: a floating-point tensor, or a
 * value of a tape, with an element for each entry. */
CAPSTAN_API int32_t capstan_sparse_with_values(int64_t executor, int64_t matrix, int64_t values,
                                               int64_t* result);

CAPSTAN_API int32_t capstan_sparse_shape(int64_t executor, int64_t matrix, int64_t* rows,
                                         int64_t* columns, int64_t* entries);

/* A new handle to the matrix's own values, by row and then column. Writing to them changes the
 * matrix, and a tape takes gradients with respect to them. */
CAPSTAN_API int32_t capstan_sparse_values(int64_t executor, int64_t matrix, int64_t* values);

/* Copies of its arrays in one of the layouts, sorted, with int32 indices. A null pointer leaves
 * that array out. */
CAPSTAN_API int32_t capstan_sparse_arrays(int64_t executor, int64_t matrix, int32_t layout,
                                          int64_t* values, int64_t* first_indices,
                                          int64_t* second_indices);

/* Ops. Like capstan_apply(), each runs at once with CAPSTAN_NOW, and is otherwise recorded. */

/* The matrix times a vector, a matrix, or each matrix on the last two axes of `x`. */
CAPSTAN_API int32_t capstan_sparse_multiply(int64_t executor, int64_t tape, int64_t matrix,
                                            int64_t x, int64_t* result);

CAPSTAN_API int32_t capstan_sparse_to_dense(int64_t executor, int64_t tape, int64_t matrix,
                                            int64_t* result);

/* A new matrix, whose values are a copy, or a value of the tape. */
CAPSTAN_API int32_t capstan_sparse_transpose(int64_t executor, int64_t tape, int64_t matrix,
                                             bool conjugate, int64_t* result);

/* Solving. */

typedef struct capstan_solve_options {
  int32_t size;           /* sizeof(capstan_solve_options) */
  int32_t solver;         /* one of CAPSTAN_SOLVER_* */
  int32_t preconditioner; /* one of CAPSTAN_PRECONDITIONER_* */
  int32_t restart;        /* of GMRES, in iterations; 0 for 20 */
  int64_t guess;          /* a tensor like b, or 0 for zeros */
  int64_t max_iterations; /* across restarts; 0 for ten times the unknowns, and at least 100 */
  double rtol;            /* x is accepted when |b - A x| <= max(rtol |b|, atol) */
  double atol;
  int32_t allow_unconverged; /* 1 to get the last x instead of CAPSTAN_ERROR_NOT_CONVERGED */
} capstan_solve_options;

typedef struct capstan_solve_report {
  int32_t size;      /* sizeof(capstan_solve_report), set by the caller */
  int32_t converged; /* 1 or 0 */
  int64_t iterations;
  double residual;          /* the 2-norm of b - A x, worked out from x itself */
  double relative_residual; /* over that of b, or 0 if b is zero */
} capstan_solve_report;

/* Solves A x = b for a square matrix and a vector or a column. `x` is a new tensor of b's shape.
 * `report` may be null. */
CAPSTAN_API int32_t capstan_sparse_solve(int64_t executor, int64_t matrix, int64_t b,
                                         const capstan_solve_options* options,
                                         capstan_solve_report* report, int64_t* x);

/* Matrix Market files. Either reader takes either format, and gives float64, or complex128 for a
 * complex file. Paths are UTF-8. */

CAPSTAN_API int32_t capstan_sparse_read_matrix_market(int64_t executor, const char* path,
                                                      int64_t* matrix);
CAPSTAN_API int32_t capstan_tensor_read_matrix_market(int64_t executor, const char* path,
                                                      int64_t* tensor);

/* Replaces the file in one step, in the coordinate format. The matrix must have the field, one of
 * CAPSTAN_FIELD_*, and the symmetry, one of CAPSTAN_SYMMETRY_*; 0 suits any matrix. */
CAPSTAN_API int32_t capstan_sparse_write_matrix_market(int64_t executor, int64_t matrix,
                                                       const char* path, int32_t field,
                                                       int32_t symmetry);
/* The same for a tensor of rank 2, or a vector as one column, in the array format. */
CAPSTAN_API int32_t capstan_tensor_write_matrix_market(int64_t executor, int64_t tensor,
                                                       const char* path, int32_t field,
                                                       int32_t symmetry);

#ifdef __cplusplus
}
#endif

#endif /* CAPSTAN_SPARSE_H */
