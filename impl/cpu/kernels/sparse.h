#pragma once

#include "cpu/kernels/operands.h"

namespace capstan::cpu::CAPSTAN_TARGET {

// It also takes complex numbers of this precision.
void sparse_product(const Part& part);
void sampled_product(const Part& part);

}  // namespace capstan::cpu::CAPSTAN_TARGET
