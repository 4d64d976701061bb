// What the mock's cuBLAS, cuSOLVER and cuSPARSE share.
#pragma once

#include <library_types.h>

#include <complex>

#include "plugins/mock_cuda/machine.h"

namespace capstan::mock {

struct Handle : Object {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

template <class Status, class Opaque>
Status create(Opaque* handle, Status failure) {
  const Call call;
  if (breaks_capture()) return failure;
  *handle = reinterpret_cast<Opaque>(new Handle);
  return Status{};
}

template <class Status>
Status set_stream(void* handle, cudaStream_t stream) {
  static_cast<Handle*>(handle)->stream = stream;
  static_cast<Handle*>(handle)->has_workspace = false;
  return Status{};
}

template <class Status>
Status destroy(void* handle) {
  const Call call;
  delete static_cast<Handle*>(handle);
  return Status{};
}

// Calls `run` with a zero of that type.
template <class Run>
auto with_type(cudaDataType type, Run run) {
  if (type == CUDA_R_32F) return run(float{});
  if (type == CUDA_R_64F) return run(double{});
  if (type == CUDA_C_32F) return run(std::complex<float>{});
  expect(type == CUDA_C_64F, "a type is one of the four");
  return run(std::complex<double>{});
}

}  // namespace capstan::mock
