#pragma once

#include "array/value.h"

namespace capstan {

// Records the gradient of `loss`, which has one element, with respect to each input. It is absent
// for one that the loss does not depend on. Nothing is recorded for any other gradient.
Values gradients(const Value& loss, const Values& inputs);

}  // namespace capstan
