// The one interface to Eigen, LAPACK and cuSOLVER: a routine's node, taken apart for an adaptor.
//
// An Adaptor<T> has a method for each routine, which works as LAPACK's of the name given here:
//
//   lu(a, pivots, info)                       getrf; `info` is not looked at
//   cholesky(a, info)                         potrf, on the lower triangle
//   qr(a, tau, info)                          geqrf
//   form_q(q, tau, reflectors, info)          orgqr or ungqr
//   svd(a, s, u, vh, info)                    gesdd, never wide; u and vh are empty if not wanted
//   hermitian_eigen(a, w, with_vectors, info) syevd or heevd, on the lower triangle
//   eigen(a, w, v, info)                      geev; if T is real, w has its two parts in turn
//   triangular_solve(triangle, b)             trsm, from the left
//
// Every pointer is to the provider's own kind of memory. No matrix is empty unless it is unwanted,
// and none that is to be factorised holds NaN or infinity.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "capstan_backend.h"

namespace capstan::linalg {

template <class T>
using Real = decltype(std::abs(std::declval<T>()));

template <class T>
inline constexpr bool kIsComplex = sizeof(T) != sizeof(Real<T>);

// Column-major.
template <class T>
struct Matrix {
  T* data;
  int32_t rows;
  int32_t cols;
  int32_t stride;

  bool empty() const { return rows == 0 || cols == 0; }
};

// `is_lower` speaks of the matrix as it is stored.
template <class T>
struct Triangle {
  Matrix<T> matrix;
  bool is_lower;
  bool is_transposed;
  bool has_unit_diagonal;
};

// One index of a node's batch.
class Operands {
 public:
  Operands(const capstan_backend_node& node, int64_t index) : node_(node), index_(index) {}

  template <class T>
  T* start(int operand) const {
    const capstan_backend_operand& x = node_.operands[operand];
    if (x.rows == 0 || x.cols == 0) return nullptr;
    return static_cast<T*>(x.memory) + x.offset + index_ * x.batch_stride;
  }

  template <class T>
  Matrix<T> matrix(int operand) const {
    const capstan_backend_operand& x = node_.operands[operand];
    return {start<T>(operand), x.rows, x.cols, std::max({x.col_stride, x.rows, 1})};
  }

  // The transpose of a row-major operand.
  template <class T>
  Matrix<T> turned(int operand) const {
    const capstan_backend_operand& x = node_.operands[operand];
    return {start<T>(operand), x.cols, x.rows, std::max(x.row_stride, x.cols)};
  }

  bool flag(int operand) const {
    return *static_cast<const int32_t*>(node_.operands[operand].constant) != 0;
  }

  template <class T>
  Triangle<T> triangle(int operand, bool is_lower, bool has_unit_diagonal) const {
    const bool by_rows = node_.operands[operand].col_stride == 1;
    return {by_rows ? turned<T>(operand) : matrix<T>(operand), is_lower != by_rows, by_rows,
            has_unit_diagonal};
  }

 private:
  const capstan_backend_node& node_;
  int64_t index_;
};

template <class T, class Adaptor>
void run_batch(const Adaptor& adaptor, const capstan_backend_node& node) {
  const std::string_view name = node.primitive;
  for (int64_t index = 0; index < node.batch; ++index) {
    const Operands x(node, index);
    const auto matrix = [&](int operand) { return x.matrix<T>(operand); };
    const auto info = [&] { return x.start<int32_t>(node.operand_count - 1); };
    if (name == "TriangularSolve") {
      adaptor.triangular_solve(x.triangle<T>(1, x.flag(2), x.flag(3)), x.turned<T>(4));
    } else if (name == "Lu") {
      adaptor.lu(matrix(0), x.start<int32_t>(1), info());
    } else if (name == "Cholesky") {
      adaptor.cholesky(matrix(0), info());
    } else if (name == "Qr") {
      adaptor.qr(matrix(0), x.start<T>(1), info());
    } else if (name == "FormQ") {
      adaptor.form_q(matrix(1), x.start<T>(0), node.operands[0].cols, info());
    } else if (name == "Svd") {
      adaptor.svd(matrix(0), x.start<Real<T>>(1), matrix(2), matrix(3), info());
    } else if (name == "HermitianEigen") {
      adaptor.hermitian_eigen(matrix(1), x.start<Real<T>>(2), x.flag(0), info());
    } else if (name == "Eigen") {
      adaptor.eigen(matrix(0), x.start<T>(1), matrix(2), info());
    } else {
      throw std::logic_error("not a routine");
    }
  }
}

// Calls `run` with a zero of that dtype.
template <class Run>
void with_dtype(int32_t dtype, Run run) {
  if (dtype == CAPSTAN_FLOAT32) return run(float{});
  if (dtype == CAPSTAN_FLOAT64) return run(double{});
  if (dtype == CAPSTAN_COMPLEX64) return run(std::complex<float>{});
  run(std::complex<double>{});
}

// Runs the node on an Adaptor of its dtype, which is made from `arguments`.
template <template <class> class Adaptor, class... Arguments>
void run_routine(const capstan_backend_node& node, Arguments&... arguments) {
  with_dtype(node.dtype,
             [&]<class T>(T /*zero*/) { run_batch<T>(Adaptor<T>{arguments...}, node); });
}

}  // namespace capstan::linalg
