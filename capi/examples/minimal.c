/* Computes y = relu(x) + x with a tape of two instructions, and prints "-1 4 -3 8". */
#include <capstan.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

int main(void) {
  /* An instruction is a 32-bit opcode, then its operands. A name follows its 16-bit length. */
  const uint8_t tape[] = {
      44,  1, 0, 0, 1, 0, 'x', 1, 0, 'y', /* 300: RELU x y */
      102, 0, 0, 0, 1, 0, 'x', 1, 0, 'y', /* 102: ADD_INTO x y */
  };
  const int32_t shape[] = {2, 2};
  const float x[] = {-1, 2, -3, 4};
  float y[4] = {0};

  const int64_t executor = create_executor(false);
  const bool ok = executor != 0 && load_tensor_h2d(executor, "x", x, 2, shape) == CAPSTAN_OK &&
                  load_tensor_h2d(executor, "y", y, 2, shape) == CAPSTAN_OK &&
                  run_tape(executor, tape, sizeof tape) == CAPSTAN_OK &&
                  retrieve_tensor_d2h_into(executor, "y", y) == CAPSTAN_OK;
  free_executor(executor);
  if (!ok) return 1; /* the reason is on stderr, and in capstan_last_error() */
  printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
  return 0;
}
