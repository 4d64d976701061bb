/* A progress bar that redraws itself on a terminal, and is one plain line anywhere else. */
#ifndef FASHION_MNIST_PROGRESS_H
#define FASHION_MNIST_PROGRESS_H

#include <stddef.h>

typedef struct {
  int epoch, epochs;
  size_t steps; /* in this epoch */
  size_t steps_done;
  double total_loss;
} Progress;

/* Counts one more step, and shows the epoch's mean loss so far. */
void progress_advance(Progress* progress, float loss);

#endif /* FASHION_MNIST_PROGRESS_H */
