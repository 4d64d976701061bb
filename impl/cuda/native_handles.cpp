#include "cuda/native_handles.h"

#include "base/error.h"
#include "capstan_backend.h"

namespace capstan::cuda {

void* NativeHandles::get(int32_t kind) {
  switch (kind) {
    case CAPSTAN_NATIVE_CUDA_STREAM:
      return stream_;
    case CAPSTAN_NATIVE_CUBLAS:
      if (!blas_) blas_ = make_blas_handle(stream_);
      return blas_.get();
    case CAPSTAN_NATIVE_CUSOLVER:
      if (!solver_) solver_ = make_solver_handle(stream_);
      return solver_.get();
    case CAPSTAN_NATIVE_CUSPARSE:
      if (!sparse_) sparse_ = make_sparse_handle(stream_);
      return sparse_.get();
    default:
      fail(Status::kUnavailable,
           "the CUDA back end's native handles are its stream, cuBLAS, cuSOLVER and cuSPARSE");
  }
}

}  // namespace capstan::cuda
