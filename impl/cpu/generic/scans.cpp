#include <algorithm>
#include <complex>

#include "cpu/generic/generic.h"

namespace capstan::cpu {
namespace {

// Totals are kept in double, so that a long run loses nothing.
template <class T, class Total>
void scan_rows(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Grid x = Grid::of(call, context, 0, begin, end);
  const Grid y = Grid::of(call, context, 1, begin, end);
  for (Index i = 0; i < x.rows; ++i) {
    Total total{};
    for (Index j = 0; j < x.cols; ++j) y.row<T>(i)[j] = static_cast<T>(total += x.row<T>(i)[j]);
  }
}

template <class T, class Total>
void scan_columns(const Call& call, const Context& context, int32_t begin, int32_t end) {
  constexpr Index kStrip = 2048;
  const Grid x = Grid::of(call, context, 0, begin, end);
  const Grid y = Grid::of(call, context, 1, begin, end);
  auto* const totals = static_cast<Total*>(context.workspace);
  for (Index left = 0; left < x.cols; left += kStrip) {
    const Index width = std::min(kStrip, x.cols - left);
    std::fill_n(totals, width, Total{});
    for (Index i = 0; i < x.rows; ++i) {
      for (Index j = 0; j < width; ++j)
        y.row<T>(i)[left + j] = static_cast<T>(totals[j] += x.row<T>(i)[left + j]);
    }
  }
}

template <class T, class Total>
Kernel scan_of(Primitive primitive) {
  return primitive == Primitive::kScanRows ? scan_rows<T, Total> : scan_columns<T, Total>;
}

}  // namespace

Kernel scan_kernel(Primitive primitive, DType dtype) {
  using Wide = std::complex<double>;
  if (dtype == DType::kFloat32) return scan_of<float, double>(primitive);
  if (dtype == DType::kFloat64) return scan_of<double, double>(primitive);
  if (dtype == DType::kComplex64) return scan_of<std::complex<float>, Wide>(primitive);
  if (dtype == DType::kComplex128) return scan_of<Wide, Wide>(primitive);
  return scan_of<uint64_t, uint64_t>(primitive);  // unsigned, so that it wraps
}

}  // namespace capstan::cpu
