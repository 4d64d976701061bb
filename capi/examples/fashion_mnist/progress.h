/* A progress bar for one fit, drawn by a thread of its own. It redraws itself on a terminal, and
 * is one plain line anywhere else. */
#ifndef FASHION_MNIST_PROGRESS_H
#define FASHION_MNIST_PROGRESS_H

#include <pthread.h>
#include <stdint.h>

typedef struct {
  int epoch, epochs;
  int64_t monitor; /* for the fit's options */
  pthread_t thread;
} ProgressBar;

/* `bar` must stay where it is until progress_finish(). */
void progress_start(ProgressBar* bar, int epoch, int epochs);

/* Call it once the fit has succeeded. */
void progress_finish(ProgressBar* bar);

#endif /* FASHION_MNIST_PROGRESS_H */
