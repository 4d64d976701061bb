// The handles that a caller may ask an executor for. Each is made when first wanted, on its stream.
#pragma once

#include <cstdint>

#include "cuda/api.h"
#include "cuda/blas.h"
#include "cuda/solver.h"
#include "cuda/sparse.h"

namespace capstan::cuda {

class NativeHandles {
 public:
  explicit NativeHandles(cudaStream_t stream) : stream_(stream) {}

  void* get(int32_t kind);

 private:
  cudaStream_t stream_;
  // Not those that serve nodes, since a caller may change their modes.
  BlasHandle blas_;
  SolverHandle solver_;
  SparseHandle sparse_;
};

}  // namespace capstan::cuda
