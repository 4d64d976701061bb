#include "progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { kBarWidth = 30 };

static size_t filled_cells(const Progress* progress) {
  return progress->steps_done * kBarWidth / progress->steps;
}

static void draw(const Progress* progress) {
  printf("epoch %2d/%d [", progress->epoch, progress->epochs);
  for (size_t cell = 0; cell < kBarWidth; ++cell) {
    putchar(cell < filled_cells(progress) ? '#' : '.');
  }
  printf("] loss %.4f", progress->total_loss / (double)progress->steps_done);
}

void progress_advance(Progress* progress, float loss) {
  const size_t cells_before = filled_cells(progress);
  ++progress->steps_done;
  progress->total_loss += loss;
  if (filled_cells(progress) == cells_before) return;

  const bool finished = progress->steps_done == progress->steps;
  if (!finished && !isatty(STDOUT_FILENO)) return;
  draw(progress);
  putchar(finished ? '\n' : '\r');
  fflush(stdout);
}
