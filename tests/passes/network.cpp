#include "passes/network.h"

#include <algorithm>
#include <cmath>

#include "support/text.h"

namespace capstan::test {
namespace {

Tape expand(const std::string& pattern, const std::vector<Variable>& inputs, const Variable& y) {
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
    } else {
      const char key = pattern[++i];
      text += key == 'y' ? y.name : inputs.at(static_cast<size_t>(key - '0')).name;
    }
  }
  return parse_tape(text);
}

}  // namespace

Variable Network::input(const Shape& shape, float scale) {
  return variables_.emplace_back(
      Variable{prefix_ + std::to_string(variables_.size()), shape, scale});
}

// The scale keeps a signal's size about the same from layer to layer.
Variable Network::weight(const Shape& shape, int fan_in) {
  return weights_.emplace_back(input(shape, 1.5F / std::sqrt(static_cast<float>(fan_in))));
}

Variable Network::product(const Variable& a, const Variable& b) {
  return apply("MATMUL $0 $1 $y 0 0 1 0 0",
               "MATMUL $y_grad $1 $0_grad 0 1 1 1 0; MATMUL $0 $y_grad $1_grad 1 0 1 1 0", {a, b},
               b.shape.size() == 1 ? Shape{a.shape[0]} : Shape{a.shape[0], b.shape[1]});
}

Variable Network::add(const Variable& a, const Variable& b) {
  return apply("ADD $0 $1 $y", "ADD_INTO $y_grad $0_grad; ADD_INTO $y_grad $1_grad", {a, b},
               a.shape);
}

Variable Network::add_bias(const Variable& x, const Variable& bias) {
  return apply("BROADCAST_ADD $0 $1 $y",
               "ADD_INTO $y_grad $0_grad; SUM_REDUCE_COLUMNS $y_grad $2; ADD_INTO $2 $1_grad",
               {x, bias, input(bias.shape)}, x.shape);
}

Variable Network::multiply(const Variable& a, const Variable& b) {
  return apply("MULTIPLY $0 $1 $y",
               "MULTIPLY_BACKWARD $y_grad $1 $0_grad; MULTIPLY_BACKWARD $y_grad $0 $1_grad", {a, b},
               a.shape);
}

Variable Network::scale(const Variable& x, float factor) {
  return apply(fmt::format("SCALE_MATRIX $0 $y {}", factor),
               fmt::format("SCALE_MATRIX_BACKWARD $y_grad $0_grad {}", factor), {x}, x.shape);
}

Variable Network::activate(const std::string& function, const Variable& x) {
  const bool has_suffix = function == "GELU" || function == "SOFTMAX";
  std::string saved = "$y $y_grad";
  if (function == "RELU" || function == "GELU") saved = "$0 $y_grad";
  if (function == "SOFTMAX") saved = "$y_grad $y";
  return apply(fmt::format("{}{} $0 $y", function, has_suffix ? "_FORWARD" : ""),
               fmt::format("{}_BACKWARD {} $0_grad", function, saved), {x}, x.shape);
}

// The large eps keeps short rows well conditioned.
Variable Network::layer_norm(const Variable& x) {
  return apply("LAYER_NORM_FORWARD $0 $1 $2 $y $3 $4 0.1",
               "LAYER_NORM_BACKWARD $y_grad $0 $1 $3 $4 $0_grad $1_grad $2_grad",
               {x, weight({x.shape[1]}, 2), weight({x.shape[1]}, 9), input({x.shape[0]}),
                input({x.shape[0]})},
               x.shape);
}

Variable Network::dropout(const Variable& x, int seed) {
  return apply(fmt::format("DROPOUT_FORWARD $0 $y $1 0.{} {}", seed % 5, seed),
               "DROPOUT_BACKWARD $y_grad $1 $0_grad", {x, input(x.shape)}, x.shape);
}

Variable Network::reshape(const Variable& x, const Shape& shape) {
  return apply("COPY $0 $y", "ADD_INTO $y_grad $0_grad", {x}, shape);
}

Variable Network::transpose(const Variable& x) {
  return apply("TRANSPOSE $0 $y", "TRANSPOSE $y_grad $1; ADD_INTO $1 $0_grad", {x, input(x.shape)},
               {x.shape[1], x.shape[0]});
}

Variable Network::row(const Variable& x, int index, const Shape& shape) {
  return apply(fmt::format("SLICE_ROW $0 $y {}", index),
               fmt::format("SLICE_ROW_BACKWARD $y_grad $0_grad {}", index), {x}, shape);
}

Variable Network::columns(const Variable& x, int start, int end) {
  return apply(fmt::format("SLICE_COLUMN $0 $y {} {}", start, end),
               fmt::format("SLICE_COLUMN_BACKWARD $y_grad $0_grad {} {}", start, end), {x},
               {x.shape[0], end - start});
}

Variable Network::concatenate(const Variable& a, const Variable& b) {
  Shape shape = a.shape;
  shape.back() += b.shape.back();
  const size_t axis = shape.size() - 1;
  return apply(
      fmt::format("CONCATENATE $0 $1 $y {}", axis),
      fmt::format("CONCATENATE_BACKWARD $y_grad $0_grad $1_grad {} {}", axis, a.shape.back()),
      {a, b}, shape);
}

Variable Network::stack(const std::vector<Variable>& rows) {
  std::vector<std::string> names(rows.size());
  std::ranges::transform(rows, names.begin(), &Variable::name);
  return apply(fmt::format("STACK_ROWS {} $y 0", join(names, "+")),
               fmt::format("STACK_ROWS_BACKWARD $y_grad {}_grad 0", join(names, "_grad+")), {},
               {static_cast<int32_t>(rows.size()), rows.at(0).shape.back()});
}

Variable Network::convolve(const Variable& image, int channels) {
  const int inputs = image.shape[0];
  const std::string geometry = fmt::format("{} {} 3 3 1 1 1 1", inputs, channels);
  return apply("CONV2D_MULTI_FORWARD $0 $1 $2 $y " + geometry,
               fmt::format("CONV2D_MULTI_BACKWARD_INPUT $y_grad $1 $0_grad {0};"
                           "CONV2D_MULTI_BACKWARD_WEIGHT $0 $y_grad $1_grad $2_grad {0}",
                           geometry),
               {image, weight({channels, inputs, 3, 3}, 9 * inputs), weight({channels}, 9)},
               {channels, image.shape[1], image.shape[2]});
}

Variable Network::average_pool(const Variable& x) {
  return apply("AVG_POOL_2D_FORWARD $0 $y 2 2", "AVG_POOL_2D_BACKWARD $y_grad $0_grad 2 2", {x},
               {(x.shape[0] + 1) / 2, (x.shape[1] + 1) / 2});
}

Variable Network::apply(const std::string& forward, const std::string& backward,
                        const std::vector<Variable>& inputs, const Shape& shape) {
  Variable y = input(shape);
  const Tape ahead = expand(forward, inputs, y);
  const Tape back = expand(backward, inputs, y);
  forward_.insert(forward_.end(), ahead.begin(), ahead.end());
  reversed_backward_.insert(reversed_backward_.end(), back.rbegin(), back.rend());
  return y;
}

}  // namespace capstan::test
