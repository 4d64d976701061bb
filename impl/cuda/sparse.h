// Large sparse products through cuSPARSE.
#pragma once

#include <cusparse.h>

#include "capstan_backend.h"
#include "cuda/api.h"
#include "cuda/memory.h"

namespace capstan::cuda {

using SparseHandle = Owned<cusparseHandle_t, cusparseDestroy>;

SparseHandle make_sparse_handle(cudaStream_t stream);

// False for a node that cuSPARSE cannot take, or that is better left to the generator.
bool is_large_sparse_product(const capstan_backend_node& node);

// It cannot be used while a stream is being captured.
class Sparse {
 public:
  explicit Sparse(cudaStream_t stream) : stream_(stream), handle_(make_sparse_handle(stream)) {}

  void multiply(const capstan_backend_node& node, Memory& memory);

 private:
  cudaStream_t stream_;
  SparseHandle handle_;
};

}  // namespace capstan::cuda
