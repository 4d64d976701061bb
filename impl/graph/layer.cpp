#include "graph/layer.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/sizes.h"
#include "graph/preparation.h"

namespace capstan {

Values Layer::forward(Recording& recording, Values inputs) const {
  if (inputs.empty() || !inputs[0].present() || inputs.size() > most_inputs_) {
    fail(Status::kInvalidArgument, "a {} layer takes a first input, and at most {} in all", kind_,
         most_inputs_);
  }
  inputs.resize(most_inputs_);
  Values results = record(recording, inputs);
  if (results.empty()) {
    fail(Status::kShapeMismatch, "a {} layer has no result for {}", kind_,
         inputs[0].type().to_string());
  }
  return results;
}

NamedWeights Layer::weights() const {
  NamedWeights all;
  collect("", all);
  return all;
}

void Layer::collect(const std::string& prefix, NamedWeights& weights) const {
  for (const auto& [name, weight] : weights_) weights.emplace_back(prefix + name, weight);
  for (const auto& [name, child] : children_) child->collect(prefix + name + ".", weights);
}

void Layer::append_state(Dims& key) const {
  key.push_back(training_ ? 1 : 0);
  for (const auto& [name, weight] : weights_)
    key.push_back(is_steady(*weight->tensor.buffer) ? 1 : 0);
  for (const auto& [name, child] : children_) child->append_state(key);
}

void Layer::set_training(bool training) {
  training_ = training;
  for (const auto& [name, child] : children_) child->set_training(training);
}

void Layer::set_frozen(std::string_view name, bool frozen) {
  bool found = name.empty();
  for (const auto& [full_name, weight] : weights()) {
    const bool inside =
        full_name.starts_with(name) && (name.empty() || full_name[name.size()] == '.');
    if (!inside && full_name != name) continue;
    weight->frozen = frozen;
    capstan::set_frozen(*weight->tensor.buffer, frozen);
    found = true;
  }
  if (!found)
    fail(Status::kUnknownTensor, "the layer has no parameter in or named {}", quote(name));
  forget_recorded_calls();  // which hold packed weights
}

void Layer::forget_recorded_calls() {
  recorded_calls_.reset();
  for (const auto& [name, child] : children_) child->forget_recorded_calls();
}

void Layer::claim_name(const std::string& name) {
  if (name.empty() || name.find('.') != std::string::npos || name == "capstan") {
    fail(Status::kInvalidArgument,
         R"(the name {} is empty, has a dot, or is the reserved "capstan")", quote(name));
  }
  if (!names_.insert(name).second)
    fail(Status::kInvalidArgument, "the name {} is taken", quote(name));
}

const TypedTensor& Layer::add_weight(std::string name, TypedTensor tensor, bool is_parameter) {
  // The room comes first, so that a name is never claimed in vain.
  auto weight = std::make_shared<Weight>(Weight{std::move(tensor), is_parameter});
  weights_.reserve(std::bit_ceil(weights_.size() + 1));
  claim_name(name);
  return weights_.emplace_back(std::move(name), std::move(weight)).second->tensor;
}

const Layer& Layer::add_child(std::string name, std::shared_ptr<Layer> child) {
  claim_name(name);
  depth_ = std::max(depth_, child->depth_ + 1);
  layer_count_ += child->layer_count_;
  if (depth_ > kMaxLayerDepth || layer_count_ > kMaxListLength) {
    fail(Status::kLimitExceeded, "a model may be {} layers deep and hold {} in all", kMaxLayerDepth,
         kMaxListLength);
  }
  return *children_.emplace_back(std::move(name), std::move(child)).second;
}

TypedTensor uniform_weight(Session& session, const Dims& shape, double bound) {
  return session.make("random_uniform",
                      {joined({static_cast<int64_t>(DType::kFloat32)}, shape), {-bound, bound}});
}

TypedTensor constant_weight(Session& session, const Dims& shape, double value) {
  return session.make("full", {joined({static_cast<int64_t>(DType::kFloat32)}, shape), {value}});
}

double setting_within(std::string_view name, double value, double low, double high) {
  if (std::isfinite(value) && value >= low && value <= high) return value;
  fail(
      Status::kOutOfRange, "{} is {} but must be {}", name, value,
      std::isfinite(high) ? text("from {} to {}", low, high) : text("finite and at least {}", low));
}

}  // namespace capstan
