#include "classifier.h"

#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_tensor.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "dataset.h"
#include "fail.h"

enum { kFirstChannels = 16, kSecondChannels = 32, kHidden = 128, kTestBatch = 250 };
/* Each of the two blocks halves the height and the width. */
enum { kFeatures = kSecondChannels * (kImageSide / 4) * (kImageSide / 4) };

/* The sequence keeps the layers alive, so their own handles are freed. */
static int64_t sequence(int64_t executor, const int64_t* layers, int32_t count) {
  int64_t result = 0;
  check(capstan_layer_sequential(executor, layers, NULL, count, &result));
  for (int32_t i = 0; i < count; ++i) check(capstan_free(executor, layers[i]));
  return result;
}

static int64_t convolution_block(int64_t executor, int64_t inputs, int64_t outputs) {
  const int64_t kernel[] = {3, 3};
  const int64_t padding[] = {1, 1};
  const int64_t window[] = {2, 2};
  int64_t layers[4];
  check(capstan_layer_conv2d(executor, inputs, outputs, kernel, NULL, padding, NULL, 1, false,
                             &layers[0]));
  check(capstan_layer_op(executor, CAPSTAN_OP_MAX_POOL2D, window, 2, NULL, 0, &layers[1]));
  check(capstan_layer_batch_norm(executor, outputs, 1e-5, 0.1, &layers[2]));
  check(capstan_layer_op(executor, CAPSTAN_OP_RELU, NULL, 0, NULL, 0, &layers[3]));
  return sequence(executor, layers, 4);
}

int64_t classifier_create(int64_t executor) {
  /* The pixels need no scaling, because the first batch norm undoes any scale. */
  const int64_t dtype = CAPSTAN_FLOAT32;
  int64_t layers[7];
  check(capstan_layer_op(executor, CAPSTAN_OP_ASTYPE, &dtype, 1, NULL, 0, &layers[0]));
  layers[1] = convolution_block(executor, 1, kFirstChannels);
  layers[2] = convolution_block(executor, kFirstChannels, kSecondChannels);
  check(capstan_layer_op(executor, CAPSTAN_OP_FLATTEN, NULL, 0, NULL, 0, &layers[3]));
  check(capstan_layer_linear(executor, kFeatures, kHidden, true, &layers[4]));
  check(capstan_layer_op(executor, CAPSTAN_OP_RELU, NULL, 0, NULL, 0, &layers[5]));
  check(capstan_layer_linear(executor, kHidden, kClasses, true, &layers[6]));
  return sequence(executor, layers, 7);
}

int64_t classifier_input(int64_t executor, const Dataset* data, size_t first, size_t count) {
  const int64_t shape[] = {(int64_t)count, 1, kImageSide, kImageSide};
  int64_t images = 0;
  check(capstan_tensor_create(executor, CAPSTAN_UINT8, shape, 4,
                              data->pixels + first * kImagePixels, shape[0] * kImagePixels,
                              &images));
  return images;
}

static void predict(int64_t executor, int64_t classifier, int64_t images, int64_t* classes,
                    size_t count) {
  const int64_t along_rows[] = {0, 1}; /* keepdims, then the axis */
  int64_t scores = 0;
  int64_t best = 0;
  check(capstan_layer_forward(executor, CAPSTAN_NOW, classifier, &images, 1, &scores, 1));
  check(capstan_apply(executor, CAPSTAN_NOW, CAPSTAN_OP_ARGMAX, &scores, 1, along_rows, 2, NULL, 0,
                      &best, 1));
  check(capstan_tensor_read(executor, best, classes, (int64_t)(count * sizeof *classes)));
  check(capstan_free(executor, best));
  check(capstan_free(executor, scores));
}

double classifier_accuracy(int64_t executor, int64_t classifier, const Dataset* data) {
  check(capstan_layer_set_training(executor, classifier, false));
  size_t correct = 0;
  for (size_t first = 0; first < data->count; first += kTestBatch) {
    const size_t count = data->count - first < kTestBatch ? data->count - first : kTestBatch;
    const int64_t images = classifier_input(executor, data, first, count);
    int64_t classes[kTestBatch];
    predict(executor, classifier, images, classes, count);
    for (size_t i = 0; i < count; ++i) correct += classes[i] == data->labels[first + i];
    check(capstan_free(executor, images));
  }
  return (double)correct / (double)data->count;
}
