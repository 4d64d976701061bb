#include <array>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <utility>

#include "cpu/generic/generic.h"
#include "cpu/lost_pivot.h"
#include "cpu/pivot_size.h"

namespace capstan::cpu {
namespace {

double square(double x) { return x * x; }

template <class T>
class PivotJudge {
 public:
  explicit PivotJudge(const Grid& lu) : lu_(lu) {}

  int32_t info(T* room) const {
    Index weakest = -1;
    double least_share = std::sqrt(kEpsilon);
    for (Index k = 0; k < lu_.rows; ++k) {
      const double pivot = size_of(at(k, k));
      if (!std::isfinite(pivot)) return -1;
      if (pivot > least_share * most_cancelled(k)) continue;
      double cancelled = 0;
      for (Index j = 0; j < k; ++j) cancelled += size_of(at(k, j)) * size_of(at(j, k));
      if (pivot <= kLostPivotRoundings * kEpsilon * cancelled) return static_cast<int32_t>(k + 1);
      if (pivot >= least_share * cancelled) continue;
      least_share = pivot / cancelled;
      weakest = k;
    }
    const double allowance = kLostPivotRoundings + std::sqrt(static_cast<double>(weakest + 1)) / 2;
    return weakest >= 0 && allowance * likely_error(weakest, room) >= 1
               ? static_cast<int32_t>(weakest + 1)
               : 0;
  }

 private:
  static constexpr double kEpsilon = std::numeric_limits<decltype(std::abs(T()))>::epsilon();

  T at(Index i, Index j) const { return lu_.row<T>(i)[j * lu_.col_stride]; }

  // A bound that reads only a column, since no multiplier is much above 1.
  double most_cancelled(Index k) const {
    std::array<double, 4> sums{};
    Index j = 0;
    for (; j + 4 <= k; j += 4) {
      for (Index n = 0; n < 4; ++n) sums[n] += size_of(at(j + n, k));
    }
    for (; j < k; ++j) sums[0] += size_of(at(j, k));
    return 2 * (sums[0] + sums[1] + sums[2] + sums[3]);
  }

  // Errors E in the matrix move pivot k by y E x, where y is row k of L's inverse and x is column k
  // of U's, scaled to end in 1. This adds them up as independent roundings, relative to the pivot.
  double likely_error(Index k, T* room) const {
    T* const x = room;
    T* const y = room + lu_.rows;
    x[k] = y[k] = 1;
    double variance = 1;
    for (Index j = k - 1; j >= 0; --j) {
      T along_row = 0;
      T down_column = 0;
      double row_squares = 0;
      double column_squares = 0;
      for (Index i = j + 1; i <= k; ++i) {
        along_row += at(j, i) * x[i];
        down_column += y[i] * at(i, j);
        row_squares += square(size_of(at(j, i) * x[i]) / size_of(at(k, k)));
        column_squares += square(size_of(y[i] * at(i, j)));
      }
      x[j] = -along_row / at(j, j);
      y[j] = -down_column;
      variance += (row_squares + square(size_of(along_row) / size_of(at(k, k)))) *
                  (column_squares + square(size_of(down_column)));
    }
    return kEpsilon * std::sqrt(variance);
  }

  const Grid& lu_;
};

void find_lost_pivot(const Call& call, const Context& context, int32_t begin, int32_t end) {
  *Grid::of(call, context, 1, begin, end).row<int32_t>(0) = lost_pivot(
      Grid::of(call, context, 0, begin, end), Grid::of(call, context, 2, begin, end).data);
}

void order_rows(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const int32_t* const swaps = Grid::of(call, context, 0, begin, end).row<int32_t>(0);
  auto* const order = Grid::of(call, context, 1, begin, end).row<int32_t>(0);
  std::iota(order, order + call.views[1].cols, 0);
  for (Index i = 0; i < call.views[0].cols; ++i) std::swap(order[i], order[swaps[i]]);
}

}  // namespace

int32_t lost_pivot(const Grid& lu, void* room) {
  const auto judge = [&]<class T>(T /*zero*/) {
    return PivotJudge<T>(lu).info(static_cast<T*>(room));
  };
  if (lu.dtype == DType::kFloat32) return judge(float{});
  if (lu.dtype == DType::kFloat64) return judge(double{});
  return lu.dtype == DType::kComplex64 ? judge(std::complex<float>{})
                                       : judge(std::complex<double>{});
}

Kernel pivot_kernel(Primitive primitive) {
  return primitive == Primitive::kOrderRows ? order_rows : find_lost_pivot;
}

}  // namespace capstan::cpu
