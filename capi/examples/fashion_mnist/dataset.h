/* Reads labelled images from gzipped IDX files. */
#ifndef FASHION_MNIST_DATASET_H
#define FASHION_MNIST_DATASET_H

#include <stddef.h>
#include <stdint.h>

enum { kImageSide = 28, kImagePixels = kImageSide * kImageSide, kClasses = 10 };

typedef struct {
  size_t count;
  uint8_t* pixels; /* kImagePixels an image */
  uint8_t* labels; /* each below kClasses */
} Dataset;

/* `part` is "train" or "t10k". Fails if a file is missing or damaged. */
Dataset dataset_read(const char* folder, const char* part);

void dataset_free(Dataset* dataset);

#endif /* FASHION_MNIST_DATASET_H */
