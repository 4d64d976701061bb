/* Writes instructions in Capstan's byte encoding. docs/opcodes.md lists each one's operands. */
#ifndef FASHION_MNIST_TAPE_H
#define FASHION_MNIST_TAPE_H

#include <stdint.h>

typedef enum {
  kFill = 8,
  kZeroGrad = 10,
  kMatmul = 200,
  kBroadcastAdd = 204,
  kReluBackward = 301,
  kAdamUpdate = 502,
  kSumReduce = 600,
  kSumReduceColumns = 602,
  kMatmulBiasRelu = 1200,
  kCrossEntropy = 2006,
  kCrossEntropyBackward = 2007,
  kArgmax = 2008
} Opcode;

enum { kTapeCapacity = 4096 };

typedef struct {
  int32_t length;
  uint8_t bytes[kTapeCapacity];
} Tape;

/* Appends an instruction. As in printf, `kinds` has a letter for each argument that follows:
 * t a tensor's name, i an int, f a double, b a flag. */
void tape_emit(Tape* tape, Opcode opcode, const char* kinds, ...);

#endif /* FASHION_MNIST_TAPE_H */
