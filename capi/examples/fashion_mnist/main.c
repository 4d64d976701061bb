/* Trains a convolutional network on Fashion-MNIST through Capstan's C API, and tests it. */
#include <capstan.h>
#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_tensor.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "classifier.h"
#include "dataset.h"
#include "fail.h"
#include "progress.h"

enum { kEpochs = 5, kBatchSize = 64 };
static const double kFirstLearningRate = 2e-3; /* falls by equal steps */
static const double kWeightDecay = 0.1;
static const double kRequiredAccuracy = 0.90;
static const char kDefaultFolder[] = "/usr/share/datasets/fashion-mnist";

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Fits one epoch at a time, to lower the learning rate in between. Returns images a second. */
static double train(int64_t executor, int64_t classifier, const Dataset* data) {
  const int64_t count = (int64_t)data->count;
  const int64_t images = classifier_input(executor, data, 0, data->count);
  int64_t labels = 0;
  int64_t adamw = 0;
  check(capstan_tensor_create(executor, CAPSTAN_UINT8, &count, 1, data->labels, count, &labels));
  check(capstan_optimizer_adam(executor, classifier, kFirstLearningRate, 0.9, 0.999, 1e-8,
                               kWeightDecay, true, &adamw));

  double seconds = 0;
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    const double learning_rate = kFirstLearningRate * (kEpochs - epoch) / kEpochs;
    check(capstan_optimizer_set_learning_rate(executor, adamw, learning_rate));
    ProgressBar bar;
    progress_start(&bar, epoch + 1, kEpochs);
    const capstan_fit_options options = {.size = sizeof options,
                                         .loss = CAPSTAN_OP_CROSS_ENTROPY,
                                         .batch_size = kBatchSize,
                                         .epochs = 1,
                                         .monitor = bar.monitor,
                                         .shuffle = 1};
    const double start = now();
    check(capstan_fit(executor, adamw, images, labels, &options));
    seconds += now() - start;
    progress_finish(&bar);
  }
  return (double)(kEpochs * count) / seconds;
}

static int64_t start_capstan(void) {
  check(capstan_set_log_level(CAPSTAN_LOG_OFF)); /* check() reports errors itself */
  const int64_t executor = create_executor(false);
  if (executor == 0) fail("%s", capstan_last_error());
  char* description = NULL;
  check(capstan_describe_executor(executor, &description));
  printf("Capstan %s: %s\n", capstan_version(), description);
  free_string(description);
  return executor;
}

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    fprintf(stderr, "usage: %s [FOLDER]\nFOLDER has the four gzipped IDX files; by default, %s\n",
            argv[0], kDefaultFolder);
    return 2;
  }
  const char* folder = argc == 2 ? argv[1] : kDefaultFolder;
  Dataset training_set = dataset_read(folder, "train");
  Dataset test_set = dataset_read(folder, "t10k");

  const int64_t executor = start_capstan();
  const int64_t classifier = classifier_create(executor);
  printf("Training on %zu images\n", training_set.count);
  const double speed = train(executor, classifier, &training_set);
  const double accuracy = classifier_accuracy(executor, classifier, &test_set);
  printf("Test accuracy:  %.2f%% of %zu images\n", 100 * accuracy, test_set.count);
  printf("Training speed: %.0f images a second\n", speed);

  free_executor(executor); /* and with it every layer, optimiser and tensor */
  dataset_free(&test_set);
  dataset_free(&training_set);
  if (accuracy < kRequiredAccuracy) fail("the accuracy is below %.0f%%", 100 * kRequiredAccuracy);
  return 0;
}
