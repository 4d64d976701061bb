/* The demo cannot recover from any error, so each one ends it with a message. */
#ifndef FASHION_MNIST_FAIL_H
#define FASHION_MNIST_FAIL_H

#include <stddef.h>
#include <stdint.h>

void fail(const char* format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* Fails with Capstan's message unless `status` is success. */
void check(int32_t status);

/* Zeroed memory, for free(). */
void* allocate(size_t count, size_t size);

#endif /* FASHION_MNIST_FAIL_H */
