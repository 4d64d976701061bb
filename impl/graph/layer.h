#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/recording.h"

namespace capstan {

inline constexpr int kMaxLayerDepth = 100;

// A parameter, or a buffer such as a running mean.
struct Weight {
  TypedTensor tensor;
  bool is_parameter = true;
  bool frozen = false;
};

using NamedWeights = std::vector<std::pair<std::string, std::shared_ptr<Weight>>>;

// A layer owns weights and inner layers, and records its forward pass. It computes nothing itself.
class Layer {
 public:
  // `kind` and the most inputs that it takes, of which only the first is required.
  Layer(std::string_view kind, size_t most_inputs) : kind_(kind), most_inputs_(most_inputs) {}
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  Values forward(Recording& recording, Values inputs) const;
  Value forward_one(Recording& recording, const Value& x) const {
    return forward(recording, {x})[0];
  }

  // Its own and those of the layers inside it, with dotted names.
  NamedWeights weights() const;
  void set_training(bool training);
  // Throws Error if the name matches nothing.
  void set_frozen(std::string_view name, bool frozen);
  const TypedTensor& add_weight(std::string name, TypedTensor tensor, bool is_parameter = true);

  // Appends what its recording depends on that can change: modes, and which weights are frozen.
  void append_state(Dims& key) const;
  // For graph/eager_layer.h.
  std::shared_ptr<struct RecordedCalls>& recorded_calls() { return recorded_calls_; }

 protected:
  bool training() const { return training_; }
  const std::vector<std::pair<std::string, std::shared_ptr<Layer>>>& children() const {
    return children_;
  }
  const Layer& add_child(std::string name, std::shared_ptr<Layer> child);

 private:
  // `inputs` has its full length, with absent values for those left out.
  virtual Values record(Recording& recording, const Values& inputs) const = 0;

  void forget_recorded_calls();
  void claim_name(const std::string& name);
  void collect(const std::string& prefix, NamedWeights& weights) const;

  std::string_view kind_;
  size_t most_inputs_;
  bool training_ = true;
  int depth_ = 1;
  int64_t layer_count_ = 1;  // with each use of a shared layer counted
  NamedWeights weights_;
  std::vector<std::pair<std::string, std::shared_ptr<Layer>>> children_;
  std::set<std::string> names_;
  std::shared_ptr<RecordedCalls> recorded_calls_;
};

// Float32 values from the session's generator, uniform within `bound` of 0.
TypedTensor uniform_weight(Session& session, const Dims& shape, double bound);
TypedTensor constant_weight(Session& session, const Dims& shape, double value);
// Refuses a setting that is not a finite number within the bounds.
double setting_within(std::string_view name, double value, double low, double high = HUGE_VAL);

}  // namespace capstan
