// Lowering reductions over any set of axes. Each keeps the reduced axes, with one element.
#pragma once

#include <vector>

#include "array/builder.h"

namespace capstan {

// The sum of a formula of real inputs that broadcast to the first, over `divisor`.
Array sum_of(Builder& builder, Formula formula, const Arrays& inputs, const std::vector<bool>& axes,
             double divisor = 1);

// Combines x's elements, as `dtype`, with a formula of two. No reduced axis may be empty.
Array fold_with(Builder& builder, Formula combine, const Array& x, const std::vector<bool>& axes,
                DType dtype);

}  // namespace capstan
