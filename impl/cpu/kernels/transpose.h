#pragma once

#include "cpu/kernels/operands.h"

namespace capstan::cpu::CAPSTAN_TARGET {

// Copies `from`, whose row stride is 1, to `to`, whose column stride is 1. With `padded`, each row
// of `to` may be written on to the end of its last vector.
void copy_transposed(const Matrix& from, const Matrix& to, bool padded);

}  // namespace capstan::cpu::CAPSTAN_TARGET
