// Every formula, numbered.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ir/array_formulas.h"
#include "ir/tape_formulas.h"

namespace capstan {
namespace formula {

template <class... First, class... Second>
List<First..., Second...> joined(List<First...>, List<Second...>);

using All = decltype(joined(ArrayFormulas(), TapeFormulas()));

template <class Wanted, class First, class... Rest>
consteval uint8_t position_in(List<First, Rest...> /*list*/) {
  if constexpr (std::is_same_v<Wanted, First>) {
    return 0;
  } else {
    return 1 + position_in<Wanted>(List<Rest...>{});
  }
}

template <class... Parameters>
consteval int count_parameters(float (* /*function*/)(Parameters...)) {
  return sizeof...(Parameters);
}

// How many operands a formula reads.
template <class F>
inline constexpr int kArity =
    count_parameters(static_cast<decltype(&F::template apply<float>)>(nullptr)) -
    ((F::kTraits & kPositional) != 0 ? 1 : 0);

}  // namespace formula

// A formula's place in formula::All.
enum class Formula : uint8_t {};

template <class F>
inline constexpr Formula kFormula{formula::position_in<F>(formula::All{})};

const char* name_of(Formula formula);
int cost_of(Formula formula);

}  // namespace capstan
