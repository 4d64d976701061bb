#include "graph/frozen.h"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_set>
#include <utility>

#include "base/sizes.h"

namespace capstan {
namespace {

using Step = Graph::Step;

constexpr int64_t kFewestWeights = 4096;  // that are worth packing
constexpr int64_t kFewestRows = 4;        // below which a product is best done by dots
constexpr int64_t kMostWeights = 1 << 28;
constexpr int kLongestDerivation = 32;

// Who makes and who uses each value that the assignments need, and which values cannot change.
class Survey {
 public:
  Survey(const Graph& graph, const std::unordered_map<int32_t, TypedTensor>& steady,
         std::span<const Assignment> assignments)
      : needed(needed_steps(graph, assignments)), graph_(graph), values_(graph.value_count()) {
    for (const auto& [leaf, tensor] : steady) values_[leaf] = {.depth = 0, .has_weights = true};
    for (const Assignment& assignment : assignments) values_[assignment.value.id].uses += 2;
    for (size_t index = 0; index < needed.size(); ++index) {
      if (needed[index]) visit(index);
    }
  }

  bool is_steady(const Value& x) const {
    return !x.present() || values_[x.id].depth <= kLongestDerivation;
  }
  bool is_weight(const Value& x) const { return is_steady(x) && values_[x.id].has_weights; }
  bool is_used(const Value& x) const { return values_[x.id].uses > 0; }
  const Step* maker(const Value& x) const {
    const std::optional<size_t> index = values_[x.id].maker;
    return index ? &graph_.steps()[*index] : nullptr;
  }
  std::optional<size_t> only_user(const Value& x) const {
    return values_[x.id].uses == 1 ? values_[x.id].user : std::nullopt;
  }

  std::vector<bool> needed;

 private:
  struct Facts {
    int depth = kLongestDerivation + 1;  // in steps from steady leaves
    bool has_weights = false;
    int64_t uses = 0;
    std::optional<size_t> maker;
    std::optional<size_t> user;
  };

  void visit(size_t index) {
    const Step& step = graph_.steps()[index];
    Facts made{.depth = step.attributes.launch ? kLongestDerivation + 1 : 0};
    for (const Value& x : step.inputs) {
      if (!x.present()) continue;
      Facts& input = values_[x.id];
      ++input.uses;
      input.user = index;
      made.depth = std::max(made.depth, input.depth + 1);
      made.has_weights = made.has_weights || input.has_weights;
    }
    for (const Value& y : step.outputs) {
      Facts& output = values_[y.id];
      output = {made.depth, made.has_weights, output.uses, index};
    }
  }

  const Graph& graph_;
  std::vector<Facts> values_;
};

// A product or a convolution, with the steps after it that its kernel can do too.
struct Chain {
  size_t last;  // step
  Value result;
  Value bias;
  const Step* norm = nullptr;
  Value residual;
  bool rectifies = false;
};

// [depth, outputs] to a row for each panel.
Value in_panels(const Value& weights, int64_t width) {
  const int64_t outputs = weights.extent(1);
  const Value padded = outputs % width == 0
                           ? weights
                           : call("pad", {weights}, {0, 0, 0, round_up(outputs, width) - outputs});
  return call("flatten", {move_axis(reshape(padded, {weights.extent(0), -1, width}), 1, 0)});
}

// [3, 3, inputs, outputs] to [36, inputs * outputs], for the points in cpu/kernels/winograd.cpp.
Value at_winograd_points(Preparation& preparation, const Value& taps) {
  constexpr std::array<std::array<double, 3>, 6> kPowers{
      {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 24}}};
  std::vector<float> table;
  for (size_t point = 0; point < 36; ++point) {
    for (size_t tap = 0; tap < 9; ++tap)
      table.push_back(static_cast<float>(kPowers[point / 6][tap / 3] * kPowers[point % 6][tap % 3] /
                                         (24 * 24)));
  }
  return call("matmul", {preparation.table({DType::kFloat32, {36, 9}}, table.data()),
                         reshape(taps, {9, -1})});
}

bool suits_winograd(const Step& conv) {
  // About how many multiplications a weight must serve to hide the time that it takes to fetch.
  constexpr int64_t kFetch = 20;
  constexpr int64_t kFewestChannels = 32;
  const Dims& weight = conv.inputs[1].shape();
  const Dims& y = conv.outputs[0].shape();
  const Dims& ints = conv.attributes.ints;
  const int64_t squares = y[0] * divide_up(y[2], kWinogradSide) * divide_up(y[3], kWinogradSide);
  return weight[2] == 3 && weight[3] == 3 && ints[0] * ints[1] == 1 && ints[4] * ints[5] == 1 &&
         std::min(weight[0], weight[1]) >= kFewestChannels && weight[1] <= kMostWinogradChannels &&
         5 * std::max(squares, kFetch) < y[0] * y[2] * y[3];
}

class Packer {
 public:
  Packer(Session& session, Recording& recording,
         const std::unordered_map<int32_t, TypedTensor>& steady,
         std::span<const Assignment> assignments)
      : session_(session),
        recording_(recording),
        graph_(recording.graph()),
        steady_(steady),
        survey_(graph_, steady, assignments),
        claimed_(graph_.steps().size()) {}

