/* A multi-layer perceptron that lives in a Capstan executor. */
#ifndef FASHION_MNIST_CLASSIFIER_H
#define FASHION_MNIST_CLASSIFIER_H

#include <stdint.h>

#include "dataset.h"

enum { kBatchSize = 100 };

typedef struct {
  float pixels[kBatchSize * kImagePixels];
  float labels[kBatchSize];
} Batch;

typedef struct Classifier Classifier;

/* Makes a classifier with random weights in `executor`, which the caller still owns. */
Classifier* classifier_create(int64_t executor);

void classifier_free(Classifier* classifier);

/* Takes one step of Adam, and returns the batch's mean loss before it. */
float classifier_train(Classifier* classifier, const Batch* batch, double learning_rate);

/* Writes the most likely class of each image. */
void classifier_predict(const Classifier* classifier, const Batch* batch,
                        float classes[kBatchSize]);

#endif /* FASHION_MNIST_CLASSIFIER_H */
