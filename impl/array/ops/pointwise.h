// What the families of pointwise ops share.
#pragma once

#include "array/array_op.h"

namespace capstan::array_ops {

// How an op's result follows from the dtype that it computes in.
enum class Result : uint8_t { kSame, kBool, kReal };

// Promotes the inputs, and applies the formula to them and then to the op's floats. If the formula
// takes no integers, they become float32.
Arrays apply_formula(Builder& builder, const ArrayUse& use, Formula formula, Kinds kinds,
                     Result result);

template <class F, Kinds kKinds, Result kResult = Result::kSame>
Arrays pointwise(Builder& builder, const ArrayUse& use) {
  return apply_formula(builder, use, kFormula<F>, kKinds, kResult);
}

}  // namespace capstan::array_ops

// A gradient rule that is one expression in g, the result y, and the inputs x (also a) and b.
// `first` says whether it is for the first input.
#define CAPSTAN_GRADIENT(...)                                    \
  [](const Backward& use, size_t input) -> Value {               \
    [[maybe_unused]] const Value &g = use.g(), &y = use.y();     \
    [[maybe_unused]] const Value &x = use.x(), &a = use.x();     \
    [[maybe_unused]] const Value& b = use.in[use.in.size() > 1]; \
    [[maybe_unused]] const bool first = input == 0;              \
    return __VA_ARGS__;                                          \
  }
