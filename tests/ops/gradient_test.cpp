// The library's backward opcodes against finite differences of the model's forward ones. This
// checks the formulas themselves, which the model shares with the library.
#include <algorithm>
#include <cmath>

#include "support/catch.h"
#include "support/checks.h"
#include "support/model/model.h"
#include "support/op_case.h"
#include "support/text.h"

namespace capstan::test {
namespace {

// The sum of the output's elements, weighted by its incoming gradient.
double objective(const OpCase& forward, const std::string& output, const Values& weights) {
  const model::Results results = model::evaluate(forward.instruction, forward.tensors);
  double sum = 0;
  for (size_t i = 0; i < weights.size(); ++i) sum += results.at(output)[i].value * weights[i];
  return sum;
}

// In float64 the step can be so small that the differences are good to about 1e-8.
Values differences(OpCase forward, const std::string& input, const std::string& output,
                   const Values& weights) {
  constexpr float kStep = 0x1p-15F;
  Values slopes;
  for (float& value : forward.tensors.at(input).values) {
    const float centre = value;
    const float above = value = centre + kStep;
    const double high = objective(forward, output, weights);
    const float below = value = centre - kStep;
    const double low = objective(forward, output, weights);
    value = centre;
    slopes.push_back(static_cast<float>((high - low) / (above - below)));
  }
  return slopes;
}

// Checks each input whose gradient the backward tape names.
void check_gradients(const std::string& forward_case, const std::string& backward,
                     const std::string& output = "y") {
  INFO(forward_case << " then " << backward);
  const OpCase forward = parse_case(forward_case);
  Random random(1);
  const Tensor incoming = uniform(forward.tensors.at(output).shape, random);
  Executor executor;
  executor.load(forward.tensors);
  for (const auto& [name, tensor] : forward.tensors) {
    executor.load(name + "_grad", name == output ? incoming : filled(tensor.shape, 0));
  }
  executor.run(encode({forward.instruction}));
  executor.run(backward);

  int checked = 0;
  for (const auto& [name, tensor] : forward.tensors) {
    if (name == output || !contains(backward, " " + name + "_grad")) continue;
    INFO(name << "_grad");
    const Values expected = differences(forward, name, output, incoming.values);
    float scale = 1;
    for (const float slope : expected) scale = std::max(scale, std::abs(slope));
    // A few dozen float32 roundings lie between the inputs and a gradient.
    check_near(executor.read(name + "_grad"), expected, 32 * 0x1p-24F * scale);
    ++checked;
  }
  CHECK(checked > 0);
}

TEST_CASE("gradients of arithmetic", "[ops]") {
  check_gradients("SUBTRACT [19] [19] [19]", "ADD_INTO y_grad a_grad; SUBTRACT_INTO y_grad b_grad");
  check_gradients("MULTIPLY [19] [19] [19]",
                  "MULTIPLY_BACKWARD y_grad b a_grad; MULTIPLY_BACKWARD y_grad a b_grad");
  check_gradients("DIVIDE [19] [19]~0.5:2 [19]", "DIVIDE_BACKWARD a b y_grad a_grad b_grad");
  check_gradients("SCALE_MATRIX [19] [19] 0.3", "SCALE_MATRIX_BACKWARD y_grad x_grad 0.3");
  check_gradients("EXP_ELEMENTWISE [19] [19]", "EXP_BACKWARD y_grad y x_grad");
  check_gradients("LOG_ELEMENTWISE [19]~0.5:2 [19]", "LOG_BACKWARD y_grad x x_grad");
  check_gradients("ABS_ELEMENTWISE [19] [19]", "ABS_BACKWARD y_grad x x_grad");
  check_gradients("SQRT_ELEMENTWISE [19]~0.5:2 [19]", "SQRT_BACKWARD y_grad y x_grad");
  check_gradients("POW_ELEMENTWISE [19]~0.5:2 [19] -1.5", "POW_BACKWARD y_grad x x_grad -1.5");
  check_gradients("POW_ELEMENTWISE [19] [19] 3", "POW_BACKWARD y_grad x x_grad 3");
  check_gradients("CLAMP_ELEMENTWISE [19] [19] -0.5 0.5",
                  "CLAMP_BACKWARD y_grad x x_grad -0.5 0.5");
}

TEST_CASE("gradients of activations and losses", "[ops]") {
  check_gradients("RELU [19] [19]", "RELU_BACKWARD x y_grad x_grad");
  check_gradients("SIGMOID [19]~-3:3 [19]", "SIGMOID_BACKWARD y y_grad x_grad");
  check_gradients("TANH [19]~-3:3 [19]", "TANH_BACKWARD y y_grad x_grad");
  check_gradients("GELU_FORWARD [19]~-3:3 [19]", "GELU_BACKWARD x y_grad x_grad");
  check_gradients("SOFTMAX_FORWARD [3,7] [3,7]", "SOFTMAX_BACKWARD y_grad y x_grad");
  check_gradients("DROPOUT_FORWARD [19] [19] [19] 0.4 5", "DROPOUT_BACKWARD y_grad mask x_grad");
  check_gradients("MSE_LOSS_FORWARD [19] [19] []", "MSE_LOSS_BACKWARD loss_grad p t p_grad",
                  "loss");
  // The protocol leaves out the division by n, so it is the textbook's for one element only.
  check_gradients("BCE_LOSS_FORWARD []=0.3 []=0.8 []", "BCE_LOSS_BACKWARD loss_grad p t p_grad",
                  "loss");
  check_gradients("CROSS_ENTROPY_FORWARD [3,7] [3]#0:6 [3]",
                  "CROSS_ENTROPY_BACKWARD loss_grad logits ids logits_grad", "loss");
}

TEST_CASE("gradients of products and sums", "[ops]") {
  check_gradients("MATMUL [3,5] [5,7] [3,7] 0 0 1 0 0",
                  "MATMUL c_grad b a_grad 0 1 1 1 0; MATMUL a c_grad b_grad 1 0 1 1 0", "c");
  check_gradients("MATMUL [3,5] [5] [3] 0 0 1 0 0",
                  "MATMUL c_grad b a_grad 0 1 1 1 0; MATMUL a c_grad b_grad 1 0 1 1 0", "c");
  check_gradients("SUM_REDUCE [3,5] []", "SUM_REDUCE_BACKWARD y_grad x_grad");
  check_gradients("GLOBAL_AVG_POOL_FORWARD [3,5] [5]", "GLOBAL_AVG_POOL_BACKWARD y_grad x_grad");
  check_gradients("CAUSAL_MASK_FORWARD [2,3,3] [2,3,3] 1 2 3",
                  "CAUSAL_MASK_BACKWARD y_grad x_grad 1 2 3");
  check_gradients("ROPE_FORWARD [2,3,8] [3,2] [3,2] [2,3,8] 2 3 2 4",
                  "ROPE_BACKWARD y_grad cos sin x_grad 2 3 2 4");
}

TEST_CASE("gradients of moving elements", "[ops]") {
  check_gradients("SLICE_ROW [3,5] [5] 1", "SLICE_ROW_BACKWARD y_grad x_grad 1");
  check_gradients("LOAD_SAMPLE [3,5] [5] 2", "STORE_SAMPLE y_grad data_grad 2");
  check_gradients("SLICE_COLUMN [3,5] [3,2] 1 3", "SLICE_COLUMN_BACKWARD y_grad x_grad 1 3");
  check_gradients("STACK_ROWS [5] [1,5] 0", "STACK_ROWS_BACKWARD y_grad xs0_grad 0");
  check_gradients("CONCATENATE [3] [5] [8] 0", "CONCATENATE_BACKWARD y_grad a_grad b_grad 0 3");
  check_gradients("CONCATENATE [2,3] [2,5] [2,8] 1",
                  "CONCATENATE_BACKWARD y_grad a_grad b_grad 1 3");
  check_gradients("PAD2D [3,5] [6,12] 1 2 3 4", "PAD2D_BACKWARD y_grad x_grad 1 2 3 4");
  check_gradients("EMBEDDING_FORWARD [9]#0:3 [5,3] [9,3]",
                  "EMBEDDING_BACKWARD y_grad ids table_grad");
}

TEST_CASE("gradients of convolution and pooling", "[ops]") {
  check_gradients("CONV2D_FORWARD [5,7] [2,3] [4,5]",
                  "CONV2D_BACKWARD_INPUT y_grad k x_grad; CONV2D_BACKWARD_KERNEL x y_grad k_grad");
  check_gradients("CONV2D_MULTI_FORWARD [2,5,7] [3,2,2,3] [3] [3,4,3] 2 3 2 3 1 2 2 3",
                  "CONV2D_MULTI_BACKWARD_INPUT y_grad w x_grad 2 3 2 3 1 2 2 3;"
                  "CONV2D_MULTI_BACKWARD_WEIGHT x y_grad w_grad bias_grad 2 3 2 3 1 2 2 3");
  check_gradients("IM2COL [2,4,5] [12,9] 2 3", "COL2IM y_grad x_grad 2 3");
  check_gradients("MAX_POOL_1D_FORWARD [11] [6] [6] 3 2",
                  "MAX_POOL_1D_BACKWARD y_grad where x_grad");
  check_gradients("MAX_POOL_2D_FORWARD [5,7] [3,4] [3,4] 3 2",
                  "MAX_POOL_2D_BACKWARD y_grad where x_grad");
  check_gradients("AVG_POOL_2D_FORWARD [5,7] [3,4] 3 2", "AVG_POOL_2D_BACKWARD y_grad x_grad 3 2");
}

TEST_CASE("gradients of normalisation", "[ops]") {
  const std::string operands = " y_grad x gamma mu rstd x_grad gamma_grad beta_grad";
  check_gradients("LAYER_NORM_FORWARD [3,7] [7] [7] [3,7] [3] [3] 1e-3",
                  "LAYER_NORM_BACKWARD" + operands);
  // Batch norm's backward formula treats the moments as constants, which they are at inference.
  check_gradients("BATCH_NORM_1D_FORWARD [5] [5] [5] [5] [5]~1:2 [5] [5] [5] 0.9 1e-3 0",
                  "BATCH_NORM_1D_BACKWARD" + operands);
  check_gradients("BATCH_NORM_2D_FORWARD [2,3,5] [2] [2] [2] [2]~1:2 [2,3,5] [2] [2] 0.9 1e-3 0",
                  "BATCH_NORM_2D_BACKWARD" + operands);
  check_gradients("RMS_NORM_FORWARD [3,7] [7] [3,7] [3] 1e-3 0",
                  "RMS_NORM_BACKWARD y_grad x w rstd x_grad w_grad 0");
  check_gradients("RMS_NORM_FORWARD [3,7] [7] [3,7] [3] 1e-3 1",
                  "RMS_NORM_BACKWARD y_grad x w rstd x_grad w_grad 1");
  check_gradients("RMS_NORM_FORWARD [3,7] - [3,7] [3] 1e-3 0",
                  "RMS_NORM_BACKWARD y_grad x - rstd x_grad - 0");
}

}  // namespace
}  // namespace capstan::test
