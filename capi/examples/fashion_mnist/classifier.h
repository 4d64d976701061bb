/* A small convolutional network that lives in a Capstan executor. */
#ifndef FASHION_MNIST_CLASSIFIER_H
#define FASHION_MNIST_CLASSIFIER_H

#include <stddef.h>
#include <stdint.h>

#include "dataset.h"

/* Returns a layer that takes a batch of uint8 images to a score for each class. */
int64_t classifier_create(int64_t executor);

/* Copies `count` images, from number `first` on, into a tensor that the classifier takes. */
int64_t classifier_input(int64_t executor, const Dataset* data, size_t first, size_t count);

/* Puts the classifier in eval mode, and returns the share of the images that it gets right. */
double classifier_accuracy(int64_t executor, int64_t classifier, const Dataset* data);

#endif /* FASHION_MNIST_CLASSIFIER_H */
