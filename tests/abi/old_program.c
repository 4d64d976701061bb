/* A program that is built against the baseline's headers, and run on today's library. It passes
 * structs, a callback and each kind of frozen number across the boundary. */
#include <capstan.h>
#include <capstan_device.h>
#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_sparse.h>
#include <capstan_tensor.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) expect(condition, #condition)
#define OK(call) expect((call) == CAPSTAN_OK, #call)

static void expect(bool holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "failed: %s\nlast error: %s\n", what, capstan_last_error());
  exit(EXIT_FAILURE);
}

static void keep_level(int32_t level, const char* message, void* kept) {
  (void)message;
  *(int32_t*)kept = level;
}

static void run_a_tape(int64_t e) {
  const uint8_t relu[] = {0x2c, 1, 0, 0, 1, 0, 'x', 1, 0, 'x'};
  const int32_t size = 2;
  float x[] = {-1, 2};
  int32_t level = CAPSTAN_LOG_OFF;
  OK(capstan_set_log_sink(keep_level, &level));
  EXPECT(run_tape(e, relu, sizeof relu) == CAPSTAN_ERROR_UNKNOWN_TENSOR);
  EXPECT(run_tape(e, relu, sizeof relu - 1) == CAPSTAN_ERROR_MALFORMED_TAPE);
  OK(capstan_set_log_sink(NULL, NULL));
  EXPECT(level == CAPSTAN_LOG_ERROR);
  OK(load_tensor_h2d(e, "x", x, 1, &size));
  OK(run_tape(e, relu, sizeof relu));
  OK(retrieve_tensor_d2h_into(e, "x", x));
  EXPECT(x[0] == 0 && x[1] == 2);
}

static void apply_an_op(int64_t e) {
  const double given[] = {1.5, -2.5};
  const int64_t size = 2, dtype = CAPSTAN_INT32;
  int32_t cast[2];
  int64_t x = 0, y = 0;
  OK(capstan_tensor_create(e, CAPSTAN_FLOAT64, &size, 1, given, sizeof given, &x));
  OK(capstan_apply(e, CAPSTAN_NOW, CAPSTAN_OP_ASTYPE, &x, 1, &dtype, 1, NULL, 0, &y, 1));
  OK(capstan_tensor_read(e, y, cast, sizeof cast));
  EXPECT(cast[0] == 1 && cast[1] == -2);
}

static void fit_a_line(int64_t e) {
  const float inputs[] = {-1, 0, 1, 2}, targets[] = {-1, 1, 3, 5};
  const int64_t shape[] = {4, 1};
  int64_t x = 0, y = 0, line = 0, sgd = 0, monitor = 0;
  OK(capstan_tensor_create(e, CAPSTAN_FLOAT32, shape, 2, inputs, sizeof inputs, &x));
  OK(capstan_tensor_create(e, CAPSTAN_FLOAT32, shape, 2, targets, sizeof targets, &y));
  OK(capstan_layer_linear(e, 1, 1, true, &line));
  OK(capstan_optimizer_sgd(e, line, 0.1, 0, false, 0, &sgd));
  OK(capstan_monitor_create(&monitor));
  const capstan_fit_options options = {.size = sizeof options,
                                       .loss = CAPSTAN_OP_MSE_LOSS,
                                       .batch_size = 4,
                                       .epochs = 100,
                                       .monitor = monitor};
  OK(capstan_fit(e, sgd, x, y, &options));
  struct {
    capstan_progress progress;
    int64_t beyond;
  } polled = {.progress.size = sizeof polled.progress, .beyond = -1};
  OK(capstan_monitor_poll(monitor, &polled.progress));
  EXPECT(polled.progress.steps == 100 && polled.progress.loss < 1e-6 && polled.beyond == -1);
  OK(capstan_monitor_free(monitor));
}

static void solve_a_system(int64_t e) {
  const double diagonal[] = {2, 0, 0, 4}, given[] = {2, 8};
  const int64_t shape[] = {2, 2};
  double found[2];
  int64_t dense = 0, matrix = 0, b = 0, x = 0;
  OK(capstan_tensor_create(e, CAPSTAN_FLOAT64, shape, 2, diagonal, sizeof diagonal, &dense));
  OK(capstan_tensor_create(e, CAPSTAN_FLOAT64, shape, 1, given, sizeof given, &b));
  OK(capstan_sparse_from_dense(e, dense, &matrix));
  const capstan_solve_options options = {.size = sizeof options,
                                         .solver = CAPSTAN_SOLVER_CG,
                                         .preconditioner = CAPSTAN_PRECONDITIONER_JACOBI,
                                         .rtol = 1e-9};
  capstan_solve_report report = {.size = sizeof report};
  OK(capstan_sparse_solve(e, matrix, b, &options, &report, &x));
  OK(capstan_tensor_read(e, x, found, sizeof found));
  EXPECT(report.converged == 1 && report.iterations == 1 && found[0] == 1 && found[1] == 2);
}

int main(void) {
  EXPECT(capstan_abi_version() == CAPSTAN_ABI_VERSION);
  /* A library that read past the old struct would find settings that it must refuse. */
  const struct {
    capstan_executor_options options;
    int64_t beyond[2];
  } given = {{.size = sizeof given.options, .threads = 2, .backend = "cpu"}, {-1, -1}};
  int64_t e = 0;
  OK(capstan_executor_create(&given.options, &e));
  run_a_tape(e);
  apply_an_op(e);
  fit_a_line(e);
  solve_a_system(e);
  OK(free_executor(e));
  puts("a program built against the baseline runs");
  return EXIT_SUCCESS;
}
