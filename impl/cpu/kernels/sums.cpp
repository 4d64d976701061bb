#include <utility>

#include "cpu/kernels/exponential.h"
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

template <class F, size_t... kInput>
HWY_FLATTEN void sum_rows(const Part& part) {
  const Matrix inputs[] = {part[kInput]...};
  const double divisor = part.scalar(sizeof...(kInput));
  const Matrix y = part[sizeof...(kInput) + 1];
  const Merge merge = part.merge();
  for (Index i = 0; i < y.rows; ++i) {
    const double total = sum_over(inputs[0].cols, [&](auto lanes, Index j) CAPSTAN_INLINE {
      return F::apply(inputs[kInput].load(lanes, i, j)...);
    });
    merge_into(merge, static_cast<Real>(total / divisor), y.row(i));
  }
}

// Adds to a running total, keeping what rounding lost for next time (Kahan's method).
HWY_INLINE void add_compensated(V term, Real* total, Real* excess) {
  const V before = AllLanes::load(total);
  const V corrected = term - AllLanes::load(excess);
  const V after = before + corrected;
  AllLanes::store(after, total);
  AllLanes::store(select(abs(after) < kInfinity, (after - before) - corrected, 0.0F), excess);
}

template <class F, size_t... kInput>
HWY_FLATTEN void sum_columns(const Part& part) {
  constexpr Index kStrip = 2048;  // columns whose totals stay in the first-level cache
  constexpr Index kBand = 16;     // rows added in a register: few enough streams to prefetch
  const Matrix inputs[] = {part[kInput]...};
  const Real divisor = part.scalar(sizeof...(kInput));
  const Matrix y = part[sizeof...(kInput) + 1];
  const Merge merge = part.merge();
  const auto sum_band = [&](auto lanes, Index top, Index j) CAPSTAN_INLINE {
    V sum = 0.0F;
    for (Index i = top; i < lesser(top + kBand, inputs[0].rows); ++i) {
      sum = sum + F::apply(inputs[kInput].load(lanes, i, j)...);
    }
    return sum;
  };
  const auto finish = [&](auto lanes, V sum, Index j) CAPSTAN_INLINE {
    merge_into(merge, lanes, divisor == 1 ? sum : sum / divisor, y.data + j);
  };
  if (inputs[0].rows <= kBand) {
    return for_each_vector(y.cols, [&](auto lanes, Index j)
                                       CAPSTAN_INLINE { finish(lanes, sum_band(lanes, 0, j), j); });
  }
  Real* const totals = part.workspace();
  Real* const excess = totals + kStrip + kLanes;
  for (Index left = 0; left < y.cols; left += kStrip) {
    const Index width = lesser(kStrip, y.cols - left);
    fill_reals(totals, pieces(width, kLanes) * kLanes, 0);
    fill_reals(excess, pieces(width, kLanes) * kLanes, 0);
    for (Index top = 0; top < inputs[0].rows; top += kBand) {
      for_each_vector(width, [&](auto lanes, Index j) CAPSTAN_INLINE {
        add_compensated(sum_band(lanes, top, left + j), totals + j, excess + j);
      });
    }
    for_each_vector(width, [&](auto lanes, Index j) CAPSTAN_INLINE {
      finish(lanes, AllLanes::load(totals + j), left + j);
    });
  }
}

template <class F, size_t... kInput>
Kernel sum_of(Primitive primitive, std::index_sequence<kInput...> /*inputs*/) {
  if constexpr ((F::kTraits & formula::kSummed) != 0 && (F::kTraits & kPrecision) != 0) {
    if (primitive == Primitive::kSumRows) return kernel<sum_rows<F, kInput...>>;
    return kernel<sum_columns<F, kInput...>>;
  }
  return nullptr;
}

template <class... Formulas>
Kernel choose(formula::List<Formulas...> /*all*/, Primitive primitive, Formula formula) {
  const Kernel kernels[] = {
      sum_of<Formulas>(primitive, std::make_index_sequence<formula::kArity<Formulas>>())...};
  return kernels[static_cast<size_t>(formula)];
}

}  // namespace

Kernel sum_kernel(Primitive primitive, Formula formula) {
  return choose(formula::All{}, primitive, formula);
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
