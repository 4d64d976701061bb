#include "progress.h"

#include <capstan_model.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "fail.h"

enum { kBarWidth = 30 };
static const struct timespec kPollInterval = {.tv_nsec = 50000000};

static void draw(const ProgressBar* bar, const capstan_progress* progress, char ending) {
  const int64_t filled = progress->steps * kBarWidth / progress->all_steps;
  printf("epoch %d/%d [", bar->epoch, bar->epochs);
  for (int cell = 0; cell < kBarWidth; ++cell) putchar(cell < filled ? '#' : '.');
  printf("] loss %.4f%c", progress->epoch_loss, ending);
  fflush(stdout);
}

/* Polling never waits for a step, and never holds one up. */
static void* watch(void* argument) {
  const ProgressBar* bar = argument;
  capstan_progress progress = {.size = sizeof progress};
  for (bool finished = false; !finished;) {
    nanosleep(&kPollInterval, NULL);
    check(capstan_monitor_poll(bar->monitor, &progress));
    if (progress.steps == 0) continue;
    finished = !progress.running;
    if (finished || isatty(STDOUT_FILENO)) draw(bar, &progress, finished ? '\n' : '\r');
  }
  return NULL;
}

void progress_start(ProgressBar* bar, int epoch, int epochs) {
  bar->epoch = epoch;
  bar->epochs = epochs;
  check(capstan_monitor_create(&bar->monitor));
  if (pthread_create(&bar->thread, NULL, watch, bar) != 0) fail("cannot start a thread");
}

void progress_finish(ProgressBar* bar) {
  pthread_join(bar->thread, NULL);
  check(capstan_monitor_free(bar->monitor));
}
