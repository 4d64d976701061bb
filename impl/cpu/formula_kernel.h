// From a formula's number to the kernel compiled for it.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "ir/formulas.h"

namespace capstan::cpu {

template <class F, class... Others>
constexpr bool kIsAmong = (std::is_same_v<F, Others> || ...);

// Returns make(F(), the indices of F's operands), for the F that `chosen` numbers.
template <class Make, class... Formulas>
auto formula_kernel(formula::List<Formulas...> /*all*/, Formula chosen, Make make) {
  const decltype(make(formula::Copy(), std::index_sequence<0>())) kernels[] = {
      make(Formulas(), std::make_index_sequence<formula::kArity<Formulas>>())...};
  return kernels[static_cast<size_t>(chosen)];
}

}  // namespace capstan::cpu
