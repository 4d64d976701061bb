#include "dataset.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "fail.h"

/* An IDX file starts with big-endian words: this plus the rank, and then each extent. */
enum { kMagicOfBytes = 0x800 };
/* Keeps a damaged count from asking for gigabytes. */
enum { kMaxItems = 1000000 };
enum { kMaxPath = 4096 };

typedef struct {
  gzFile stream;
  char path[kMaxPath];
} IdxFile;

static void read_exactly(const IdxFile* file, void* out, size_t size) {
  if (gzread(file->stream, out, (unsigned)size) != (int)size) {
    fail("%s is cut short or damaged", file->path);
  }
}

static uint32_t read_word(const IdxFile* file) {
  uint8_t b[4];
  read_exactly(file, b, sizeof b);
  return (uint32_t)b[0] << 24 | (uint32_t)b[1] << 16 | (uint32_t)b[2] << 8 | b[3];
}

/* zlib compares the checksum only on reaching the end. */
static void read_end_and_close(const IdxFile* file) {
  int status = Z_OK;
  const int next = gzgetc(file->stream);
  gzerror(file->stream, &status);
  if (next != -1 || status != Z_OK) fail("%s is damaged", file->path);
  gzclose(file->stream);
}

/* Reads `*count` labels (rank 1) or images (rank 3). */
static uint8_t* read_idx(const char* folder, const char* part, const char* kind, uint32_t rank,
                         size_t* count) {
  IdxFile file;
  const int length =
      snprintf(file.path, kMaxPath, "%s/%s-%s-idx%u-ubyte.gz", folder, part, kind, (unsigned)rank);
  if (length >= kMaxPath) fail("the data folder's path is too long");
  file.stream = gzopen(file.path, "rb");
  if (file.stream == NULL) {
    fail("cannot open %s: %s\nInstall dataset-fashion-mnist, or name the folder that has the data.",
         file.path, strerror(errno));
  }

  if (read_word(&file) != kMagicOfBytes + rank) {
    fail("%s is not an IDX file of %s", file.path, kind);
  }
  *count = read_word(&file);
  if (*count == 0 || *count > kMaxItems) {
    fail("%s claims %zu %s; expected 1 to %d", file.path, *count, kind, kMaxItems);
  }
  size_t size = *count;
  for (uint32_t axis = 1; axis < rank; ++axis) {
    if (read_word(&file) != kImageSide) {
      fail("the images in %s are not %d pixels square", file.path, kImageSide);
    }
    size *= kImageSide;
  }

  uint8_t* bytes = allocate(size, 1);
  read_exactly(&file, bytes, size);
  read_end_and_close(&file);
  return bytes;
}

Dataset dataset_read(const char* folder, const char* part) {
  Dataset dataset;
  size_t labels = 0;
  dataset.pixels = read_idx(folder, part, "images", 3, &dataset.count);
  dataset.labels = read_idx(folder, part, "labels", 1, &labels);
  if (labels != dataset.count) {
    fail("%s has %zu %s images but %zu labels", folder, dataset.count, part, labels);
  }
  for (size_t i = 0; i < labels; ++i) {
    if (dataset.labels[i] >= kClasses) {
      fail("%s label %zu in %s is %d; expected less than %d", part, i, folder, dataset.labels[i],
           kClasses);
    }
  }
  return dataset;
}

void dataset_free(Dataset* dataset) {
  free(dataset->pixels);
  free(dataset->labels);
}
