// The formulas on complex numbers that need only arithmetic. cpu/generic has the others.
#include <utility>

#include "cpu/formula_kernel.h"
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

namespace f = formula;

// Real and imaginary parts in turn, as they lie in memory.
struct Pairs {
  V parts;

  friend HWY_INLINE Pairs operator+(Pairs a, Pairs b) { return {a.parts + b.parts}; }
  friend HWY_INLINE Pairs operator-(Pairs a, Pairs b) { return {a.parts - b.parts}; }
  friend HWY_INLINE Pairs operator-(Pairs z) { return {-z.parts}; }
  friend HWY_INLINE Pairs conj(Pairs z) { return {hn::OddEven((-z.parts).raw, z.parts.raw)}; }
  friend HWY_INLINE Pairs operator*(Pairs a, Pairs b) {
    const V crossed = V(hn::DupOdd(a.parts.raw)) * hn::Reverse2(Reals(), b.parts.raw);
    return {V(hn::DupEven(a.parts.raw)) * b.parts - conj(Pairs{crossed}).parts};
  }
};

template <class F, size_t... kInput>
HWY_FLATTEN void map(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const auto start = [&](size_t operand) {
    return static_cast<Real*>(context.slots[call.views[operand].slot]) + 2 * Index{begin};
  };
  const Real* const inputs[] = {start(kInput)...};
  Real* const y = start(sizeof...(kInput));
  for_each_vector(2 * Index{end - begin}, [&](auto lanes, Index j) CAPSTAN_INLINE {
    lanes.store(F::apply(Pairs{lanes.load(inputs[kInput] + j)}...).parts, y + j);
  });
}

template <class F, size_t... kInput>
Kernel map_of(std::index_sequence<kInput...> /*inputs*/) {
  if constexpr (kIsAmong<F, f::Add, f::Subtract, f::Negate, f::Multiply, f::MultiplyAdd,
                         f::Conjugate>)
    return map<F, kInput...>;
  return nullptr;
}

}  // namespace

Kernel complex_map(Formula formula) {
  return formula_kernel(formula::All{}, formula,
                        []<class F>(F /*formula*/, auto inputs) { return map_of<F>(inputs); });
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
