#pragma once

#include <vector>

#include "array/array_op.h"

namespace capstan::array_ops {

std::vector<ArrayOp> creation();
std::vector<ArrayOp> elementwise();
std::vector<ArrayOp> activation();
std::vector<ArrayOp> reduction();
std::vector<ArrayOp> shape();
std::vector<ArrayOp> indexing();
std::vector<ArrayOp> sorting();
std::vector<ArrayOp> product();
std::vector<ArrayOp> blas();
std::vector<ArrayOp> routines();
std::vector<ArrayOp> factorisation();
std::vector<ArrayOp> solving();
std::vector<ArrayOp> measures();
std::vector<ArrayOp> sparse();
std::vector<ArrayOp> convolution();
std::vector<ArrayOp> pooling();
std::vector<ArrayOp> packed();
std::vector<ArrayOp> norm();
std::vector<ArrayOp> loss();
std::vector<ArrayOp> random();
std::vector<ArrayOp> optimizer();
std::vector<ArrayOp> user_kernel();

}  // namespace capstan::array_ops
