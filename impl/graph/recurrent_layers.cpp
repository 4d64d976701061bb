#include <cmath>
#include <string>
#include <vector>

#include "base/error.h"
#include "graph/layers.h"

namespace capstan {
namespace {

enum class Cell : uint8_t { kLstm, kGru };

// Each gate has products of its own rather than a slice of one. All of a step's work is then cut
// alike, by hidden unit or by sample, and threads meet only once a step.
class Recurrent final : public Layer {
 public:
  Recurrent(Session& session, Cell cell, const RecurrentShape& shape)
      : Layer(cell == Cell::kLstm ? "lstm" : "gru", cell == Cell::kLstm ? 3 : 2),
        cell_(cell),
        inputs_(within("inputs", shape.inputs, 1)),
        hidden_(within("hidden", shape.hidden, 1)),
        directions_(shape.bidirectional ? 2 : 1) {
    const int64_t rows = gate_count() * hidden_;
    const double bound = 1 / std::sqrt(static_cast<double>(hidden_));
    for (int64_t index = 0; index < within("layers", shape.layers, 1, kMaxLayerDepth) * directions_;
         ++index) {
      const auto add = [&](const char* name, const Dims& extents) {
        return add_weight(
            text("{}_l{}{}", name, index / directions_, index % directions_ == 1 ? "_reverse" : ""),
            uniform_weight(session, extents, bound));
      };
      const int64_t width = index < directions_ ? inputs_ : directions_ * hidden_;
      sweeps_.push_back({add("weight_ih", {rows, width}), add("weight_hh", {rows, hidden_}),
                         add("bias_ih", {rows}), add("bias_hh", {rows})});
    }
  }

 private:
  // The weights of one direction of one layer.
  struct Sweep {
    TypedTensor input_weight;
    TypedTensor state_weight;
    TypedTensor input_bias;
    TypedTensor state_bias;
  };

  int64_t gate_count() const { return cell_ == Cell::kLstm ? 4 : 3; }

  Values by_gate(Recording& recording, const TypedTensor& weight) const {
    return call_many("split", {recording.read(weight)}, joined({0}, Dims(gate_count(), hidden_)));
  }

  // `drives` and `echoes` are each gate's products with the input and with h.
  void step(const Values& drives, const Values& echoes, const Value& candidate_bias,
            Values& state) const {
    const auto gate = [&](const char* activation, size_t n) {
      return call(activation, {echoes[n] + drives[n]});
    };
    if (cell_ == Cell::kLstm) {
      const Value kept = gate("sigmoid", 1) * state[1];
      state[1] = kept + gate("sigmoid", 0) * gate("tanh", 2);
      state[0] = gate("sigmoid", 3) * call("tanh", {state[1]});
    } else {
      const Value candidate =
          call("tanh", {drives[2] + gate("sigmoid", 0) * (echoes[2] + candidate_bias)});
      state[0] = candidate + gate("sigmoid", 1) * (state[0] - candidate);
    }
  }

  // x is [steps, batch, width]. Returns h at each step, and leaves the last state in `state`.
  Value run_sweep(Recording& recording, const Sweep& sweep, const Value& x, bool reversed,
                  Values& state) const {
    const Values input_weights = by_gate(recording, sweep.input_weight);
    const Values input_biases = by_gate(recording, sweep.input_bias);
    const Values state_biases = by_gate(recording, sweep.state_bias);
    Values state_weights = by_gate(recording, sweep.state_weight);
    // A batch of more than a few would have the matrix transposed at every step, so that is done
    // once.
    const bool turns = x.extent(1) > 4;
    std::vector<Values> all_drives;
    for (size_t n = 0; n < state_weights.size(); ++n) {
      const bool inside_reset = cell_ == Cell::kGru && n == 2;
      const Value bias = inside_reset ? input_biases[n] : input_biases[n] + state_biases[n];
      all_drives.push_back(call_many("unstack", {call("linear", {x, input_weights[n], bias})}));
      if (turns) state_weights[n] = call("contiguous", {transpose(state_weights[n])});
    }
    state[0] = call("contiguous", {state[0]});
    const int64_t steps = x.extent(0);
    Values outputs(steps);
    for (int64_t count = 0; count < steps; ++count) {
      const int64_t t = reversed ? steps - 1 - count : count;
      Values drives;
      Values echoes;
      for (size_t n = 0; n < state_weights.size(); ++n) {
        drives.push_back(all_drives[n][t]);
        echoes.push_back(call(turns ? "matmul" : "linear", {state[0], state_weights[n]}));
      }
      step(drives, echoes, state_biases[2], state);
      outputs[t] = state[0];
    }
    return call("stack", outputs);
  }

  // Its slice for each sweep.
  Values initial_state(const Value& given, const Value& x, bool batched) const {
    const Dims shape{std::ssize(sweeps_), x.extent(1), hidden_};
    if (!given.present())
      return call_many("unstack", {full(*x.graph, {DType::kFloat32, shape}, 0)});
    expect_shape("the initial state", given.type(), batched ? shape : Dims{shape[0], hidden_});
    return call_many("unstack", {reshape(given, shape)});
  }

  Values record(Recording& recording, const Values& inputs) const override {
    const Value& given = inputs[0];
    const bool batched = given.rank() == 3;
    if ((!batched && given.rank() != 2) || given.extent(-1) != inputs_ || given.extent(-2) == 0) {
      fail(Status::kShapeMismatch,
           "x is {} but must be [batch, steps, {}] or [steps, {}], with a step or more",
           given.type().to_string(), inputs_, inputs_);
    }
    Value x =
        batched ? call("contiguous", {move_axis(given, 1, 0)}) : call("expand_dims", {given}, {1});
    std::vector<Values> states;  // h and perhaps c, each by sweep
    for (size_t i = 1; i < inputs.size(); ++i)
      states.push_back(initial_state(inputs[i], x, batched));
    Values outputs;
    for (size_t index = 0; index < sweeps_.size(); ++index) {
      Values state;
      for (const Values& part : states) state.push_back(part[index]);
      outputs.push_back(run_sweep(recording, sweeps_[index], x, !outputs.empty(), state));
      for (size_t i = 0; i < states.size(); ++i) states[i][index] = state[i];
      if (std::ssize(outputs) < directions_) continue;
      x = directions_ == 1 ? outputs[0] : call("concat", outputs, {2});
      outputs.clear();
    }
    Values results{batched ? move_axis(x, 1, 0) : call("squeeze", {x}, {1})};
    for (const Values& part : states) results.push_back(call(batched ? "stack" : "concat", part));
    return results;
  }

  Cell cell_;
  int64_t inputs_;
  int64_t hidden_;
  int64_t directions_;
  std::vector<Sweep> sweeps_;
};

}  // namespace

LayerPointer make_lstm(Session& session, const RecurrentShape& shape) {
  return std::make_shared<Recurrent>(session, Cell::kLstm, shape);
}

LayerPointer make_gru(Session& session, const RecurrentShape& shape) {
  return std::make_shared<Recurrent>(session, Cell::kGru, shape);
}

}  // namespace capstan
