// The mock's cuSOLVER and trsm, which check what NVIDIA documents and then call LAPACK.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <cmath>
#include <cstring>

#include "cuda/solver.h"
#include "lapack/adaptor.h"
#include "plugins/mock_cuda/handle.h"
#include "plugins/mock_cuda/machine.h"

using capstan::linalg::Matrix;
using capstan::linalg::Real;
using capstan::mock::Call;
using capstan::mock::expect;
namespace mock = capstan::mock;

namespace {

template <class T>
using Lapack = capstan::lapack::Adaptor<T>;

constexpr size_t kHostBytes = 24;

int work_elements(int64_t cols) { return static_cast<int>(3 * cols + 1); }
size_t card_bytes(int64_t cols) { return work_elements(cols) * sizeof(cuDoubleComplex); }

cusolverStatus_t tell_sizes(int64_t cols, size_t* on_card, size_t* on_host, size_t host_bytes) {
  *on_card = card_bytes(cols);
  *on_host = host_bytes;
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
Matrix<T> matrix(const void* data, int64_t rows, int64_t cols, int64_t stride) {
  return {static_cast<T*>(const_cast<void*>(data)), static_cast<int32_t>(rows),
          static_cast<int32_t>(cols), static_cast<int32_t>(stride)};
}

template <class T>
T* on_card(T* data, int64_t count) {
  expect(count == 0 || mock::is_allocated(data, count * sizeof(T)),
         "a routine stays inside the card's memory");
  return data;
}

template <class T>
Matrix<T> on_card(Matrix<T> a) {
  on_card(a.data, a.empty() ? 0 : int64_t{a.cols - 1} * a.stride + a.rows);
  return a;
}

template <class T>
Matrix<T> finite(Matrix<T> a) {
  on_card(a);
  for (int64_t col = 0; col < a.cols; ++col) {
    for (int64_t row = 0; row < a.rows; ++row) {
      const T x = a.data[col * a.stride + row];
      expect(std::isfinite(std::real(x)) && std::isfinite(std::imag(x)),
             "what is factorised is finite");
    }
  }
  return a;
}

template <class T>
bool is_real_part(cudaDataType type) {
  return type == (sizeof(Real<T>) == sizeof(float) ? CUDA_R_32F : CUDA_R_64F);
}

struct Workspaces {
  void* card;
  size_t card_bytes;
  void* host = nullptr;
  size_t host_bytes = 0;
};

template <class Work>
cusolverStatus_t queue(cusolverDnHandle_t handle, bool is_valid, Workspaces spaces, int* info,
                       Work work) {
  const Call call;
  if (mock::breaks_capture()) return CUSOLVER_STATUS_EXECUTION_FAILED;
  if (!is_valid) return CUSOLVER_STATUS_INVALID_VALUE;
  mock::stream_of(reinterpret_cast<mock::Handle*>(handle)->stream).enqueue([=] {
    std::memset(on_card(static_cast<char*>(spaces.card), static_cast<int64_t>(spaces.card_bytes)),
                0xFF, spaces.card_bytes);
    if (spaces.host_bytes > 0) std::memset(spaces.host, 0xFF, spaces.host_bytes);
    on_card(info, 1);
    work();
  });
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
cusolverStatus_t getrf(cusolverDnHandle_t handle, Matrix<T> a, void* work, int* pivots, int* info) {
  return queue(handle, a.stride >= a.rows, {work, work_elements(a.cols) * sizeof(T)}, info,
               [=] { Lapack<T>::lu(finite(a), on_card(pivots, std::min(a.rows, a.cols)), info); });
}

template <class T>
cusolverStatus_t orgqr(cusolverDnHandle_t handle, Matrix<T> q, Matrix<T> tau, void* work, int count,
                       int* info) {
  const bool is_valid = q.rows >= q.cols && q.cols >= tau.rows && q.stride >= q.rows &&
                        count >= work_elements(q.cols);
  return queue(handle, is_valid, {work, count * sizeof(T)}, info,
               [=] { Lapack<T>::form_q(on_card(q), on_card(tau).data, tau.rows, info); });
}

template <class T>
cublasStatus_t trsm(cublasHandle_t opaque, cublasSideMode_t side, cublasFillMode_t fill,
                    cublasOperation_t operation, cublasDiagType_t diagonal, const void* alpha,
                    Matrix<T> a, Matrix<T> b) {
  const Call call;
  const auto& handle = *reinterpret_cast<mock::Handle*>(opaque);
  expect(handle.has_workspace, "a workspace is set after the stream");
  expect(
      side == CUBLAS_SIDE_LEFT && operation != CUBLAS_OP_C && *static_cast<const T*>(alpha) == T(1),
      "trsm is asked for no more than the mock has");
  if (a.stride < a.rows || b.stride < b.rows) return CUBLAS_STATUS_INVALID_VALUE;
  mock::stream_of(handle.stream).enqueue([=] {
    const bool is_unit = diagonal == CUBLAS_DIAG_UNIT;
    on_card(a);
    for (int64_t k = 0; k < a.rows; ++k)
      expect(is_unit || a.data[k * a.stride + k] != T(0), "a triangle is not singular");
    Lapack<T>::triangular_solve(
        {a, fill == CUBLAS_FILL_MODE_LOWER, operation == CUBLAS_OP_T, is_unit}, on_card(b));
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  return mock::create(handle, CUSOLVER_STATUS_NOT_INITIALIZED);
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  return mock::set_stream<cusolverStatus_t>(handle, stream);
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  return mock::destroy<cusolverStatus_t>(handle);
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* params) {
  return mock::create(params, CUSOLVER_STATUS_ALLOC_FAILED);
}

cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t params) {
  return mock::destroy<cusolverStatus_t>(params);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CAPSTAN_DEFINE_TYPED(T, Native, letter, form_q)                                            \
  cusolverStatus_t cusolverDn##letter##getrf_bufferSize(cusolverDnHandle_t, int, int n, Native*,   \
                                                        int, int* count) {                         \
    *count = work_elements(n);                                                                     \
    return CUSOLVER_STATUS_SUCCESS;                                                                \
  }                                                                                                \
  cusolverStatus_t cusolverDn##letter##getrf(cusolverDnHandle_t handle, int m, int n, Native* a,   \
                                             int lda, Native* work, int* pivots, int* info) {      \
    return getrf(handle, matrix<T>(a, m, n, lda), work, pivots, info);                             \
  }                                                                                                \
  cusolverStatus_t cusolverDn##letter##form_q##_bufferSize(                                        \
      cusolverDnHandle_t, int, int n, int, const Native*, int, const Native*, int* count) {        \
    *count = work_elements(n);                                                                     \
    return CUSOLVER_STATUS_SUCCESS;                                                                \
  }                                                                                                \
  cusolverStatus_t cusolverDn##letter##form_q(cusolverDnHandle_t handle, int m, int n, int k,      \
                                              Native* a, int lda, const Native* tau, Native* work, \
                                              int count, int* info) {                              \
    return orgqr(handle, matrix<T>(a, m, n, lda), matrix<T>(tau, k, 1, k), work, count, info);     \
  }                                                                                                \
  cublasStatus_t cublas##letter##trsm_v2(                                                          \
      cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,                         \
      cublasOperation_t operation, cublasDiagType_t diagonal, int m, int n, const Native* alpha,   \
      const Native* a, int lda, Native* b, int ldb) {                                              \
    return trsm(handle, side, fill, operation, diagonal, alpha, matrix<T>(a, m, m, lda),           \
                matrix<T>(b, m, n, ldb));                                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

CAPSTAN_DEFINE_TYPED(float, float, S, orgqr)
CAPSTAN_DEFINE_TYPED(double, double, D, orgqr)
CAPSTAN_DEFINE_TYPED(std::complex<float>, cuComplex, C, ungqr)
CAPSTAN_DEFINE_TYPED(std::complex<double>, cuDoubleComplex, Z, ungqr)

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t,
                                             cublasFillMode_t, int64_t n, cudaDataType, const void*,
                                             int64_t, cudaDataType, size_t* card, size_t* host) {
  return tell_sizes(n, card, host, 0);
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t,
                                  cublasFillMode_t fill, int64_t n, cudaDataType type, void* a,
                                  int64_t lda, cudaDataType compute, void* card, size_t bytes,
                                  void*, size_t, int* info) {
  expect(fill == CUBLAS_FILL_MODE_LOWER, "potrf takes the lower triangle");
  const bool is_valid = lda >= n && compute == type && bytes >= card_bytes(n);
  return mock::with_type(type, [&]<class T>(T) {
    return queue(handle, is_valid, {card, bytes}, info,
                 [=] { Lapack<T>::cholesky(finite(matrix<T>(a, n, n, lda)), info); });
  });
}

