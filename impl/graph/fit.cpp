#include "graph/fit.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/sizes.h"

namespace capstan {

Fit::Fit(Session& session, std::shared_ptr<Optimizer> optimizer, const TypedTensor& inputs,
         const TypedTensor& targets, const FitSettings& settings)
    : session_(session), optimizer_(std::move(optimizer)), settings_(settings) {
  const int64_t samples = inputs.type.rank() > 0 ? inputs.type.shape[0] : 0;
  if (samples == 0 || targets.type.rank() == 0 || targets.type.shape[0] != samples) {
    fail(Status::kShapeMismatch,
         "the inputs are {} and the targets {}, but both need the same number of samples, at least "
         "1",
         inputs.type.to_string(), targets.type.to_string());
  }
  within("epochs", settings.epochs, 0);
  const int64_t size = settings_.batch_size =
      std::min(within("batch_size", settings.batch_size, 1, INT64_MAX), samples);
  optimizer_->fit_place().buffer->read(&place_);
  if (place_.samples != samples || place_.next < 0 || place_.next >= samples) place_ = {0, samples};
  if (settings.epochs > 0) {
    progress_.all_steps =
        divide_up(samples - place_.next, size) + (settings.epochs - 1) * divide_up(samples, size);
  }
  for (const int64_t count : {size, samples % size, (samples - place_.next) % size}) {
    if (count > 0 && !trainers_.contains(count)) add_trainer(count, inputs, targets);
  }
}

void Fit::add_trainer(int64_t size, const TypedTensor& inputs, const TypedTensor& targets) {
  const TypedTensor indices = session_.zeros({DType::kInt64, {size}});
  auto recording = std::make_unique<Recording>(session_);
  // Data is often float64 by its language's default, and would double the time of a float32 model.
  const bool keeps_doubles = std::ranges::any_of(
      optimizer_->layer().weights(),
      [](const auto& entry) { return is_double_precision(entry.second->tensor.type.dtype); });
  const auto batch_of = [&](const TypedTensor& all) {
    const Value batch = call("take", {recording->read(all), recording->read(indices)});
    const bool narrows = batch.dtype() == DType::kFloat64 && !keeps_doubles;
    return narrows || kind_of(batch.dtype()) == Kind::kHalf ? astype(batch, DType::kFloat32)
                                                            : batch;
  };
  const Value prediction = optimizer_->layer().forward_one(*recording, batch_of(inputs));
  const Value loss =
      recording->graph().apply(*settings_.loss, {prediction, batch_of(targets)}, {})[0];
  optimizer_->minimize(*recording, loss);
  TypedTensor kept = recording->keep(loss);
  trainers_.emplace(size, Trainer{indices, std::move(recording), std::move(kept)});
}

// An epoch that is taken up again is shuffled as it was, from the generator's state at its start.
void Fit::arrange_samples() {
  order_.resize(place_.samples);
  std::iota(order_.begin(), order_.end(), 0);
  Buffer& generator = *session_.generator().buffer;
  std::array<int64_t, 2> now{};
  generator.read(&now);
  if (place_.next == 0) place_.generator = now;
  if (!settings_.shuffle) return;
  generator.write(&place_.generator);
  session_.make("random_permutation", {{place_.samples}, {}}).buffer->read(order_.data());
  if (place_.next > 0) generator.write(&now);
}

void Fit::step() {
  const int64_t size = std::min(settings_.batch_size, place_.samples - place_.next);
  const Trainer& trainer = trainers_.at(size);
  const auto train = [&] {
    trainer.indices.buffer->write(&order_[place_.next]);
    trainer.recording->run();
  };
  if (samples_seen_ > 0) {
    train();
  } else {
    session_.draw_all_or_nothing([&] {
      arrange_samples();
      train();
    });
  }

  const void* const loss = trainer.loss.buffer->host_contents();
  const bool is_double = trainer.loss.type.dtype == DType::kFloat64;
  progress_.loss = is_double ? *static_cast<const double*>(loss) : *static_cast<const float*>(loss);
  loss_sum_ += progress_.loss * static_cast<double>(size);
  samples_seen_ += size;
  progress_.epoch_loss = loss_sum_ / static_cast<double>(samples_seen_);
  ++progress_.steps;
  place_.next = (place_.next + size) % place_.samples;
  optimizer_->fit_place().buffer->write(&place_);
  if (place_.next > 0) return;
  ++progress_.epochs;
  loss_sum_ = 0;
  samples_seen_ = 0;
}

}  // namespace capstan
