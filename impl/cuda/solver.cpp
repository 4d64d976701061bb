#include "cuda/solver.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "cuda/blas.h"
#include "cuda/numbers.h"
#include "linalg/routines.h"

namespace capstan::cuda {
namespace {

using linalg::Matrix;
using linalg::Real;

void check_solver(cusolverStatus_t code, const char* action) {
  if (code == CUSOLVER_STATUS_SUCCESS) return;
  cudaGetLastError();
  fail(code == CUSOLVER_STATUS_ALLOC_FAILED ? Status::kOutOfMemory : Status::kDevice,
       "cuSOLVER could not {} (error {})", action, static_cast<int>(code));
}

cusolverEigMode_t mode_for(bool wants_vectors) {
  return wants_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

template <class T>
struct Adaptor {
  static constexpr cudaDataType kType = kDataType<T>;
  static constexpr cudaDataType kRealType = kDataType<Real<T>>;

  cusolverDnHandle_t handle;
  cusolverDnParams_t params;
  cublasHandle_t blas;
  cudaStream_t stream;
  Memory& memory;

  // Xgetrf's pivots would be int64.
  void lu(Matrix<T> a, int32_t* pivots, int32_t* info) const {
    constexpr auto kAsk = for_dtype<T>(cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize,
                                       cusolverDnCgetrf_bufferSize, cusolverDnZgetrf_bufferSize);
    constexpr auto kCall =
        for_dtype<T>(cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf);
    int count = 0;
    check_solver(kAsk(handle, a.rows, a.cols, native(a.data), a.stride, &count), "size getrf");
    const Workspace work(memory, count * sizeof(T));
    check_solver(
        kCall(handle, a.rows, a.cols, native(a.data), a.stride, work.as<Native<T>>(), pivots, info),
        "run getrf");
  }

  void cholesky(Matrix<T> a, int32_t* info) const {
    ask_then_call("run potrf", cusolverDnXpotrf_bufferSize, cusolverDnXpotrf, info,
                  CUBLAS_FILL_MODE_LOWER, a.rows, kType, a.data, a.stride);
  }

  void triangular_solve(linalg::Triangle<T> triangle, Matrix<T> b) const {
    constexpr auto kCall = for_dtype<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm);
    const Matrix<T>& a = triangle.matrix;
    const Native<T> one{1};
    check_blas(kCall(blas, CUBLAS_SIDE_LEFT,
                     triangle.is_lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,
                     triangle.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                     triangle.has_unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, b.rows,
                     b.cols, &one, native(a.data), a.stride, native(b.data), b.stride),
               "run trsm");
  }

  void qr(Matrix<T> a, T* tau, int32_t* info) const {
    ask_then_call("run geqrf", cusolverDnXgeqrf_bufferSize, cusolverDnXgeqrf, info, a.rows, a.cols,
                  kType, a.data, a.stride, kType, tau);
  }

  void form_q(Matrix<T> q, T* tau, int32_t reflectors, int32_t* info) const {
    constexpr auto kAsk = for_dtype<T>(cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize,
                                       cusolverDnCungqr_bufferSize, cusolverDnZungqr_bufferSize);
    constexpr auto kCall =
        for_dtype<T>(cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr);
    int count = 0;
    check_solver(
        kAsk(handle, q.rows, q.cols, reflectors, native(q.data), q.stride, native(tau), &count),
        "size orgqr");
    const Workspace work(memory, count * sizeof(T));
    check_solver(kCall(handle, q.rows, q.cols, reflectors, native(q.data), q.stride, native(tau),
                       work.as<Native<T>>(), count, cleared(info)),
                 "run orgqr");
  }

  // Unlike LAPACK, it checks the strides of the vectors even if they are not wanted.
  void svd(Matrix<T> a, Real<T>* s, Matrix<T> u, Matrix<T> vh, int32_t* info) const {
    const signed char job = u.empty() ? 'N' : (u.cols == a.cols ? 'S' : 'A');
    ask_then_call("run gesvd", cusolverDnXgesvd_bufferSize, cusolverDnXgesvd, info, job, job,
                  a.rows, a.cols, kType, a.data, a.stride, kRealType, s, kType, u.data, u.stride,
                  kType, vh.data, std::max(vh.stride, a.cols));
  }

  void hermitian_eigen(Matrix<T> a, Real<T>* w, bool with_vectors, int32_t* info) const {
    ask_then_call("run syevd", cusolverDnXsyevd_bufferSize, cusolverDnXsyevd, info,
                  mode_for(with_vectors), CUBLAS_FILL_MODE_LOWER, a.rows, kType, a.data, a.stride,
                  kRealType, w);
  }

  // Given a real type for them, it lays the eigenvalues out as LAPACK does.
  void eigen([[maybe_unused]] Matrix<T> a, [[maybe_unused]] T* w, [[maybe_unused]] Matrix<T> v,
             [[maybe_unused]] int32_t* info) const {
#if CAPSTAN_HAS_XGEEV
    ask_then_call("run geev", cusolverDnXgeev_bufferSize, cusolverDnXgeev, info, mode_for(false),
                  mode_for(!v.empty()), a.rows, kType, a.data, a.stride, kType, w, kType, nullptr,
                  a.rows, kType, v.data, v.stride);
#else
    fail(Status::kInternal, "this cuSOLVER has no geev");
#endif
  }

  // In case a routine writes it only when it fails.
  int32_t* cleared(int32_t* info) const {
    check(cudaMemsetAsync(info, 0, sizeof *info, stream), "fill memory");
    return info;
  }

  // For the functions that take their dtypes as arguments.
  template <class Ask, class Call, class... Arguments>
  void ask_then_call(const char* action, Ask ask, Call call, int32_t* info,
                     Arguments... arguments) const {
    size_t card_bytes = 0;
    size_t host_bytes = 0;
    check_solver(ask(handle, params, arguments..., kType, &card_bytes, &host_bytes), action);
    const Workspace on_card(memory, card_bytes);
    const auto on_host = std::make_unique_for_overwrite<std::byte[]>(host_bytes);
    const cusolverStatus_t code = call(handle, params, arguments..., kType, on_card.as<void>(),
                                       card_bytes, on_host.get(), host_bytes, cleared(info));
    // Queued work may still be using the host's workspace.
    if (host_bytes > 0) check(cudaStreamSynchronize(stream), "finish its work");
    check_solver(code, action);
  }
};

}  // namespace

SolverHandle make_solver_handle(cudaStream_t stream) {
  cusolverDnHandle_t created = nullptr;
  check_solver(cusolverDnCreate(&created), "start");
  SolverHandle handle(created);
  check_solver(cusolverDnSetStream(created, stream), "take a stream");
  return handle;
}

bool is_served_routine(const capstan_backend_node& node) {
  const std::string_view name = node.primitive;
  if (name == "Eigen") return CAPSTAN_HAS_XGEEV;
  return name == "TriangularSolve" || name == "Lu" || name == "Cholesky" || name == "Qr" ||
         name == "FormQ" || name == "Svd" || name == "HermitianEigen";
}

Solver::Solver(cudaStream_t stream) : stream_(stream), handle_(make_solver_handle(stream)) {
  cusolverDnParams_t created = nullptr;
  check_solver(cusolverDnCreateParams(&created), "start");
  params_.reset(created);
}

void Solver::run(const capstan_backend_node& node, cublasHandle_t blas, Memory& memory) {
  cusolverDnHandle_t handle = handle_.get();
  cusolverDnParams_t params = params_.get();
  linalg::run_routine<Adaptor>(node, handle, params, blas, stream_, memory);
}

}  // namespace capstan::cuda
