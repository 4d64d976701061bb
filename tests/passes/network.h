// Records layers as the client does: forward instructions, and backward ones in reverse order.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "support/assembler.h"
#include "support/tensor.h"

namespace capstan::test {

struct Variable {
  std::string name;
  Shape shape;
  // Its values are drawn from [-scale, scale].
  float scale = 1;

  [[nodiscard]] std::string grad() const { return name + "_grad"; }
};

class Network {
 public:
  explicit Network(std::string prefix) : prefix_(std::move(prefix)) {}

  Variable input(const Shape& shape, float scale = 1);
  Variable weight(const Shape& shape, int fan_in);

  Variable product(const Variable& a, const Variable& b);
  Variable add(const Variable& a, const Variable& b);
  Variable add_bias(const Variable& x, const Variable& bias);
  Variable multiply(const Variable& a, const Variable& b);
  Variable scale(const Variable& x, float factor);
  // One of RELU, SIGMOID, TANH, GELU and SOFTMAX.
  Variable activate(const std::string& function, const Variable& x);
  Variable layer_norm(const Variable& x);
  Variable dropout(const Variable& x, int seed);

  Variable reshape(const Variable& x, const Shape& shape);
  Variable transpose(const Variable& x);
  Variable row(const Variable& x, int index, const Shape& shape);
  Variable columns(const Variable& x, int start, int end);
  // Along the last axis of two vectors or two matrices.
  Variable concatenate(const Variable& a, const Variable& b);
  Variable stack(const std::vector<Variable>& rows);
  Variable convolve(const Variable& image, int channels);
  Variable average_pool(const Variable& x);

  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }
  [[nodiscard]] const std::vector<Variable>& weights() const { return weights_; }
  [[nodiscard]] const Tape& forward() const { return forward_; }
  [[nodiscard]] Tape backward() const {
    return {reversed_backward_.rbegin(), reversed_backward_.rend()};
  }

 private:
  // Records a layer and returns its output. In the two patterns, $0, $1... stand for the inputs
  // and $y for the output.
  Variable apply(const std::string& forward, const std::string& backward,
                 const std::vector<Variable>& inputs, const Shape& shape);

  std::string prefix_;
  std::vector<Variable> variables_;
  std::vector<Variable> weights_;
  Tape forward_;
  Tape reversed_backward_;
};

}  // namespace capstan::test
