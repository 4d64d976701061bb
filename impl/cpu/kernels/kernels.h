#pragma once

#include "cpu/kernels/operands.h"

namespace capstan::cpu::CAPSTAN_TARGET {

constexpr unsigned kPrecision = kIsDouble ? formula::kFloat64 : formula::kFloat32;

Kernel map_kernel(Formula formula);
Kernel sum_kernel(Primitive primitive, Formula formula);

Kernel complex_map(Formula formula);

// These give each index of a batch a lane.
void solve_small(const Call& call, const Context& context, Repeats repeats);
void multiply_abreast(const Call& call, const Context& context, Repeats repeats);
void convolve_abreast(const Call& call, const Context& context, Repeats repeats);
void input_gradient_abreast(const Call& call, const Context& context, Repeats repeats);
void kernel_gradient_abreast(const Call& call, const Context& context, Repeats repeats);

// One for each of the other primitives: see ir/primitive.h for their operands.
void transpose(const Part& part);
void gemm(const Part& part);
void layered_gemm(const Part& part);
void load_block(const Part& part);
void store_block(const Part& part);
void gather(const Part& part);
void scatter_add(const Part& part);
void softmax(const Part& part);
void softmax_gradient(const Part& part);
void cross_entropy(const Part& part);
void cross_entropy_gradient(const Part& part);
void argmax(const Part& part);
void layer_norm(const Part& part);
void rms_norm(const Part& part);
void layer_norm_gradient(const Part& part);
void rms_norm_gradient(const Part& part);
void lower_triangle(const Part& part);
void rotate(const Part& part);
void adam(const Part& part);
void adamw(const Part& part);
void random_uniform(const Part& part);
void random_normal(const Part& part);
void convolve(const Part& part);
void convolve_input_gradient(const Part& part);
void convolve_kernel_gradient(const Part& part);
void unfold(const Part& part);
void fold(const Part& part);
void packed_product(const Part& part);
void winograd(const Part& part);
void max_pool_pixels(const Part& part);
void max_pool(const Part& part);
void average_pool(const Part& part);
void average_pool_gradient(const Part& part);

}  // namespace capstan::cpu::CAPSTAN_TARGET
