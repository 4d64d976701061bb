#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graph/layer.h"

namespace capstan {

// Of the names of each parameter's state in a checkpoint.
inline constexpr std::string_view kOptimizerPrefix = "capstan.optimizer.";

// Records the update of a layer's parameters, and keeps the state that it needs between steps.
class Optimizer {
 public:
  Optimizer(Session& session, std::shared_ptr<Layer> layer, double learning_rate);
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  const Layer& layer() const { return *layer_; }
  void set_learning_rate(double rate);
  void set_clip_norm(double max_norm);
  void minimize(Recording& recording, const Value& loss);

  // Where a fit stopped within an epoch: see fit.cpp.
  const TypedTensor& fit_place() const { return fit_place_; }

  struct StateEntry {
    std::string name;
    TypedTensor tensor;
  };
  // All that a checkpoint needs. A frozen parameter's state is left out unless it has some or
  // wanted(name) holds for it.
  std::vector<StateEntry> state(const std::function<bool(const std::string&)>& wanted);

 protected:
  struct StateKind {
    std::string_view name;
    bool is_counter;  // one int32, rather than a tensor like the parameter
  };

 private:
  virtual std::vector<StateKind> state_kinds() const = 0;
  // Returns the new parameter, followed by its new state.
  virtual Values update(const Value& parameter, const Value& gradient, const Values& state,
                        const Value& rate) const = 0;

  // The parameters, each once however many names it has.
  NamedWeights parameters() const;
  const std::vector<TypedTensor>& state_of(const TypedTensor& parameter);
  void clip(Values& gradients) const;

  Session& session_;
  std::shared_ptr<Layer> layer_;
  TypedTensor learning_rate_;
  TypedTensor fit_place_;
  double max_norm_ = 0;
  std::map<const Buffer*, std::vector<TypedTensor>> states_;  // made on first use, as zeros
};

struct SgdSettings {
  double learning_rate;
  double momentum;
  bool nesterov;
  double weight_decay;
};

struct AdamSettings {
  double learning_rate;
  double beta1;
  double beta2;
  double eps;
  double weight_decay;
  bool decoupled;
};

std::shared_ptr<Optimizer> make_sgd(Session& session, std::shared_ptr<Layer> layer,
                                    const SgdSettings& settings);
std::shared_ptr<Optimizer> make_adam(Session& session, std::shared_ptr<Layer> layer,
                                     const AdamSettings& settings);

}  // namespace capstan
