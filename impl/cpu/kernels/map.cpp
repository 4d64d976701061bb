#include <utility>

#include "cpu/formula_kernel.h"
#include "cpu/kernels/functions.h"
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// Only a cheap formula notices the branches of the general loop, and so has others.
template <class F>
constexpr bool kIsHot = F::kCost <= (kIsDouble ? 1 : 4) && HWY_TARGET != HWY_EMU128;

template <class F, class... Inputs>
HWY_INLINE V evaluate(Index position, Inputs... inputs) {
  if constexpr ((F::kTraits & formula::kPositional) != 0) {
    return F::apply(from_bits(counting_from(position)), inputs...);
  } else {
    return F::apply(inputs...);
  }
}

// Does as many whole vectors of row i as it can, and returns how many columns that was.
Index raise_row(const Matrix& x, const Matrix& e, const Matrix& y, Index i, Merge merge) {
  V bases[kMostRaised];
  V exponents[kMostRaised];
  Index j = 0;
  // Squares and cubes are by far the commonest, and come out as they would below.
  if (const Real exponent = *e.row(i); e.col_stride == 0 && (exponent == 2 || exponent == 3)) {
    for (; j + kLanes <= y.cols; j += kLanes) {
      const V base = x.load(AllLanes(), i, j);
      merge_into(merge, AllLanes(), exponent == 2 ? base * base : base * base * base, y.row(i) + j);
    }
  }
  while (const Index count = lesser(kMostRaised, (y.cols - j) / kLanes)) {
    for (Index n = 0; n < count; ++n) {
      bases[n] = x.load(AllLanes(), i, j + n * kLanes);
      exponents[n] = e.load(AllLanes(), i, j + n * kLanes);
    }
    raise_each(bases, exponents, count);
    for (Index n = 0; n < count; ++n, j += kLanes)
      merge_into(merge, AllLanes(), bases[n], y.row(i) + j);
  }
  return j;
}

template <class F, size_t... kInput>
HWY_NOINLINE HWY_FLATTEN void map_any(const Part& part) {
  const Matrix inputs[] = {part[kInput]...};
  Matrix y = part[sizeof...(kInput)];
  const Merge merge = part.merge();
  if (part.call.layout != Layout::kStrided) {
    y.cols *= y.rows;
    y.rows = 1;
  }
  if (y.cols == 0) return;
  const Index origin = part.first_row() * y.row_stride + part.first_col();
  // Bit n of `fixed` is set if input n is the same all along a row.
  const auto sweep = [&](unsigned fixed, Merge how) CAPSTAN_INLINE {
    for (Index i = 0; i < y.rows; ++i) {
      Index done = 0;
      if constexpr (hwy::IsSame<F, formula::Pow>()) done = raise_row(inputs[kInput]..., y, i, how);
      const Real* const rows[] = {inputs[kInput].row(i)...};
      const V firsts[] = {((fixed >> kInput & 1) != 0 ? V(*rows[kInput]) : V(0))...};
      Real* const out = y.row(i);
      for_each_vector(y.cols - done, [&](auto lanes, Index offset) CAPSTAN_INLINE {
        const Index j = done + offset;
        const V value = evaluate<F>(
            origin + i * y.row_stride + j,
            ((fixed >> kInput & 1) != 0 ? firsts[kInput] : lanes.load(rows[kInput] + j))...);
        merge_into(how, lanes, value, out + j);
      });
    }
  };
  const unsigned fixed = ((inputs[kInput].col_stride == 0 ? 1U << kInput : 0) | ...);
  if constexpr (kIsHot<F>) {
    if (fixed == 0) return sweep(0, merge);
    if (sizeof...(kInput) <= 2 && fixed == 1 && merge == Merge::kReplace)
      return sweep(1, Merge::kReplace);
    if (sizeof...(kInput) == 2 && fixed == 2 && merge == Merge::kReplace)
      return sweep(2, Merge::kReplace);
  }
  sweep(fixed, merge);
}

// An unrolled RNN is thousands of short dense maps, so these get a path with little to set up.
template <class F, size_t... kInput>
HWY_FLATTEN void map(const Call& call, const Context& context, int32_t begin, int32_t end) {
  if constexpr (kIsHot<F>) {
    if (call.layout == Layout::kDense) {
      const Index unit = call.axis == 0 ? call.views[0].cols : 1;
      const auto start = [&](size_t operand) {
        const View& view = call.views[operand];
        return static_cast<Real*>(context.slots[view.slot]) + view.offset + begin * unit;
      };
      const Real* const inputs[] = {start(kInput)...};
      Real* const y = start(sizeof...(kInput));
      const auto sweep = [&](Merge merge) CAPSTAN_INLINE {
        for_each_vector((end - begin) * unit, [&](auto lanes, Index j) CAPSTAN_INLINE {
          merge_into(merge, lanes, F::apply(lanes.load(inputs[kInput] + j)...), y + j);
        });
      };
      const Merge merge = Part{call, context, begin, end}.merge();

      if (merge == Merge::kAdd) return sweep(Merge::kAdd);
      return merge == Merge::kReplace ? sweep(Merge::kReplace) : sweep(Merge::kAddToZero);
    }
  }
  map_any<F, kInput...>({call, context, begin, end});
}

template <class F, size_t... kInput>
constexpr Kernel map_of(std::index_sequence<kInput...> /*inputs*/) {
  if constexpr ((F::kTraits & kPrecision) != 0) return map<F, kInput...>;
  return nullptr;
}

}  // namespace

Kernel map_kernel(Formula formula) {
  return formula_kernel(formula::All{}, formula,
                        []<class F>(F /*formula*/, auto inputs) { return map_of<F>(inputs); });
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
