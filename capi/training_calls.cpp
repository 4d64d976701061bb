// The entry points for optimisers and the fit loop.
#include <cstdint>
#include <exception>
#include <memory>
#include <vector>

#include "array/array_op.h"
#include "base/dtype.h"
#include "base/error.h"
#include "boundary.h"
#include "capstan.h"
#include "capstan_model.h"
#include "client.h"
#include "entry.h"
#include "graph/fit.h"
#include "graph/optimizer.h"
#include "graph/recording.h"
#include "registry.h"

namespace capstan {
namespace {

template <class Use>
void use_monitor(int64_t monitor, Use use) {
  if (!visit_monitor(monitor, use)) refuse_handle(monitor, "a monitor");
}

// Takes the executor's turn for each step, and gives it up in between.
void drive(int64_t executor, int64_t fit, int64_t monitor) {
  for (bool cancelled = false;; give_way(executor)) {
    const ExecutorTurn turn(executor);
    Fit& training = (*turn).fit(fit);
    const auto report = [&](Monitor& watched) {
      watched.progress = training.progress();
      watched.running = true;
      cancelled = watched.cancelled;
    };
    visit_monitor(monitor, report);
    if (training.done()) return;
    if (cancelled) fail(Status::kCancelled, "cancelled after {} steps", training.progress().steps);
    training.step();
    visit_monitor(monitor, report);
  }
}

// Frees the fit, unless it went with its executor.
void finish(int64_t executor, int64_t fit, int64_t monitor) noexcept {
  try {
    visit_monitor(monitor, [](Monitor& watched) { watched.running = false; });
    (*ExecutorTurn(executor)).free(fit);
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace
}  // namespace capstan

using namespace capstan;  // NOLINT(google-build-using-namespace): the entry points are global

int32_t capstan_optimizer_sgd(int64_t executor, int64_t layer, double learning_rate,
                              double momentum, bool nesterov, double weight_decay,
                              int64_t* optimizer) {
  return create("capstan_optimizer_sgd", executor, optimizer, [&](Client& client) {
    return make_sgd(client.session(), client.layer(layer),
                    {learning_rate, momentum, nesterov, weight_decay});
  });
}

int32_t capstan_optimizer_adam(int64_t executor, int64_t layer, double learning_rate, double beta1,
                               double beta2, double eps, double weight_decay, bool decoupled,
                               int64_t* optimizer) {
  return create("capstan_optimizer_adam", executor, optimizer, [&](Client& client) {
    return make_adam(client.session(), client.layer(layer),
                     {learning_rate, beta1, beta2, eps, weight_decay, decoupled});
  });
}

int32_t capstan_optimizer_set_learning_rate(int64_t executor, int64_t optimizer,
                                            double learning_rate) {
  return on_executor("capstan_optimizer_set_learning_rate", executor, [&](Client& client) {
    client.optimizer(optimizer)->set_learning_rate(learning_rate);
  });
}

int32_t capstan_optimizer_set_clip_norm(int64_t executor, int64_t optimizer, double max_norm) {
  return on_executor("capstan_optimizer_set_clip_norm", executor,
                     [&](Client& client) { client.optimizer(optimizer)->set_clip_norm(max_norm); });
}

int32_t capstan_optimizer_minimize(int64_t executor, int64_t tape, int64_t optimizer,
                                   int64_t loss) {
  return on_executor("capstan_optimizer_minimize", executor, [&](Client& client) {
    Recording& recording = *client.tape(tape).recording;
    recording.all_or_nothing(
        [&] { client.optimizer(optimizer)->minimize(recording, client.operand(recording, loss)); });
  });
}

int32_t capstan_fit(int64_t executor, int64_t optimizer, int64_t inputs, int64_t targets,
                    const capstan_fit_options* options) {
  // The fit lives among the executor's objects, so that freeing the executor meanwhile is safe.
  int64_t fit = 0;
  const int32_t status = create("capstan_fit", executor, &fit, [&](Client& client) {
    expect_struct(options, "options");
    if (options->monitor != 0) use_monitor(options->monitor, [](Monitor&) {});
    const ArrayOp* const loss =
        in_context([] { return "options->loss"; }, [&] { return &array_op(options->loss); });
    const FitSettings settings{loss, options->batch_size, options->epochs, options->shuffle != 0};
    return std::make_unique<Fit>(client.session(), client.optimizer(optimizer),
                                 client.tensor(inputs), client.tensor(targets), settings);
  });
  if (status != CAPSTAN_OK) return status;
  const int64_t monitor = options->monitor;
  const AtExit clean_up([&] { finish(executor, fit, monitor); });
  return guarded("capstan_fit", [&] { drive(executor, fit, monitor); });
}

int32_t capstan_monitor_create(int64_t* monitor) {
  return guarded("capstan_monitor_create", [&] {
    expect_pointer(monitor, "monitor");
    *monitor = register_monitor();
  });
}

int32_t capstan_monitor_poll(int64_t monitor, capstan_progress* progress) {
  return guarded("capstan_monitor_poll", [&] {
    expect_struct(progress, "progress");
    use_monitor(monitor, [&](const Monitor& watched) {
      const FitProgress& now = watched.progress;
      *progress = {progress->size, watched.running ? 1 : 0, now.epochs, now.steps, now.all_steps,
                   now.loss,       now.epoch_loss};
    });
  });
}

int32_t capstan_monitor_cancel(int64_t monitor) {
  return guarded("capstan_monitor_cancel",
                 [&] { use_monitor(monitor, [](Monitor& watched) { watched.cancelled = true; }); });
}

int32_t capstan_monitor_free(int64_t monitor) {
  return guarded("capstan_monitor_free", [&] {
    if (monitor != 0) release_monitor(monitor);
  });
}
