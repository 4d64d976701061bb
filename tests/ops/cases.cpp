#include "ops/cases.h"

#include <initializer_list>
#include <set>
#include <utility>

#include "support/text.h"

namespace capstan::test {
namespace {

using Sizes = std::initializer_list<int>;
using SizePairs = std::initializer_list<std::pair<int, int>>;

template <class... Arguments>
void add(Cases& cases, std::initializer_list<const char*> patterns, const Arguments&... arguments) {
  for (const char* pattern : patterns) {
    cases.push_back(fmt::vformat(pattern, fmt::make_format_args(arguments...)));
  }
}

void add_elementwise(Cases& cases, const std::string& shape) {
  add(cases,
      {
          "COPY {0} {0}",
          "FILL {0} -2.5",
          "ZERO_GRAD {0}",
          "ADD {0} {0} {0}",
          "ADD_INTO {0} {0}",
          "ADD_SCALAR {0} {0} 0.3",
          "SUBTRACT {0} {0} {0}",
          "SUBTRACT_INTO {0} {0}",
          "MULTIPLY {0} {0} {0}",
          "MULTIPLY_BACKWARD {0} {0} {0}",
          "DIVIDE {0} {0} {0}",
          "DIVIDE_BACKWARD {0} {0} {0} {0} {0}",
          "EXP_ELEMENTWISE {0}~-5:5 {0}",
          "EXP_BACKWARD {0} {0} {0}",
          "LOG_ELEMENTWISE {0}~-1:4 {0}",
          "LOG_BACKWARD {0} {0}~-1:4 {0}",
          "ABS_ELEMENTWISE {0} {0}",
          "ABS_BACKWARD {0} {0}#-2:2 {0}",
          "SQRT_ELEMENTWISE {0}~-1:4 {0}",
          "SQRT_BACKWARD {0} {0}~-1:4 {0}",
          "POW_ELEMENTWISE {0}~0.1:3 {0} 1.7",
          "POW_BACKWARD {0} {0}~-2:2 {0} 3",
          "CLAMP_ELEMENTWISE {0} {0} -0.25 0.5",
          "CLAMP_BACKWARD {0} {0}#-3:3 {0} -1 2",
          "SCALE_MATRIX {0} {0} -1.3",
          "SCALE_MATRIX_BACKWARD {0} {0} 0.7",
          "RELU {0} {0}",
          "RELU_BACKWARD {0}#-2:2 {0} {0}",
          "SIGMOID {0}~-6:6 {0}",
          "SIGMOID_BACKWARD {0}~0:1 {0} {0}",
          "TANH {0}~-3:3 {0}",
          "TANH_BACKWARD {0} {0} {0}",
          "GELU_FORWARD {0}~-4:4 {0}",
          "GELU_BACKWARD {0}~-4:4 {0} {0}",
          "MSE_LOSS_BACKWARD [] {0} {0} {0}",
          "BCE_LOSS_BACKWARD [1] {0}~0:1 {0}~0:1 {0}",
          "SGD_UPDATE {0} {0} 0.1",
          "ADAM_UPDATE {0} {0} {0} {0}~0:1 0.1 0.9 0.999 1e-3 3 0.05",
          "CLIP_GRAD_VALUE {0} -0.4",
          "SUM_REDUCE {0} []",
          "SUM_REDUCE_BACKWARD [1,1] {0}",
          "DROPOUT_FORWARD {0} {0} {0} 0.3 -77",
          "DROPOUT_BACKWARD {0} {0}=0,2,2 {0}",
      },
      shape);
}

// Apart from the others because the protocol gives no meaning to the mean of nothing.
void add_means(Cases& cases, const std::string& shape) {
  add(cases, {"MSE_LOSS_FORWARD {0} {0} []", "BCE_LOSS_FORWARD {0}~0:1 {0}~0:1 [1]"}, shape);
}

void add_channels(Cases& cases, int count) {
  add(cases,
      {
          "BATCH_NORM_1D_FORWARD {0} {0} {0} {0} {0}~0.1:2 {0} {0} {0} 0.9 1e-5 1",
          "BATCH_NORM_1D_FORWARD {0} {0} {0} {0} {0}~0.1:2 {0} {0} {0} 0.9 0.01 0",
          "BATCH_NORM_1D_BACKWARD {0} {0} {0} {0} {0}~0.5:2 {0} {0} {0}",
      },
      fmt::format("[{}]", count));
}

// These allow either extent to be 0.
void add_matrices(Cases& cases, int rows, int columns) {
  add(cases,
      {
          "TRANSPOSE [{0},{1}] [{1},{0}]",
          "BROADCAST_ADD [{0},{1}] [{1}] [{0},{1}]",
          "BROADCAST_ADD [{0},{1}] [1,{1}] [{0},{1}]",
          "BROADCAST_ADD [{0},{1}] [{0},1] [{0},{1}]",
          "BROADCAST_ADD [{0},{1}] [{0}] [{0},{1}]",
          "BROADCAST_ADD [{0},{1}] [] [{0},{1}]",
          "SOFTMAX_FORWARD [{0},{1}]~-4:4 [{0},{1}]",
          "SOFTMAX_BACKWARD [{0},{1}] [{0},{1}]~0:1 [{0},{1}]",
          "SUM_REDUCE_COLUMNS [{0},{1}] [{1}]",
          "SUM_REDUCE_ROWS [{0},{1}] [{0}]",
          "SUM_REDUCE_ROWS [{0},{1}] [{1}]",
          "EMBEDDING_FORWARD [{0}]~-2:13 [11,{1}] [{0},{1}]",
          "EMBEDDING_BACKWARD [{0},{1}] [{0}]~-2:13 [11,{1}]",
          "LOAD_SAMPLE [3,{0},{1}] [{0},{1}] 2",
          "STORE_SAMPLE [{0},{1}] [3,{0},{1}] 1",
          "SLICE_ROW [2,{0},{1}] [{0},{1}] 1",
          "SLICE_ROW_BACKWARD [{0},{1}] [2,{0},{1}] 0",
          "SLICE_COLUMN [{0},{4}] [{0},{1}] 2 {5}",
          "SLICE_COLUMN_BACKWARD [{0},{1}] [{0},{4}] 2 {5}",
          "STACK_ROWS [{0},{1}]+[{0},{1}]+[{0},{1}] [3,{0},{1}] 0",
          "STACK_ROWS_BACKWARD [2,{0},{1}] [{0},{1}]+[{0},{1}] 7",
          "CONCATENATE [{0},{1}] [3,{1}] [{3},{1}] 0",
          "CONCATENATE [{0},3] [{0},{1}] [{0},{4}] 1",
          "CONCATENATE_BACKWARD [{3},{1}] [3,{1}] [{0},{1}] 0 3",
          "CONCATENATE_BACKWARD [{0},{4}] [{0},{1}] [{0},3] 1 {1}",
          "PAD2D [{0},{1}] [{3},{4}] 1 2 3 0",
          "PAD2D_BACKWARD [{3},{4}] [{0},{1}] 3 0 1 2",
          "MATMUL [{0},{2}] [{2},{1}] [{0},{1}] 0 0 0.5 -2 0",
          "MATMUL_BIAS_RELU_FORWARD [{0},{2}] [{2},{1}] [{1}] [{0},{1}] [{0},{1}]",
      },
      rows, columns, 7, rows + 3, columns + 3, columns + 2);
}

// These need rows that are not empty.
void add_rows(Cases& cases, int rows, int columns) {
  add(cases,
      {
          "LAYER_NORM_FORWARD {0} {2} {2} {0} {1} {1} 1e-3",
          "LAYER_NORM_BACKWARD {0} {0} {2} {1} {1}~0.5:2 {0} {2} {2}",
          "RMS_NORM_FORWARD {0} {2} {0} {1} 1e-3 0",
          "RMS_NORM_FORWARD {0} {2} {0} {1} 1e-6 1",
          "RMS_NORM_FORWARD {0} - {0} {1} 1e-6 1",
          "RMS_NORM_BACKWARD {0} {0} {2} {1}~0.5:2 {0} {2} 0",
          "RMS_NORM_BACKWARD {0} {0} {2} {1}~0.5:2 {0} - 1",
          "RMS_NORM_BACKWARD {0} {0} - {1}~0.5:2 {0} - 0",
          "CROSS_ENTROPY_FORWARD {0}~-4:4 {1}#0:{3} {1}",
          "CROSS_ENTROPY_BACKWARD {1} {0}~-4:4 {1}#-1:{4} {0}",
          "ARGMAX_FORWARD {0} {1}",
          "ARGMAX_FORWARD {0}#-9:-1 {1}",
          "MARKOV_NORMALIZE {0}#0:2 {0} {5} {4}",
      },
      fmt::format("[{},{}]", rows, columns), fmt::format("[{}]", rows),
      fmt::format("[{}]", columns), columns - 1, columns, rows);
}

void add_images(Cases& cases, int height, int width) {
  add(cases,
      {
          "GLOBAL_AVG_POOL_FORWARD [{0}] [{1}]",
          "GLOBAL_AVG_POOL_BACKWARD [{1}] [{0}]",
          "CONV2D_FORWARD [{0}] [2,3] [{2}]",
          "CONV2D_BACKWARD_INPUT [{2}] [2,3] [{0}]",
          "CONV2D_BACKWARD_KERNEL [{0}] [{2}] [2,3]",
          "CONV2D_MULTI_FORWARD [3,{0}] [3,3,3,3] [3] [3,{0}] 3 3 3 3 1 1 1 1",
          "CONV2D_MULTI_BACKWARD_INPUT [3,{0}] [3,9,3] [3,{0}] 3 3 3 3 1 1 1 1",
          "CONV2D_MULTI_BACKWARD_WEIGHT [{0}] [3,{0}] [3,3,3] [3] 1 3 3 3 1 1 1 1",
          "IM2COL [2,{0}] [12,{3}] 2 3",
          "IM2COL [{0}] [6,{3}] 2 3",
          "COL2IM [12,{3}] [2,{0}] 2 3",
          "COL2IM [6,{3}] [{0}] 2 3",
          "BATCH_NORM_2D_FORWARD [5,{0}] [5] [5] [5] [5]~0.1:2 [5,{0}] [5] [5] 0.8 1e-5 1",
          "BATCH_NORM_2D_FORWARD [3,{0}] [3] [3] [3] [3]~0.1:2 [3,{0}] [3] [3] 0.8 0.01 0",
          "BATCH_NORM_2D_BACKWARD [3,{0}] [3,{0}] [3] [3] [3]~0.5:2 [3,{0}] [3] [3]",
      },
      fmt::format("{},{}", height, width), width, fmt::format("{},{}", height - 1, width - 2),
      (height - 1) * (width - 2));
}

// Every window starts inside x, so the last ones overhang it unless the sizes divide evenly.
void add_pools(Cases& cases, int height, int width, int size, int stride) {
  const auto windows = [stride](int extent) { return (extent + stride - 1) / stride; };
  add(cases,
      {
          "MAX_POOL_1D_FORWARD [{0}]#-9:-1 [{1}] [{1}] {4}",
          "MAX_POOL_1D_BACKWARD [{1}] [{1}]#-2:{0} [{0}]",
          "MAX_POOL_2D_FORWARD {2}#-30:-1 {3} {3} {4}",
          "MAX_POOL_2D_BACKWARD {3} {3}#-2:{0} {2}",
          "AVG_POOL_2D_FORWARD {2} {3} {4}",
          "AVG_POOL_2D_BACKWARD {3} {2} {4}",
      },
      height * width, windows(height * width), fmt::format("[{},{}]", height, width),
      fmt::format("[{},{}]", windows(height), windows(width)), fmt::format("{} {}", size, stride));
}

void add_attention(Cases& cases, int seq, int half) {
  add(cases,
      {
          "CAUSAL_MASK_FORWARD [2,3,{0},{0}] [2,3,{0},{0}] 2 3 {0}",
          "CAUSAL_MASK_BACKWARD [6,{0},{0}] [6,{0},{0}] 3 2 {0}",
          "ROPE_FORWARD [2,{0},3,{2}] [{0},{1}] [{0},{1}] [2,{0},3,{2}] 2 {0} 3 {2}",
          "ROPE_FORWARD [{0},{2}] [{3},{2}] [{3},{2}] [{0},{2}] 1 {0} 1 {2}",
          "ROPE_BACKWARD [2,{0},3,{2}] [{3},{2}] [{3},{2}] [2,{0},3,{2}] 2 {0} 3 {2}",
      },
      seq, half, 2 * half, seq + 2);
}

void add_markov_chains(Cases& cases, int length) {
  add(cases,
      {
          "MARKOV_COUNT [{0}]#0:2 [9,3]#0:5 2 3",
          "MARKOV_COUNT [{0}]~-2:8 [7,7]#0:5 1 7",
          "MARKOV_PREDICT [{0},3]#0:2 [27,3] [{0},3] 3 3",
          "MARKOV_PREDICT [{0},1]~-2:19 [17,17] [{0},17] 1 17",
      },
      length);
}

// Inputs have an output's shape here, so that the tests of aliasing reach these opcodes too.
void add_squares(Cases& cases, int size) {
  add(cases,
      {
          "MATMUL {0} {0} {0} 0 0 1 0 0",
          "MATMUL {0} {0} {0} 1 0 1 1 0",
          "MATMUL {0} {0} {0} 0 1 0.5 0.25 1",
          "MATMUL {0} [{1}] [{1}] 0 0 1 1 0",
          "MATMUL [1,{1}] {0} [1,{1}] 0 0 1 0 0",
          "MATMUL_BIAS_RELU_FORWARD {0} {0} [{1}] {0} {0}",
          "TRANSPOSE {0} {0}",
          "EMBEDDING_FORWARD [{1}]#0:{1} {0} {0}",
          "EMBEDDING_BACKWARD {0} [{1}]#0:{1} {0}",
          "MAX_POOL_2D_BACKWARD {0} {0}#0:99 {0}",
          "MARKOV_PREDICT [{1},1]#0:{1} {0} {0} 1 {1}",
          "LOAD_SAMPLE {0} {0} 0",
          "STORE_SAMPLE {0} {0} 0",
          "SLICE_COLUMN {0} {0} 0 {1}",
          "SLICE_COLUMN_BACKWARD {0} {0} 0 {1}",
          "STACK_ROWS {0} {0} 0",
          "STACK_ROWS_BACKWARD {0} {0} 0",
          "PAD2D {0} {0} 0 0 0 0",
          "CONCATENATE_BACKWARD [{1},{2}] {0} {0} 1 {1}",
          "CONCATENATE_BACKWARD [{2},{1}] {0} {0} 0 {1}",
      },
      fmt::format("[{0},{0}]", size), size, 2 * size);
}

}  // namespace

Cases small_cases() {
  Cases cases;
  for (const int count :
       Sizes{37, 1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 65, 129, 1025}) {
    add_elementwise(cases, fmt::format("[{}]", count));
    add_means(cases, fmt::format("[{}]", count));
    add_channels(cases, count);
  }
  for (const char* shape : {"[]", "[2,3,5]", "[2,1,2,1,2,1,2,3]"}) {
    add_elementwise(cases, shape);
    add_means(cases, shape);
  }
  for (const auto& [rows, columns] : SizePairs{{5, 19},
                                               {1, 1},
                                               {1, 33},
                                               {33, 1},
                                               {9, 2},
                                               {7, 3},
                                               {4, 4},
                                               {17, 7},
                                               {8, 8},
                                               {3, 9},
                                               {19, 15},
                                               {16, 16},
                                               {15, 17},
                                               {33, 31},
                                               {2, 65},
                                               {3, 131},
                                               {0, 5}}) {
    add_matrices(cases, rows, columns);
    add_rows(cases, rows, columns);
  }
  for (const auto& [height, width] :
       SizePairs{{5, 7}, {2, 3}, {9, 16}, {4, 17}, {7, 18}, {3, 67}}) {
    add_images(cases, height, width);
    for (const auto& [size, stride] : SizePairs{{2, 2}, {3, 1}, {3, 2}, {2, 3}, {1, 1}, {5, 5}}) {
      add_pools(cases, height, width, size, stride);
    }
  }
  for (const auto& [seq, half] : SizePairs{{5, 3}, {1, 1}, {8, 4}, {9, 9}, {17, 16}, {33, 17}}) {
    add_attention(cases, seq, half);
  }
  for (const int length : Sizes{41, 1, 2, 3, 0}) add_markov_chains(cases, length);
  for (const int size : Sizes{3, 17}) add_squares(cases, size);

  add_elementwise(cases, "[0]");
  add_elementwise(cases, "[3,0,2]");
  add_channels(cases, 0);
  add_matrices(cases, 3, 0);
  add_pools(cases, 0, 4, 2, 2);
  return cases;
}

Cases large_cases() {
  Cases cases;
  add_elementwise(cases, "[150001]");
  add_means(cases, "[150001]");
  add_channels(cases, 70001);
  for (const auto& [rows, columns] : SizePairs{{389, 263}, {3, 33331}, {20011, 5}}) {
    add_matrices(cases, rows, columns);
    add_rows(cases, rows, columns);
  }
  add_images(cases, 131, 259);
  add_pools(cases, 391, 389, 2, 2);
  add_pools(cases, 261, 259, 3, 1);
  add_attention(cases, 161, 67);
  add_markov_chains(cases, 30011);
  add_squares(cases, 149);
  return cases;
}

Cases one_case_per_opcode() {
  Cases cases;
  std::set<std::string> seen;
  for (const std::string& text : small_cases()) {
    if (seen.insert(text.substr(0, text.find(' '))).second) cases.push_back(text);
  }
  return cases;
}

}  // namespace capstan::test
