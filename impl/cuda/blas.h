// Large products through cuBLAS.
#pragma once

#include <cublas_v2.h>

#include <cstddef>
#include <optional>

#include "capstan_backend.h"
#include "cuda/api.h"
#include "plugin/product.h"

namespace capstan::cuda {

using BlasHandle = Owned<cublasHandle_t, cublasDestroy>;

void check_blas(cublasStatus_t code, const char* action);

BlasHandle make_blas_handle(cudaStream_t stream);

// Nothing for a node that is better left to the generator.
std::optional<plugin::Product> as_large_product(const capstan_backend_node& node);

// It cannot be made while a stream is being captured.
class Blas {
 public:
  Blas(cudaStream_t stream, int architecture);

  // Calls share one workspace, so they must all end up running on one stream.
  cublasHandle_t handle_on(cudaStream_t stream);
  void multiply(cudaStream_t stream, const plugin::Product& product);

 private:
  size_t workspace_bytes_;
  Owned<void*, cudaFree> workspace_;
  BlasHandle handle_;
  cudaStream_t stream_ = nullptr;
};

}  // namespace capstan::cuda