  std::vector<std::shared_ptr<Preparation>> run() && {
    const std::unordered_set<int32_t> trained_through = read_by_gradients();
    for (size_t index = 0; index < claimed_.size(); ++index) {
      const Step& step = graph_.steps()[index];
      if (!survey_.needed[index]) continue;
      if (step.op->name == "conv2d" && step.attributes.ints[6] == 1 && is_packable(step)) {
        pack_convolution(index);
      } else if (step.op->name == "matrix_product" && step.attributes.ints[0] != 0 &&
                 step.inputs[1].rank() == 2 && is_packable(step) &&
                 !trained_through.contains(step.inputs[1].id)) {
        pack_product(index);
      } else if (step.op->name == "max_pool_with_places" && !survey_.is_used(step.outputs[1]) &&
                 pixels_.contains(step.inputs[0].id)) {
        substitute(index, "max_pool_pixels", step.inputs, step.attributes.ints, step.outputs[0]);
      }
    }
    return std::move(preparations_);
  }

 private:
  static bool is_single(const Value& x) { return !x.present() || x.dtype() == DType::kFloat32; }

  // A gradient reads a weight as it is, and a second copy would gain a training step little.
  std::unordered_set<int32_t> read_by_gradients() const {
    std::unordered_set<int32_t> weights;
    for (size_t index = 0; index < claimed_.size(); ++index) {
      const Step& step = graph_.steps()[index];
      if (survey_.needed[index] && step.op->name == "matrix_product" &&
          step.attributes.ints[0] == 0) {
        weights.insert(step.inputs[1].id);
      }
    }
    return weights;
  }

  bool is_packable(const Step& step) const {
    const Value& weight = step.inputs[1];
    const int64_t count = weight.type().elements();
    const size_t most_bytes = 4 * weight.type().bytes();
    return std::ranges::all_of(step.inputs, is_single) && !survey_.is_steady(step.inputs[0]) &&
           survey_.is_weight(weight) && survey_.is_steady(step.inputs.back()) &&
           count >= kFewestWeights && count <= kMostWeights &&
           2 * weight.extent(0) >= panel_width() &&
           session_.executor().keepable(most_bytes) == most_bytes &&
           step.inputs[0].type().elements() > 0 &&
           step.outputs[0].type().elements() >= kFewestRows * weight.extent(0);
  }

  int64_t panel_width() const { return session_.executor().backend().panel_width(); }

  // Takes in the only step that uses the chain's result, if it is that op and `accept` agrees.
  template <class Accept>
  bool take_in(Chain& chain, std::string_view op, Accept accept) {
    const std::optional<size_t> user = survey_.only_user(chain.result);
    if (!user || claimed_[*user]) return false;
    const Step& step = graph_.steps()[*user];
    if (step.op->name != op || !std::ranges::all_of(step.inputs, is_single)) return false;
    if (op != "reshape" && step.outputs[0].type() != chain.result.type()) return false;
    if (!accept(step,
                step.inputs.back().id != chain.result.id ? step.inputs.back() : step.inputs[0]))
      return false;
    claimed_[chain.last = *user] = true;
    chain.result = step.outputs[0];
    return true;
  }

  static bool always(const Step& /*step*/, const Value& /*other*/) { return true; }

  // Each value that a caller was handed has an alias.
  void skip_aliases(Chain& chain) {
    while (take_in(chain, "alias", always)) continue;
  }

  template <class Accept>
  bool extend(Chain& chain, std::string_view op, Accept accept) {
    skip_aliases(chain);
    return take_in(chain, op, accept);
  }

  void add_ending(Chain& chain) {
    extend(chain, "add", [&](const Step& /*step*/, const Value& other) {
      if (other.type() == chain.result.type()) chain.residual = other;
      return chain.residual.present();
    });
    chain.rectifies = extend(chain, "relu", always);
    skip_aliases(chain);
  }

