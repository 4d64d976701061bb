#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "graph/optimizer.h"

namespace capstan {

struct FitSettings {
  const ArrayOp* loss;
  int64_t batch_size;
  int64_t epochs;
  bool shuffle;
};

struct FitProgress {
  int64_t epochs = 0;
  int64_t steps = 0;
  int64_t all_steps = 0;
  double loss = NAN;
  double epoch_loss = NAN;
};

// Training on samples in memory, a step at a time so that its driver can do other things between.
class Fit {
 public:
  // Records the steps, so that whatever is wrong shows before anything changes.
  Fit(Session& session, std::shared_ptr<Optimizer> optimizer, const TypedTensor& inputs,
      const TypedTensor& targets, const FitSettings& settings);

  const FitProgress& progress() const { return progress_; }
  bool done() const { return progress_.epochs == settings_.epochs; }
  void step();

 private:
  // How far the epoch has come. It is kept in the optimiser's state, and so in checkpoints.
  struct Place {
    int64_t next = 0;  // 0 between epochs
    int64_t samples = 0;
    std::array<int64_t, 2> generator{};  // as the epoch was shuffled
  };

  // The step for one size of batch.
  struct Trainer {
    TypedTensor indices;
    std::unique_ptr<Recording> recording;
    TypedTensor loss;
  };

  void add_trainer(int64_t size, const TypedTensor& inputs, const TypedTensor& targets);
  void arrange_samples();

  Session& session_;
  std::shared_ptr<Optimizer> optimizer_;
  FitSettings settings_;
  Place place_;
  std::map<int64_t, Trainer> trainers_;
  std::vector<int64_t> order_;
  FitProgress progress_;
  double loss_sum_ = 0;
  int64_t samples_seen_ = 0;  // in this epoch, by this fit
};

}  // namespace capstan