cusolverStatus_t cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t,
                                             int64_t n, cudaDataType, const void*, int64_t,
                                             cudaDataType, const void*, cudaDataType, size_t* card,
                                             size_t* host) {
  return tell_sizes(n, card, host, 0);
}

cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t m,
                                  int64_t n, cudaDataType type, void* a, int64_t lda,
                                  cudaDataType tau_type, void* tau, cudaDataType compute,
                                  void* card, size_t bytes, void*, size_t, int* info) {
  const bool is_valid = lda >= m && tau_type == type && compute == type && bytes >= card_bytes(n);
  return mock::with_type(type, [&]<class T>(T) {
    return queue(handle, is_valid, {card, bytes}, info, [=] {
      Lapack<T>::qr(finite(matrix<T>(a, m, n, lda)), on_card(static_cast<T*>(tau), std::min(m, n)),
                    info);
    });
  });
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, signed char,
                                             signed char, int64_t, int64_t n, cudaDataType,
                                             const void*, int64_t, cudaDataType, const void*,
                                             cudaDataType, const void*, int64_t, cudaDataType,
                                             const void*, int64_t, cudaDataType, size_t* card,
                                             size_t* host) {
  return tell_sizes(n, card, host, kHostBytes);
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t, signed char u_job,
                                  signed char vh_job, int64_t m, int64_t n, cudaDataType type,
                                  void* a, int64_t lda, cudaDataType s_type, void* s,
                                  cudaDataType u_type, void* u, int64_t ldu, cudaDataType vh_type,
                                  void* vh, int64_t ldvh, cudaDataType compute, void* card,
                                  size_t bytes, void* host, size_t host_bytes, int* info) {
  expect(u_job == vh_job && std::strchr("ASN", u_job) != nullptr,
         "gesvd gives both sides or neither");
  const int64_t u_cols = u_job == 'N' ? 0 : (u_job == 'S' ? n : m);
  const bool is_valid = m >= n && lda >= m && ldu >= m && ldvh >= n && u_type == type &&
                        vh_type == type && compute == type && bytes >= card_bytes(n) &&
                        host_bytes >= kHostBytes;
  return mock::with_type(type, [&]<class T>(T) {
    return queue(
        handle, is_valid && is_real_part<T>(s_type), {card, bytes, host, host_bytes}, info, [=] {
          Lapack<T>::svd(finite(matrix<T>(a, m, n, lda)), on_card(static_cast<Real<T>*>(s), n),
                         on_card(matrix<T>(u, m, u_cols, ldu)),
                         on_card(matrix<T>(vh, std::min(n, u_cols), n, ldvh)), info);
        });
  });
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t,
                                             cusolverEigMode_t, cublasFillMode_t, int64_t n,
                                             cudaDataType, const void*, int64_t, cudaDataType,
                                             const void*, cudaDataType, size_t* card,
                                             size_t* host) {
  return tell_sizes(n, card, host, 0);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t,
                                  cusolverEigMode_t job, cublasFillMode_t fill, int64_t n,
                                  cudaDataType type, void* a, int64_t lda, cudaDataType w_type,
                                  void* w, cudaDataType compute, void* card, size_t bytes, void*,
                                  size_t, int* info) {
  expect(fill == CUBLAS_FILL_MODE_LOWER, "syevd takes the lower triangle");
  const bool is_valid = lda >= n && compute == type && bytes >= card_bytes(n);
  return mock::with_type(type, [&]<class T>(T) {
    return queue(handle, is_valid && is_real_part<T>(w_type), {card, bytes}, info, [=] {
      Lapack<T>::hermitian_eigen(finite(matrix<T>(a, n, n, lda)),
                                 on_card(static_cast<Real<T>*>(w), n),
                                 job == CUSOLVER_EIG_MODE_VECTOR, info);
    });
  });
}