  void pack_product(size_t index) {
    const Step& product = graph_.steps()[index];
    const int64_t outputs = product.inputs[1].extent(0);
    Chain chain{index, product.outputs[0]};
    extend(chain, "reshape", [&](const Step& step, const Value& /*x*/) {
      return step.outputs[0].extent(-1) == outputs;
    });
    extend(chain, "add", [&](const Step& /*step*/, const Value& other) {
      if (other.shape() == Dims{outputs} && survey_.is_steady(other)) chain.bias = other;
      return chain.bias.present();
    });
    add_ending(chain);
    start_preparation();
    const Value weights = transpose(copied(product.inputs[1]));
    finish(chain, "packed_linear", product.inputs[0], weights, bias_of(chain, outputs),
           chain.result.shape());
  }

  void pack_convolution(size_t index) {
    const Step& conv = graph_.steps()[index];
    const Dims& shape = conv.inputs[1].shape();
    Chain chain{index, conv.outputs[0], conv.inputs[2]};
    extend(chain, "normalize", [&](const Step& step, const Value& /*shift*/) {
      const auto is_fixed = [&](const Value& x) { return survey_.is_steady(x); };
      if (std::ranges::all_of(std::span(step.inputs).subspan(1), is_fixed)) chain.norm = &step;
      return chain.norm != nullptr;
    });
    add_ending(chain);
    start_preparation();
    Value taps = call("permute_dims", {copied(conv.inputs[1])}, {2, 3, 1, 0});
    Value bias = bias_of(chain, shape[0]);
    if (chain.norm != nullptr) {
      const auto operand = [&](size_t i) {
        return reshape(copied(chain.norm->inputs[i]), {shape[0]});
      };
      const Value scale = operand(2) * operand(3);
      taps = taps * scale;
      bias = bias - operand(1);
      bias = bias * scale;
      bias = bias + operand(4);
    }
    const bool is_winograd = suits_winograd(conv);
    if (is_winograd) taps = at_winograd_points(*preparations_.back(), taps);
    const Dims& ints = conv.attributes.ints;
    finish(chain, is_winograd ? "winograd_conv2d" : "packed_conv2d", conv.inputs[0],
           reshape(taps, {-1, shape[0]}), bias,
           joined({shape[2], shape[3]}, {ints.begin(), ints.begin() + 6}));
    pixels_.insert(chain.result.id);
  }

  void start_preparation() {
    preparations_.push_back(std::make_shared<Preparation>(session_));
    copies_.clear();
  }

  // A steady value, in the graph of the preparation in hand.
  Value copied(const Value& x) {
    if (!x.present()) return x;
    if (const auto known = copies_.find(x.id); known != copies_.end()) return known->second;
    Preparation& preparation = *preparations_.back();
    const Step* const step = survey_.maker(x);
    if (step == nullptr) return copies_[x.id] = preparation.read(steady_.at(x.id));
    Values inputs;
    for (const Value& input : step->inputs) inputs.push_back(copied(input));
    const Values outputs = preparation.graph().apply(*step->op, inputs, step->attributes);
    for (size_t i = 0; i < outputs.size(); ++i) copies_[step->outputs[i].id] = outputs[i];
    return copies_[x.id];
  }

  Value bias_of(const Chain& chain, int64_t outputs) {
    if (chain.bias.present()) return copied(chain.bias);
    return full(preparations_.back()->graph(), {DType::kFloat32, {outputs}}, 0);
  }

  void finish(const Chain& chain, std::string_view op, const Value& x, const Value& weights,
              const Value& bias, const Dims& ints) {
    const std::vector<TypedTensor>& kept =
        preparations_.back()->keep({in_panels(weights, panel_width()), bias});
    substitute(chain.last, op,
               {x, recording_.read(kept[0]), recording_.read(kept[1]), chain.residual},
               joined({chain.rectifies ? 1 : 0}, ints), chain.result);
  }

  void substitute(size_t index, std::string_view op, Values inputs, Dims ints,
                  const Value& result) {
    graph_.substitutes()[index] = {&array_op(op),
                                   graph_.steps()[index].origin,
                                   {std::move(ints), {}},
                                   std::move(inputs),
                                   {result}};
  }

  Session& session_;
  Recording& recording_;
  Graph& graph_;
  const std::unordered_map<int32_t, TypedTensor>& steady_;
  Survey survey_;
  std::vector<bool> claimed_;           // by step
  std::unordered_set<int32_t> pixels_;  // the values whose channels are innermost
  std::vector<std::shared_ptr<Preparation>> preparations_;
  std::unordered_map<int32_t, Value> copies_;
};

}  // namespace

std::vector<std::shared_ptr<Preparation>> pack_frozen_weights(
    Session& session, Recording& recording, const std::unordered_map<int32_t, TypedTensor>& steady,
    std::span<const Assignment> assignments) {
  recording.graph().substitutes().clear();
  if (steady.empty() || session.executor().backend().panel_width() == 0) return {};
  return Packer(session, recording, steady, assignments).run();
}

}  // namespace capstan
