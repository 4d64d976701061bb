// Eigen does not balance a matrix before it finds eigenvalues, as LAPACK does. Without that, those
// of a matrix in mixed units can have no correct digit, and a triangle's are not its diagonal.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "cpu/eigen/adaptor.h"
#include "cpu/pivot_size.h"

namespace capstan::cpu::eigen {

template <class T>
T& element(Matrix<T> x, ptrdiff_t i, ptrdiff_t j) {
  return x.data[i + j * x.stride];
}

// An order of the rows and columns that leaves as many as it can in an upper triangle, at each end.
template <class T>
std::vector<int32_t> triangular_order(Matrix<T> a) {
  const int32_t n = a.rows;
  // Of non-zeros off the diagonal, among the rows and columns that have no place yet.
  std::vector<int32_t> in_row(n);
  std::vector<int32_t> in_column(n);
  const auto link = [&](int32_t i, int32_t j) {
    return i != j && element(a, i, j) != T(0) ? 1 : 0;
  };
  std::vector<int32_t> left;
  for (int32_t j = 0; j < n; ++j) {
    left.push_back(j);
    for (int32_t i = 0; i < n; ++i) {
      in_row[i] += link(i, j);
      in_column[j] += link(i, j);
    }
  }
  std::vector<int32_t> order(n);
  auto front = order.begin();
  auto back = order.end();
  const auto is_free = [&](int32_t i) { return in_row[i] == 0 || in_column[i] == 0; };
  for (auto next = left.end(); (next = std::ranges::find_if(left, is_free)) != left.end();) {
    const int32_t placed = *next;
    left.erase(next);
    (in_column[placed] == 0 ? *front++ : *--back) = placed;
    for (const int32_t i : left) {
      in_row[i] -= link(i, placed);
      in_column[i] -= link(placed, i);
    }
  }
  std::ranges::copy(left, front);
  return order;
}

// Multiplies each column by a power of 2 and divides its row by the same, until the two are of
// about one size. Returns the exponents.
template <class T>
std::vector<int> even_out(Matrix<T> a) {
  using Limits = std::numeric_limits<Real<T>>;
  constexpr int kMostExponent = Limits::max_exponent / 2 - 4;  // which eigenvectors have room for
  constexpr int kMostSweeps = 100;
  constexpr double kWorthwhile = 0.95;
  std::vector<int> exponents(a.rows);
  bool changed = true;
  for (int sweep = 0; changed && sweep < kMostSweeps; ++sweep) {
    changed = false;
    for (int32_t k = 0; k < a.rows; ++k) {
      // The diagonal counts, so that a matrix that is nearly a triangle is not scaled without end.
      double column = 0;
      double row = 0;
      for (int32_t i = 0; i < a.rows; ++i) {
        column += size_of(element(a, i, k));
        row += size_of(element(a, k, i));
      }
      if (column == 0 || row == 0 || column + row > Limits::max()) continue;
      const auto wanted = static_cast<int>(std::lround((std::log2(row) - std::log2(column)) / 2));
      const int step =
          std::clamp(exponents[k] + wanted, -kMostExponent, kMostExponent) - exponents[k];
      const Real<T> factor = std::ldexp(Real<T>(1), step);
      if (column * factor + row / factor >= kWorthwhile * (column + row)) continue;
      for (int32_t i = 0; i < a.rows; ++i) {
        if (i == k) continue;
        element(a, i, k) *= factor;
        element(a, k, i) /= factor;
      }
      exponents[k] += step;
      changed = true;
    }
  }
  return exponents;
}

template <class T>
struct BalancingAdaptor : Adaptor<T> {
  static void eigen(Matrix<T> a, T* w, Matrix<T> v, int32_t* info) {
    const int32_t n = a.rows;
    const std::vector<int32_t> order = triangular_order(a);
    std::vector<T> memory(static_cast<size_t>(n) * n);
    const Matrix<T> balanced{memory.data(), n, n, n};
    for (int32_t j = 0; j < n; ++j) {
      for (int32_t i = 0; i < n; ++i) element(balanced, i, j) = element(a, order[i], order[j]);
    }
    const std::vector<int> exponents = even_out(balanced);
    // A routine may overwrite its matrix, so the vectors wait there to be put back in order.
    Adaptor<T>::eigen(balanced, w, v.empty() ? v : a, info);
    if (v.empty() || *info != 0) return;
    for (int32_t i = 0; i < n; ++i) {
      const Real<T> factor = std::ldexp(Real<T>(1), exponents[i]);
      for (int32_t j = 0; j < n; ++j) element(v, order[i], j) = element(a, i, j) * factor;
    }
  }
};

}  // namespace capstan::cpu::eigen