#if CAPSTAN_HAS_XGEEV
cusolverStatus_t cusolverDnXgeev_bufferSize(cusolverDnHandle_t, cusolverDnParams_t,
                                            cusolverEigMode_t, cusolverEigMode_t, int64_t n,
                                            cudaDataType, const void*, int64_t, cudaDataType,
                                            const void*, cudaDataType, const void*, int64_t,
                                            cudaDataType, const void*, int64_t, cudaDataType,
                                            size_t* card, size_t* host) {
  return tell_sizes(n, card, host, kHostBytes);
}

cusolverStatus_t cusolverDnXgeev(cusolverDnHandle_t handle, cusolverDnParams_t,
                                 cusolverEigMode_t left_job, cusolverEigMode_t job, int64_t n,
                                 cudaDataType type, void* a, int64_t lda, cudaDataType w_type,
                                 void* w, cudaDataType left_type, void*, int64_t ldvl,
                                 cudaDataType v_type, void* v, int64_t ldv, cudaDataType compute,
                                 void* card, size_t bytes, void* host, size_t host_bytes,
                                 int* info) {
  expect(w_type == type, "a real matrix's eigenvalues are asked for as two parts");
  const int64_t v_cols = job == CUSOLVER_EIG_MODE_VECTOR ? n : 0;
  const bool is_valid = left_job == CUSOLVER_EIG_MODE_NOVECTOR && lda >= n && ldvl >= 1 &&
                        ldv >= std::max<int64_t>(v_cols, 1) && left_type == type &&
                        v_type == type && compute == type && bytes >= card_bytes(n) &&
                        host_bytes >= kHostBytes;
  return mock::with_type(type, [&]<class T>(T) {
    return queue(handle, is_valid, {card, bytes, host, host_bytes}, info, [=] {
      const int64_t count = capstan::linalg::kIsComplex<T> ? n : 2 * n;
      Lapack<T>::eigen(finite(matrix<T>(a, n, n, lda)), on_card(static_cast<T*>(w), count),
                       on_card(matrix<T>(v, n, v_cols, ldv)), info);
    });
  });
}
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
