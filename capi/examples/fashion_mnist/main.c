/* Trains a classifier on Fashion-MNIST through Capstan's C API, and tests it. */
#include <capstan.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "classifier.h"
#include "dataset.h"
#include "fail.h"
#include "progress.h"

enum { kEpochs = 15 };
static const double kFirstLearningRate = 2e-3; /* falls in a straight line to zero */
static const double kRequiredAccuracy = 0.87;
static const char kDefaultFolder[] = "/usr/share/datasets/fashion-mnist";

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Uses its own generator, so that every C library gives the same order. */
static void shuffle(size_t* items, size_t count, uint64_t* state) {
  for (size_t remaining = count; remaining > 1; --remaining) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    const size_t chosen = (size_t)(*state >> 32) % remaining;
    const size_t item = items[chosen];
    items[chosen] = items[remaining - 1];
    items[remaining - 1] = item;
  }
}

static void put_image(Batch* batch, size_t row, const Dataset* data, size_t image) {
  const uint8_t* from = data->pixels + image * kImagePixels;
  float* to = batch->pixels + row * kImagePixels;
  for (size_t i = 0; i < kImagePixels; ++i) to[i] = (float)from[i] * (1.0F / 255);
  batch->labels[row] = data->labels[image];
}

/* Returns the images trained on in a second. An epoch's last batch wraps round to its first. */
static double train(Classifier* classifier, const Dataset* data) {
  const size_t steps = (data->count + kBatchSize - 1) / kBatchSize;
  Batch* batch = allocate(1, sizeof(Batch));
  size_t* order = allocate(data->count, sizeof(size_t));
  for (size_t i = 0; i < data->count; ++i) order[i] = i;
  uint64_t random_state = 1;

  const double start = now();
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    Progress progress = {.epoch = epoch + 1, .epochs = kEpochs, .steps = steps};
    shuffle(order, data->count, &random_state);
    for (size_t step = 0; step < steps; ++step) {
      for (size_t row = 0; row < kBatchSize; ++row) {
        put_image(batch, row, data, order[(step * kBatchSize + row) % data->count]);
      }
      const double done = (epoch + (double)step / (double)steps) / kEpochs;
      const float loss = classifier_train(classifier, batch, kFirstLearningRate * (1 - done));
      progress_advance(&progress, loss);
    }
  }
  const double seconds = now() - start;

  free(order);
  free(batch);
  return (double)(kEpochs * steps * kBatchSize) / seconds;
}

static double accuracy_on(const Classifier* classifier, const Dataset* data) {
  Batch* batch = allocate(1, sizeof(Batch));
  float classes[kBatchSize];
  size_t correct = 0;
  for (size_t first = 0; first < data->count; first += kBatchSize) {
    const size_t rows = data->count - first < kBatchSize ? data->count - first : kBatchSize;
    for (size_t row = 0; row < rows; ++row) put_image(batch, row, data, first + row);
    classifier_predict(classifier, batch, classes);
    for (size_t row = 0; row < rows; ++row) correct += classes[row] == batch->labels[row];
  }
  free(batch);
  return (double)correct / (double)data->count;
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
  Classifier* classifier = classifier_create(executor);
  printf("Training on %zu images\n", training_set.count);
  const double speed = train(classifier, &training_set);
  const double accuracy = accuracy_on(classifier, &test_set);
  printf("Test accuracy:  %.2f%% of %zu images\n", 100 * accuracy, test_set.count);
  printf("Training speed: %.0f images a second\n", speed);

  classifier_free(classifier);
  free_executor(executor);
  dataset_free(&test_set);
  dataset_free(&training_set);
  if (accuracy < kRequiredAccuracy) fail("the accuracy is below %.0f%%", 100 * kRequiredAccuracy);
  return 0;
}
