#include <utility>

#include "cpu/kernels/functions.h"
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

template <class F, class... Inputs>
HWY_INLINE V evaluate(Index position, Inputs... inputs) {
  if constexpr (F::kTraits == formula::kPositional) {
    return F::apply(from_bits(counting_from(position)), inputs...);
  } else {
    return F::apply(inputs...);
  }
}

// The common case, kept free of branches: no input is repeated along the row.
template <class F, Merge kMerge, class... Pointers>
HWY_INLINE void map_run(float* y, Index count, Pointers... inputs) {
  for_each_vector(count, [&](auto lanes, Index j) CAPSTAN_INLINE {
    merge_into(kMerge, lanes, F::apply(lanes.load(inputs + j)...), y + j);
  });
}

template <class F, size_t... kInput>
HWY_FLATTEN void map(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Part part{call, context, begin, end};
  const Matrix inputs[] = {part[kInput]...};
  Matrix y = part[sizeof...(kInput)];
  const Merge merge = part.merge();
  if (call.flat && (call.axis == 0 || y.rows == 1)) {
    y.cols *= y.rows;
    y.rows = 1;
  }
  // Only a cheap formula notices the branches of the general loop.
  if constexpr (F::kCost <= 4) {
    if (((inputs[kInput].col_stride != 0) && ...)) {
      for (Index i = 0; i < y.rows; ++i) {
        if (merge == Merge::kAdd) {
          map_run<F, Merge::kAdd>(y.row(i), y.cols, inputs[kInput].row(i)...);
        } else if (merge == Merge::kReplace) {
          map_run<F, Merge::kReplace>(y.row(i), y.cols, inputs[kInput].row(i)...);
        } else {
          map_run<F, Merge::kAddToZero>(y.row(i), y.cols, inputs[kInput].row(i)...);
        }
      }
      return;
    }
  }
  const Index origin = part.first_row() * y.row_stride + part.first_col();
  for (Index i = 0; i < y.rows; ++i) {
    for_each_vector(y.cols, [&](auto lanes, Index j) CAPSTAN_INLINE {
      const V value =
          evaluate<F>(origin + i * y.row_stride + j, inputs[kInput].load(lanes, i, j)...);
      merge_into(merge, lanes, value, y.row(i) + j);
    });
  }
}

template <class F, size_t... kInput>
constexpr Kernel map_of(std::index_sequence<kInput...> /*inputs*/) {
  return map<F, kInput...>;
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
