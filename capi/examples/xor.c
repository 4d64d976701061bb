/* Defines a model, fits it to XOR, saves it and loads it again. Prints "0 1 1 0". */
#include <capstan.h>
#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_tensor.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int32_t status) {
  if (status != CAPSTAN_OK) exit(EXIT_FAILURE); /* the reason is on stderr */
}

static int64_t define_model(int64_t e) {
  int64_t layers[3], model = 0;
  check(capstan_layer_linear(e, 2, 16, true, &layers[0]));
  check(capstan_layer_op(e, CAPSTAN_OP_TANH, NULL, 0, NULL, 0, &layers[1]));
  check(capstan_layer_linear(e, 16, 1, true, &layers[2]));
  check(capstan_layer_sequential(e, layers, NULL, 3, &model));
  return model;
}

int main(void) {
  float inputs[] = {0, 0, 0, 1, 1, 0, 1, 1}, targets[] = {0, 1, 1, 0}, out[4];
  const int64_t e = create_executor(false), model = define_model(e), reloaded = define_model(e);
  int64_t x = 0, y = 0, adam = 0, saved = 0, loaded = 0, result = 0;
  check(capstan_tensor_create(e, CAPSTAN_FLOAT32, (int64_t[]){4, 2}, 2, inputs, sizeof inputs, &x));
  check(capstan_tensor_create(e, CAPSTAN_FLOAT32, (int64_t[]){4, 1}, 2, targets, sizeof out, &y));

  const capstan_fit_options options = {
      .size = sizeof options, .loss = CAPSTAN_OP_MSE_LOSS, .batch_size = 4, .epochs = 500};
  check(capstan_optimizer_adam(e, model, 0.02, 0.9, 0.999, 1e-8, 0, false, &adam));
  check(capstan_fit(e, adam, x, y, &options));

  check(capstan_checkpoint_create(e, model, 0, &saved));
  check(capstan_archive_write(e, saved, "xor.safetensors"));
  check(capstan_archive_read_path(e, "xor.safetensors", &loaded));
  check(capstan_checkpoint_restore(e, loaded, reloaded, 0, false));

  check(capstan_layer_forward(e, CAPSTAN_NOW, reloaded, &x, 1, &result, 1));
  check(capstan_tensor_read(e, result, out, sizeof out));
  printf("%d %d %d %d\n", out[0] > 0.5, out[1] > 0.5, out[2] > 0.5, out[3] > 0.5);
  return free_executor(e);
}
