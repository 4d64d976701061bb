#include "passes/architectures.h"

#include <array>

namespace capstan::test {
namespace {

// Arguments that record layers are never nested side by side: C++ leaves their order open, and a
// seed must give the same tape under every compiler.
class Architect {
 public:
  Architect(Network& network, const Sizes& sizes, Random& structure, Random& scalars)
      : net_(network), sizes_(sizes), structure_(structure), scalars_(scalars) {}

  Variable perceptron() {
    Variable x = net_.input({sizes_.rows, sizes_.features});
    for (int layer = structure_.between(1, 3); layer > 0; --layer) {
      x = dense(x, sizes_.hidden);
      x = net_.add_bias(x, net_.weight({sizes_.hidden}, 9));
      x = net_.activate(structure_.pick({"RELU", "GELU", "TANH", "SIGMOID"}), x);
      if (structure_.percent(25)) x = net_.dropout(x, scalars_.between(0, 9999));
    }
    return x;
  }

  Variable recurrence() {
    as_rows_ = structure_.percent(50);
    joined_ = structure_.percent(50);
    const bool is_lstm = structure_.percent(50);
    const bool in_order = structure_.percent(70);
    const int steps = structure_.between(2, 9);
    // A product is cut at the joint only if the input meets enough of the matrix.
    if (joined_ && structure_.percent(50)) sizes_.features += 2048 / sizes_.hidden;
    std::vector<Gate> gates;
    for (int i = is_lstm ? 4 : 1; i > 0; --i) gates.push_back(new_gate());

    const Variable sequence = net_.input({steps, sizes_.features});
    Variable h = net_.input(vector_shape(sizes_.hidden));
    Variable cell = net_.input(h.shape);
    std::vector<Variable> states;
    for (int step = 0; step < steps; ++step) {
      const int index = in_order ? step : scalars_.between(0, steps - 1);
      const Variable x = net_.row(sequence, index, vector_shape(sizes_.features));
      const std::vector<Variable> open = open_gates(gates, h, x);
      h = open[0];
      if (is_lstm) {
        const Variable kept = net_.multiply(open[1], cell);
        cell = net_.add(kept, net_.multiply(open[2], open[0]));
        h = net_.multiply(open[3], net_.activate("TANH", cell));
      }
      states.push_back(h);
    }
    return structure_.percent(50) ? net_.stack(states) : h;
  }

  // A few rows times a matrix that is large enough to be cut into two, four or eight layers.
  Variable deep_product() {
    const int elements = structure_.pick({25'000, 25'000, 25'000, 25'000, 400'000, 800'000});
    const int width = sizes_.hidden + (elements / 4000);
    const Variable x = net_.input({1 + (sizes_.rows % 7), sizes_.features + (elements / width)});
    return net_.activate("TANH", dense(x, width));
  }

  Variable attention() {
    const Variable x = net_.input({sizes_.rows, sizes_.features});
    const int heads = structure_.between(1, 3);
    const int width = (sizes_.hidden + heads - 1) / heads;
    const bool sliced = structure_.percent(50);
    std::array<Variable, 3> wide;
    if (sliced) {
      for (Variable& projection : wide) projection = dense(x, heads * width);
    }
    Variable joined;
    for (int head = 0; head < heads; ++head) {
      std::array<Variable, 3> qkv;
      for (size_t i = 0; i < qkv.size(); ++i) {
        qkv[i] = sliced ? net_.columns(wide[i], head * width, (head + 1) * width) : dense(x, width);
      }
      const Variable scores =
          net_.scale(net_.product(qkv[0], net_.transpose(qkv[1])), scalars_.uniform(0.1F, 0.4F));
      const Variable mixed = net_.product(net_.activate("SOFTMAX", scores), qkv[2]);
      joined = head == 0 ? mixed : net_.concatenate(joined, mixed);
    }
    return net_.layer_norm(net_.add(x, dense(joined, sizes_.features)));
  }

  Variable convolution() {
    const int channels = 1 + (sizes_.hidden % 7);
    const int width = 1 + (sizes_.features % 41);
    Variable x = net_.input({2, sizes_.rows, width});
    for (int layer = structure_.between(1, 2); layer > 0; --layer) {
      x = net_.activate(structure_.pick({"RELU", "TANH"}), net_.convolve(x, channels));
    }
    return dense(net_.average_pool(net_.reshape(x, {channels * sizes_.rows, width})), 3);
  }

  // No layers: only tensors that fit each other in many ways, for random instructions to use.
  Variable loose_tensors() {
    const auto [rows, features, hidden] = sizes_;
    for (const Shape& shape : std::vector<Shape>{
             {hidden, features}, {rows, hidden}, {rows, features}, {features}, {hidden}}) {
      net_.weight(shape, hidden);
      for (int i = shape.size() == 1 ? 6 : 1; i > 0; --i) net_.input(shape);
    }
    return net_.input({rows, hidden});
  }

 private:
  struct Gate {
    // When the state and the input are joined, this weighs both.
    Variable on_state;
    Variable on_input;
    Variable bias;
  };

  Variable dense(const Variable& x, int width) {
    return net_.product(x, net_.weight({x.shape[1], width}, x.shape[1]));
  }

  [[nodiscard]] Shape vector_shape(int size) const {
    return as_rows_ ? Shape{1, size} : Shape{size};
  }

  Variable gate_weight(int fan_in) {
    return net_.weight(as_rows_ ? Shape{fan_in, sizes_.hidden} : Shape{sizes_.hidden, fan_in},
                       fan_in);
  }

  Gate new_gate() {
    return {gate_weight(sizes_.hidden + (joined_ ? sizes_.features : 0)),
            joined_ ? Variable{} : gate_weight(sizes_.features),
            net_.weight(vector_shape(sizes_.hidden), 9)};
  }

  Variable weigh(const Variable& weight, const Variable& x) {
    return as_rows_ ? net_.product(x, weight) : net_.product(weight, x);
  }

  std::vector<Variable> open_gates(const std::vector<Gate>& gates, const Variable& h,
                                   const Variable& x) {
    const Variable state = joined_ ? net_.concatenate(h, x) : h;
    std::vector<Variable> open;
    for (const Gate& gate : gates) {
      Variable sum = weigh(gate.on_state, state);
      if (!joined_) sum = net_.add(sum, weigh(gate.on_input, x));
      sum = as_rows_ && joined_ ? net_.add_bias(sum, gate.bias) : net_.add(sum, gate.bias);
      open.push_back(net_.activate(open.empty() ? "TANH" : "SIGMOID", sum));
    }
    return open;
  }

  Network& net_;
  Sizes sizes_;
  Random& structure_;
  Random& scalars_;
  // Whether a recurrence computes x W on [1,n] rows, or W x on columns of rank 1.
  bool as_rows_ = false;
  bool joined_ = false;
};

}  // namespace

Variable add_random_architecture(Network& network, const Sizes& sizes, Random& structure,
                                 Random& scalars) {
  Architect architect(network, sizes, structure, scalars);
  const auto build =
      structure.pick({&Architect::perceptron, &Architect::recurrence, &Architect::recurrence,
                      &Architect::recurrence, &Architect::recurrence, &Architect::attention,
                      &Architect::convolution, &Architect::loose_tensors, &Architect::loose_tensors,
                      &Architect::loose_tensors, &Architect::deep_product});
  return (architect.*build)();
}

}  // namespace capstan::test
