#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <utility>

#include "cpu/generic/generic.h"

namespace capstan::cpu {
namespace {

// Cheaper than the modulus, and what LAPACK chooses pivots by.
template <class T>
double size_of(T x) {
  return double{std::abs(std::real(x))} + std::abs(std::imag(x));
}

template <class T>
int32_t lost_pivot(const Grid& lu) {
  constexpr double kNoise =
      kLostPivotRoundings * std::numeric_limits<decltype(std::abs(T()))>::epsilon();
  const auto at = [&](Index i, Index j) { return size_of(lu.row<T>(i)[j * lu.col_stride]); };
  for (Index k = 0; k < lu.rows; ++k) {
    const double pivot = at(k, k);
    if (!std::isfinite(pivot)) return -1;
    double cancelled = 0;
    for (Index j = 0; j < k; ++j) cancelled += kNoise * at(k, j) * at(j, k);
    if (pivot <= cancelled) return static_cast<int32_t>(k + 1);
  }
  return 0;
}

template <class T>
void find_lost_pivot(const Call& call, const Context& context, int32_t begin, int32_t end) {
  *Grid::of(call, context, 1, begin, end).row<int32_t>(0) =
      lost_pivot<T>(Grid::of(call, context, 0, begin, end));
}

void order_rows(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const int32_t* const swaps = Grid::of(call, context, 0, begin, end).row<int32_t>(0);
  auto* const order = Grid::of(call, context, 1, begin, end).row<int32_t>(0);
  std::iota(order, order + call.views[1].cols, 0);
  for (Index i = 0; i < call.views[0].cols; ++i) std::swap(order[i], order[swaps[i]]);
}

void solve_once(const Call& call, const Context& context, int32_t begin, int32_t end) {
  solve_repeatedly(call, context, begin, end, 1);
}

}  // namespace

void solve_repeatedly(const Call& call, const Context& context, int32_t /*begin*/, int32_t /*end*/,
                      int32_t count) {
  const auto strides = count > 1 ? call.extras->batch.axes.back().strides : Batch::Axis{}.strides;
  call.extras->reals->solve_small(call, context, {count, strides.data()});
}

Kernel pivot_kernel(Primitive primitive, DType dtype) {
  if (primitive == Primitive::kOrderRows) return order_rows;
  if (primitive == Primitive::kSolveSmall) return solve_once;
  if (dtype == DType::kFloat32) return find_lost_pivot<float>;
  if (dtype == DType::kFloat64) return find_lost_pivot<double>;
  return dtype == DType::kComplex64 ? find_lost_pivot<std::complex<float>>
                                    : find_lost_pivot<std::complex<double>>;
}

}  // namespace capstan::cpu
