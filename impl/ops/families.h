#pragma once

#include <vector>

#include "ops/op.h"

namespace capstan {

std::vector<Op> pointwise_ops();
std::vector<Op> layout_ops();
std::vector<Op> matrix_ops();
std::vector<Op> reduction_ops();
std::vector<Op> loss_ops();
std::vector<Op> optimizer_ops();
std::vector<Op> lookup_ops();
std::vector<Op> convolution_ops();
std::vector<Op> pooling_ops();
std::vector<Op> norm_ops();
std::vector<Op> attention_ops();

}  // namespace capstan
