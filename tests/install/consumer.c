/* Prints the version of the installed library, once it has matched the header and done some work.
 */
#include <capstan.h>
#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_tensor.h>
#include <stdio.h>

int main(void) {
  float sum = 1;
  const float addend = 2;
  int64_t tape = 0;
  int64_t layer = 0;
  const int64_t executor = create_executor(false);
  const bool works =
      executor != 0 && capstan_abi_version() == CAPSTAN_ABI_VERSION &&
      add_pointers(&sum, &addend, 1) == CAPSTAN_OK && sum == 3 &&
      capstan_tape_create(executor, &tape) == CAPSTAN_OK &&
      capstan_layer_op(executor, CAPSTAN_OP_RELU, NULL, 0, NULL, 0, &layer) == CAPSTAN_OK;
  free_executor(executor);
  if (!works) return 1;
  puts(capstan_version());
  return 0;
}
