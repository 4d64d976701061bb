#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

#include "linalg/routines.h"

#define HAVE_LAPACK_CONFIG_H
#define LAPACK_COMPLEX_CPP
#include <lapack.h>

namespace capstan::lapack {

using linalg::kIsComplex;
using linalg::Matrix;
using linalg::Real;

// lapack.h's names are macros, which add the lengths of strings.
#define CAPSTAN_REAL_CALL(name, ...)        \
  if constexpr (std::is_same_v<T, float>) { \
    LAPACK_s##name(__VA_ARGS__);            \
  } else if constexpr (!kIsComplex<T>) {    \
    LAPACK_d##name(__VA_ARGS__);            \
  }
#define CAPSTAN_COMPLEX_CALL(name, ...)                   \
  if constexpr (std::is_same_v<T, std::complex<float>>) { \
    LAPACK_c##name(__VA_ARGS__);                          \
  } else if constexpr (kIsComplex<T>) {                   \
    LAPACK_z##name(__VA_ARGS__);                          \
  }
#define CAPSTAN_CALL(name, ...)        \
  CAPSTAN_REAL_CALL(name, __VA_ARGS__) \
  CAPSTAN_COMPLEX_CALL(name, __VA_ARGS__)

// Memory that LAPACK first says the size of, when `size` is -1.
template <class T>
class Work {
 public:
  Work() = default;
  explicit Work(double count) { allocate(count); }

  T* data() { return memory_ ? memory_.get() : &answer_; }
  // The answer may have been rounded down to a float32.
  void allocate_as_told() { allocate(std::real(answer_) * (1 + 1e-6)); }

  lapack_int size = -1;

 private:
  void allocate(double count) {
    if (count < 0 || count >= INT32_MAX) throw std::bad_alloc();
    size = static_cast<lapack_int>(count) + 1;
    memory_ = std::make_unique_for_overwrite<T[]>(size);
  }

  T answer_{};
  std::unique_ptr<T[]> memory_;
};

template <class Call, class... Elements>
void ask_then_call(Call call, Work<Elements>&... works) {
  call();
  (works.allocate_as_told(), ...);
  call();
}

// LAPACK works these sizes out in 32 bits, without a check.
inline void expect_countable(double work_elements) {
  if (work_elements >= INT32_MAX) throw std::bad_alloc();
}

template <class T>
struct Adaptor {
  static void lu(Matrix<T> a, int32_t* pivots, int32_t* info) {
    CAPSTAN_CALL(getrf, &a.rows, &a.cols, a.data, &a.stride, pivots, info)
  }

  static void cholesky(Matrix<T> a, int32_t* info) {
    CAPSTAN_CALL(potrf, "L", &a.rows, a.data, &a.stride, info)
  }

  static void triangular_solve(linalg::Triangle<T> triangle, Matrix<T> b) {
    const Matrix<T>& a = triangle.matrix;
    lapack_int info = 0;
    CAPSTAN_CALL(trtrs, triangle.is_lower ? "L" : "U", triangle.is_transposed ? "T" : "N",
                 triangle.has_unit_diagonal ? "U" : "N", &b.rows, &b.cols, a.data, &a.stride,
                 b.data, &b.stride, &info)
    if (info != 0) throw std::logic_error("trtrs refused a checked triangle");
  }

  static void qr(Matrix<T> a, T* tau, int32_t* info) {
    Work<T> work;
    ask_then_call(
        [&] {
          CAPSTAN_CALL(geqrf, &a.rows, &a.cols, a.data, &a.stride, tau, work.data(), &work.size,
                       info)
        },
        work);
  }

  static void form_q(Matrix<T> q, T* tau, int32_t reflectors, int32_t* info) {
    Work<T> work;
    ask_then_call(
        [&] {
          CAPSTAN_REAL_CALL(orgqr, &q.rows, &q.cols, &reflectors, q.data, &q.stride, tau,
                            work.data(), &work.size, info)
          CAPSTAN_COMPLEX_CALL(ungqr, &q.rows, &q.cols, &reflectors, q.data, &q.stride, tau,
                               work.data(), &work.size, info)
        },
        work);
  }

  static void svd(Matrix<T> a, Real<T>* s, Matrix<T> u, Matrix<T> vh, int32_t* info) {
    const double m = a.rows;
    const double n = a.cols;
    const char* const job = u.empty() ? "N" : (u.cols == a.cols ? "S" : "A");
    if (!u.empty()) expect_countable(4 * n * n + 7 * n + m);
    Work<T> work;
    Work<lapack_int> integers(8 * n);
    const double real_count = u.empty() ? 7 * n : n * std::max(5 * n + 7, 2 * m + 2 * n + 1);
    Work<Real<T>> reals(kIsComplex<T> ? real_count : 0);
    ask_then_call(
        [&] {
          CAPSTAN_REAL_CALL(gesdd, job, &a.rows, &a.cols, a.data, &a.stride, s, u.data, &u.stride,
                            vh.data, &vh.stride, work.data(), &work.size, integers.data(), info)
          CAPSTAN_COMPLEX_CALL(gesdd, job, &a.rows, &a.cols, a.data, &a.stride, s, u.data,
                               &u.stride, vh.data, &vh.stride, work.data(), &work.size,
                               reals.data(), integers.data(), info)
        },
        work);
  }

  static void hermitian_eigen(Matrix<T> a, Real<T>* w, bool with_vectors, int32_t* info) {
    const char* const job = with_vectors ? "V" : "N";
    if (with_vectors) expect_countable(2.0 * a.rows * (a.rows + 4.0));
    Work<T> work;
    Work<Real<T>> reals;
    Work<lapack_int> integers;
    ask_then_call(
        [&] {
          CAPSTAN_REAL_CALL(syevd, job, "L", &a.rows, a.data, &a.stride, w, work.data(), &work.size,
                            integers.data(), &integers.size, info)
          CAPSTAN_COMPLEX_CALL(heevd, job, "L", &a.rows, a.data, &a.stride, w, work.data(),
                               &work.size, reals.data(), &reals.size, integers.data(),
                               &integers.size, info)
        },
        work, reals, integers);
  }

  static void eigen(Matrix<T> a, T* w, Matrix<T> v, int32_t* info) {
    const char* const job = v.empty() ? "N" : "V";
    const lapack_int one = 1;
    Work<T> work;
    Work<Real<T>> reals(2.0 * a.rows);
    ask_then_call(
        [&] {
          CAPSTAN_REAL_CALL(geev, "N", job, &a.rows, a.data, &a.stride, w, w + a.rows, nullptr,
                            &one, v.data, &v.stride, work.data(), &work.size, info)
          CAPSTAN_COMPLEX_CALL(geev, "N", job, &a.rows, a.data, &a.stride, w, nullptr, &one, v.data,
                               &v.stride, work.data(), &work.size, reals.data(), info)
        },
        work);
  }
};

#undef CAPSTAN_CALL
#undef CAPSTAN_COMPLEX_CALL
#undef CAPSTAN_REAL_CALL

}  // namespace capstan::lapack
