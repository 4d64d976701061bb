#include <utility>

#include "cpu/kernels/functions.h"
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// Only a cheap float32 formula notices the branches of the general loop, and so has others.
template <class F>
constexpr bool kIsHot = F::kCost <= 4 && !kIsDouble && HWY_TARGET != HWY_EMU128;

template <class F, class... Inputs>
HWY_INLINE V evaluate(Index position, Inputs... inputs) {
  if constexpr ((F::kTraits & formula::kPositional) != 0) {
    return F::apply(from_bits(counting_from(position)), inputs...);
  } else {
    return F::apply(inputs...);
  }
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
  const Index origin = part.first_row() * y.row_stride + part.first_col();
  const auto sweep = [&](auto load) CAPSTAN_INLINE {
    for (Index i = 0; i < y.rows; ++i) {
      for_each_vector(y.cols, [&](auto lanes, Index j) CAPSTAN_INLINE {
        const V value =
            evaluate<F>(origin + i * y.row_stride + j, load(inputs[kInput], lanes, i, j)...);
        merge_into(merge, lanes, value, y.row(i) + j);
      });
    }
  };

  if (kIsHot<F> && ((inputs[kInput].col_stride != 0) && ...)) {
    sweep([](const Matrix& x, auto lanes, Index i, Index j) { return lanes.load(x.row(i) + j); });
  } else {
    sweep([](const Matrix& x, auto lanes, Index i, Index j) { return x.load(lanes, i, j); });
  }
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

template <class... Formulas>
Kernel choose(formula::List<Formulas...> /*all*/, Formula formula) {
  static constexpr Kernel kKernels[] = {
      map_of<Formulas>(std::make_index_sequence<formula::kArity<Formulas>>())...};
  return kKernels[static_cast<size_t>(formula)];
}

}  // namespace

Kernel map_kernel(Formula formula) { return choose(formula::All{}, formula); }

}  // namespace capstan::cpu::CAPSTAN_TARGET
