#include "cuda/blas.h"

#include <algorithm>

#include "base/error.h"

namespace capstan::cuda {
namespace {

// Below this a product takes about as long as a launch, and a generated one can be fused.
constexpr double kFewestMultiplyAdds = 1 << 21;

// What NVIDIA recommends. Without its own, cuBLAS would allocate one for each graph.
size_t workspace_bytes_for(int architecture) { return architecture >= 90 ? 32 << 20 : 4 << 20; }

// cuBLAS is column-major, so it sees each matrix transposed, and is asked for c' = b' a'.
template <class Real, auto kGemm, auto kBatchedGemm>
cublasStatus_t multiply_as(cublasHandle_t handle, const plugin::Product& product) {
  const auto operation = [](const plugin::BlasMatrix& x) {
    return x.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  const auto data = [](const plugin::BlasMatrix& x) {
    return static_cast<Real*>(x.memory) + x.offset;
  };
  const plugin::BlasMatrix& a = product.a;
  const plugin::BlasMatrix& b = product.b;
  const plugin::BlasMatrix& c = product.c;
  const auto alpha = static_cast<Real>(product.alpha);
  const auto beta = static_cast<Real>(product.beta);
  if (product.batch == 1) {
    return kGemm(handle, operation(b), operation(a), product.n, product.m, product.k, &alpha,
                 data(b), b.leading, data(a), a.leading, &beta, data(c), c.leading);
  }
  return kBatchedGemm(handle, operation(b), operation(a), product.n, product.m, product.k, &alpha,
                      data(b), b.leading, b.batch_stride, data(a), a.leading, a.batch_stride, &beta,
                      data(c), c.leading, c.batch_stride, product.batch);
}

}  // namespace

void check_blas(cublasStatus_t code, const char* action) {
  if (code == CUBLAS_STATUS_SUCCESS) return;
  cudaGetLastError();
  fail(code == CUBLAS_STATUS_ALLOC_FAILED ? Status::kOutOfMemory : Status::kDevice,
       "cuBLAS could not {}: {}", action, cublasGetStatusString(code));
}

// A new handle takes scalars from the host, and uses no TF32.
BlasHandle make_blas_handle(cudaStream_t stream) {
  cublasHandle_t created = nullptr;
  check_blas(cublasCreate(&created), "start");
  BlasHandle handle(created);
  check_blas(cublasSetStream(created, stream), "take a stream");
  return handle;
}

std::optional<plugin::Product> as_large_product(const capstan_backend_node& node) {
  const auto product = plugin::as_product(node);
  if (!product || std::min({product->m, product->n, product->k}) == 1) return std::nullopt;
  return product->multiply_adds() * product->batch >= kFewestMultiplyAdds ? product : std::nullopt;
}

Blas::Blas(cudaStream_t stream, int architecture)
    : workspace_bytes_(workspace_bytes_for(architecture)), handle_(make_blas_handle(stream)) {
  void* workspace = nullptr;
  check(cudaMalloc(&workspace, workspace_bytes_), "allocate cuBLAS's workspace");
  workspace_.reset(workspace);
  handle_on(stream);
}

cublasHandle_t Blas::handle_on(cudaStream_t stream) {
  if (stream == stream_) return handle_.get();
  stream_ = nullptr;
  check_blas(cublasSetStream(handle_.get(), stream), "take a stream");
  // Setting the stream has reset it.
  check_blas(cublasSetWorkspace(handle_.get(), workspace_.get(), workspace_bytes_),
             "take a workspace");
  stream_ = stream;
  return handle_.get();
}

void Blas::multiply(cudaStream_t stream, const plugin::Product& product) {
  cublasHandle_t handle = handle_on(stream);
  check_blas(product.is_float64
                 ? multiply_as<double, cublasDgemm, cublasDgemmStridedBatched>(handle, product)
                 : multiply_as<float, cublasSgemm, cublasSgemmStridedBatched>(handle, product),
             "multiply");
}

}  // namespace capstan::cuda
