// The routines of linear algebra, through cuSOLVER and cuBLAS.
#pragma once

#include <cusolverDn.h>

#include "capstan_backend.h"
#include "cuda/api.h"
#include "cuda/memory.h"

// As in CUDA 12.8.
#define CAPSTAN_HAS_XGEEV (CUSOLVER_VERSION >= 11702)

namespace capstan::cuda {

using SolverHandle = Owned<cusolverDnHandle_t, cusolverDnDestroy>;

SolverHandle make_solver_handle(cudaStream_t stream);

bool is_served_routine(const capstan_backend_node& node);

// It cannot be used while a stream is being captured.
class Solver {
 public:
  explicit Solver(cudaStream_t stream);

  // `blas` must be on the same stream.
  void run(const capstan_backend_node& node, cublasHandle_t blas, Memory& memory);

 private:
  cudaStream_t stream_;
  SolverHandle handle_;
  Owned<cusolverDnParams_t, cusolverDnDestroyParams> params_;
};

}  // namespace capstan::cuda
