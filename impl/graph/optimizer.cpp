#include "graph/optimizer.h"

#include <algorithm>
#include <cfloat>
#include <set>
#include <utility>

#include "base/error.h"
#include "graph/autodiff.h"

namespace capstan {
namespace {

class Sgd final : public Optimizer {
 public:
  Sgd(Session& session, std::shared_ptr<Layer> layer, const SgdSettings& settings)
      : Optimizer(session, std::move(layer), settings.learning_rate), settings_(settings) {
    setting_within("momentum", settings.momentum, 0);
    setting_within("weight_decay", settings.weight_decay, 0);
    if (settings.nesterov && settings.momentum == 0)
      fail(Status::kInvalidArgument, "nesterov needs a momentum");
  }

 private:
  std::vector<StateKind> state_kinds() const override {
    if (settings_.momentum == 0) return {};
    return {{"momentum_buffer", false}};
  }

  Values update(const Value& parameter, const Value& gradient, const Values& state,
                const Value& rate) const override {
    const Value g =
        settings_.weight_decay != 0 ? gradient + parameter * settings_.weight_decay : gradient;
    if (state.empty()) return {parameter - g * rate};
    const Value velocity = state[0] * settings_.momentum + g;
    return {parameter - (settings_.nesterov ? g + velocity * settings_.momentum : velocity) * rate,
            velocity};
  }

  SgdSettings settings_;
};

class Adam final : public Optimizer {
 public:
  Adam(Session& session, std::shared_ptr<Layer> layer, const AdamSettings& settings)
      : Optimizer(session, std::move(layer), settings.learning_rate), settings_(settings) {
    constexpr double kBelowOne = 1 - 0x1p-24;  // in float32
    setting_within("beta1", settings.beta1, 0, kBelowOne);
    setting_within("beta2", settings.beta2, 0, kBelowOne);
    setting_within("eps", settings.eps, 0);
    setting_within("weight_decay", settings.weight_decay, 0);
  }

 private:
  std::vector<StateKind> state_kinds() const override {
    return {{"exp_avg", false}, {"exp_avg_sq", false}, {"step", true}};
  }

  Values update(const Value& parameter, const Value& gradient, const Values& state,
                const Value& rate) const override {
    const bool coupled = !settings_.decoupled && settings_.weight_decay != 0;
    const Value g = coupled ? gradient + parameter * settings_.weight_decay : gradient;
    const Value rates =
        call("stack", {rate, constant(rate, settings_.beta1), constant(rate, settings_.beta2),
                       constant(rate, settings_.eps)});
    const Value step = state[2] + 1;
    Values results = call_many("adamw", {parameter, state[0], state[1], g, rates, step}, {},
                               {settings_.decoupled ? settings_.weight_decay : 0});
    results.push_back(step);
    return results;
  }

  AdamSettings settings_;
};

}  // namespace

Optimizer::Optimizer(Session& session, std::shared_ptr<Layer> layer, double learning_rate)
    : session_(session),
      layer_(std::move(layer)),
      learning_rate_(session.zeros({DType::kFloat32, {}})),
      fit_place_(session.zeros({DType::kInt64, {4}})) {
  set_learning_rate(learning_rate);
}

void Optimizer::set_learning_rate(double rate) {
  const auto narrow = static_cast<float>(setting_within("the learning rate", rate, 0, FLT_MAX));
  learning_rate_.buffer->write(&narrow);
}

void Optimizer::set_clip_norm(double max_norm) {
  max_norm_ = setting_within("max_norm", max_norm, 0);
}

NamedWeights Optimizer::parameters() const {
  NamedWeights weights = layer_->weights();
  std::set<const Buffer*> seen;
  std::erase_if(weights, [&](const auto& entry) {
    return !entry.second->is_parameter || !seen.insert(entry.second->tensor.buffer.get()).second;
  });
  return weights;
}

const std::vector<TypedTensor>& Optimizer::state_of(const TypedTensor& parameter) {
  if (const auto known = states_.find(parameter.buffer.get()); known != states_.end())
    return known->second;
  std::vector<TypedTensor> state;
  for (const StateKind& kind : state_kinds())
    state.push_back(session_.zeros(kind.is_counter ? Type{DType::kInt32, {}} : parameter.type));
  return states_[parameter.buffer.get()] = std::move(state);
}

void Optimizer::clip(Values& gradients) const {
  Value squares;
  for (const Value& g : gradients) {
    if (!g.present()) continue;
    const Value own = call("squared_distance", {g, constant(g, 0)}, {0}, {1});
    squares = squares.present() ? squares + own : own;
  }
  const Value scale =
      call("minimum",
           {constant(squares, max_norm_) / (call("sqrt", {squares}) + 1e-6), constant(squares, 1)});
  for (Value& g : gradients) {
    if (g.present()) g = g * astype(scale, g.dtype());
  }
}

void Optimizer::minimize(Recording& recording, const Value& loss) {
  NamedWeights weights = parameters();
  std::erase_if(weights, [](const auto& entry) { return entry.second->frozen; });
  Values inputs;
  for (const auto& [name, weight] : weights) inputs.push_back(recording.last_read(weight->tensor));
  Values found = gradients(loss, inputs);
  if (std::ranges::none_of(found, &Value::present)) {
    fail(Status::kInvalidArgument,
         "the loss depends on none of the layer's parameters that are not frozen");
  }
  if (max_norm_ > 0) clip(found);
  // Last layer first, which is the order that the gradients are ready in.
  for (size_t i = weights.size(); i-- > 0;) {
    if (!found[i].present()) continue;
    const TypedTensor& parameter = weights[i].second->tensor;
    const std::vector<TypedTensor>& state = state_of(parameter);
    Values before;
    for (const TypedTensor& part : state) before.push_back(recording.read(part));
    const Value rate = astype(recording.read(learning_rate_), parameter.type.dtype);
    const Values after = update(recording.read(parameter), found[i], before, rate);
    recording.assign(parameter, after[0]);
    for (size_t n = 0; n < state.size(); ++n) recording.assign(state[n], after[n + 1]);
  }
}

std::vector<Optimizer::StateEntry> Optimizer::state(
    const std::function<bool(const std::string&)>& wanted) {
  std::vector<StateEntry> entries{{"capstan.learning_rate", learning_rate_},
                                  {"capstan.fit_place", fit_place_}};
  const std::vector<StateKind> kinds = state_kinds();
  for (const auto& [name, weight] : parameters()) {
    for (size_t n = 0; n < kinds.size(); ++n) {
      std::string full_name = text("{}{}.{}", kOptimizerPrefix, name, kinds[n].name);
      if (weight->frozen && !states_.contains(weight->tensor.buffer.get()) && !wanted(full_name))
        continue;
      entries.push_back({std::move(full_name), state_of(weight->tensor)[n]});
    }
  }
  return entries;
}

std::shared_ptr<Optimizer> make_sgd(Session& session, std::shared_ptr<Layer> layer,
                                    const SgdSettings& settings) {
  return std::make_shared<Sgd>(session, std::move(layer), settings);
}

std::shared_ptr<Optimizer> make_adam(Session& session, std::shared_ptr<Layer> layer,
                                     const AdamSettings& settings) {
  return std::make_shared<Adam>(session, std::move(layer), settings);
}

}  // namespace capstan
