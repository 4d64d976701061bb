// The mock's cuBLAS, except for trsm. cuRAND is the real one, with its host generator.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#include <cublas_v2.h>
#include <curand.h>

#include "plugins/mock_cuda/handle.h"
#include "plugins/mock_cuda/machine.h"

using capstan::mock::Call;
using capstan::mock::expect;
using capstan::mock::Handle;
namespace mock = capstan::mock;

namespace {

// A batch of column-major matrices, which are `rows` by `cols` once the operation is applied.
template <class Real>
struct Matrices {
  Real* data;
  cublasOperation_t operation;
  int rows;
  int cols;
  int64_t leading;
  int64_t stride;

  Real& at(int batch, int row, int col) const {
    return data[batch * stride +
                (operation == CUBLAS_OP_N ? row + col * leading : col + row * leading)];
  }
  bool is_valid() const { return leading >= (operation == CUBLAS_OP_N ? rows : cols); }
  bool is_allocated(int count) const {
    return mock::is_allocated(data, (&at(count - 1, rows - 1, cols - 1) + 1 - data) * sizeof(Real));
  }
};

template <class Real>
cublasStatus_t gemm(cublasHandle_t opaque, Real alpha, Matrices<const Real> a,
                    Matrices<const Real> b, Real beta, Matrices<Real> c, int count) {
  const Call call;
  const Handle& handle = *reinterpret_cast<Handle*>(opaque);
  expect(handle.has_workspace, "a workspace is set after the stream");
  if (!a.is_valid() || !b.is_valid() || !c.is_valid()) return CUBLAS_STATUS_INVALID_VALUE;
  mock::stream_of(handle.stream).enqueue([=] {
    expect(a.is_allocated(count) && b.is_allocated(count) && c.is_allocated(count),
           "a product stays inside its matrices");
    for (int batch = 0; batch < count; ++batch) {
      for (int col = 0; col < c.cols; ++col) {
        for (int row = 0; row < c.rows; ++row) {
          double sum = 0;
          for (int i = 0; i < a.cols; ++i) sum += double{a.at(batch, row, i)} * b.at(batch, i, col);
          Real& result = c.at(batch, row, col);
          result = static_cast<Real>(alpha * sum) + (beta != 0 ? beta * result : 0);
        }
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

const char* cublasGetStatusString(cublasStatus_t /*code*/) { return "an error of the mock"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  if (capstan_mock_controls()->refuses_blas) return CUBLAS_STATUS_ALLOC_FAILED;
  return mock::create(handle, CUBLAS_STATUS_NOT_INITIALIZED);
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return mock::set_stream<cublasStatus_t>(handle, stream);
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  const Call call;
  reinterpret_cast<Handle*>(handle)->has_workspace = mock::is_allocated(workspace, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return mock::destroy<cublasStatus_t>(handle);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CAPSTAN_DEFINE_GEMMS(Real, plain, batched)                                                \
  cublasStatus_t batched(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op,   \
                         int m, int n, int k, const Real* alpha, const Real* a, int lda,          \
                         long long a_stride, const Real* b, int ldb, long long b_stride,          \
                         const Real* beta, Real* c, int ldc, long long c_stride, int count) {     \
    return gemm<Real>(handle, *alpha, {a, a_op, m, k, lda, a_stride},                             \
                      {b, b_op, k, n, ldb, b_stride}, *beta,                                      \
                      {c, CUBLAS_OP_N, m, n, ldc, c_stride}, count);                              \
  }                                                                                               \
  cublasStatus_t plain(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op,     \
                       int m, int n, int k, const Real* alpha, const Real* a, int lda,            \
                       const Real* b, int ldb, const Real* beta, Real* c, int ldc) {              \
    return batched(handle, a_op, b_op, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1); \
  }
// NOLINTEND(bugprone-macro-parentheses)

CAPSTAN_DEFINE_GEMMS(float, cublasSgemm, cublasSgemmStridedBatched)
CAPSTAN_DEFINE_GEMMS(double, cublasDgemm, cublasDgemmStridedBatched)

// A host generator fills at once, which is in order because the plug-in has just waited.
curandStatus_t curandCreateGenerator(curandGenerator_t* generator, curandRngType_t kind) {
  const Call call;
  return curandCreateGeneratorHost(generator, kind);
}

curandStatus_t curandSetStream(curandGenerator_t, cudaStream_t) { return CURAND_STATUS_SUCCESS; }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
