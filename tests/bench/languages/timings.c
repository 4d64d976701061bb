/* The program that suite_languages.py describes, in C. */
#include <capstan.h>
#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_sparse.h>
#include <capstan_tensor.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kMinSamples = 5, kMostSamples = 100000 };
static const double kBatchSeconds = 1e-4;

/* A case's call returns a tensor to free, or else 0, and may then set `number`. */
typedef int64_t (*Call)(void);

static int64_t executor, archive, a, b, c, x, model, adam, tape, loss, matrix;
static float *array, *targets;
static double number;
static char path[PATH_MAX], other_path[PATH_MAX + 4];

static void check(int32_t status) {
  if (status != CAPSTAN_OK) exit(EXIT_FAILURE);
}

/* The handle that a call on the executor writes to its last argument. */
#define MAKE(function, ...) (check(function(executor, __VA_ARGS__, &made)), made)
static int64_t made;

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double now(void) { return seconds_on(CLOCK_MONOTONIC); }

static int64_t operand(const char* name) { return MAKE(capstan_archive_get, archive, name); }

static int64_t extent(int64_t tensor, int axis) {
  int64_t shape[CAPSTAN_MAX_RANK];
  int32_t rank = 0;
  check(capstan_tensor_shape(executor, tensor, shape, CAPSTAN_MAX_RANK, &rank));
  return axis < rank ? shape[axis] : 1;
}

static int64_t bytes_of(int64_t floats) { return 4 * extent(floats, 0) * extent(floats, 1); }

static float* to_floats(int64_t tensor) {
  const int64_t bytes = bytes_of(tensor);
  float* floats = malloc(bytes);
  check(capstan_tensor_read(executor, tensor, floats, bytes));
  return floats;
}

static int64_t from_floats(const float* floats, int64_t count) {
  return MAKE(capstan_tensor_create, CAPSTAN_FLOAT32, &count, 1, floats, 4 * count);
}

/* `second` is 0 for an op of one input. */
static int64_t apply(int64_t on, int32_t op, int64_t first, int64_t second, const int64_t* ints,
                     int32_t int_count) {
  check(capstan_apply(executor, on, op, (int64_t[]){first, second}, second ? 2 : 1, ints, int_count,
                      NULL, 0, &made, 1));
  return made;
}

static int64_t eager(int32_t op, int64_t first, int64_t second) {
  return apply(CAPSTAN_NOW, op, first, second, NULL, 0);
}

static double checksum(int64_t tensor) {
  double total = 0;
  const int64_t sum = eager(CAPSTAN_OP_SUM, eager(CAPSTAN_OP_ABS, tensor, 0), 0);
  const int64_t wide =
      apply(CAPSTAN_NOW, CAPSTAN_OP_ASTYPE, sum, 0, (int64_t[]){CAPSTAN_FLOAT64}, 1);
  check(capstan_tensor_read(executor, wide, &total, sizeof total));
  return total;
}

/* Tensors. */

static void with_a(void) { a = operand("a"); }

static void with_pair(void) {
  with_a();
  b = operand("b");
}

static void with_array(void) {
  with_a();
  array = to_floats(a);
  number = checksum(a);
}

static int64_t from_array(void) { return from_floats(array, extent(a, 0)); }

static int64_t to_array(void) {
  free(to_floats(a));
  return 0;
}

static int64_t pointwise(void) { return eager(CAPSTAN_OP_MULTIPLY, a, b); }
static int64_t matmul(void) { return eager(CAPSTAN_OP_MATMUL, a, b); }
static int64_t take(void) { return eager(CAPSTAN_OP_TAKE, a, b); }
static int64_t solve(void) { return eager(CAPSTAN_OP_SOLVE, a, b); }
static int64_t cholesky(void) { return eager(CAPSTAN_OP_CHOLESKY, a, 0); }

static int64_t reduction(void) {
  return apply(CAPSTAN_NOW, CAPSTAN_OP_SUM, a, 0, (int64_t[]){/*keepdims=*/0, /*axis=*/0}, 2);
}

/* Models. */

static int64_t load(void) {
  const int64_t file = MAKE(capstan_archive_read_path, path);
  check(capstan_checkpoint_restore(executor, file, model, 0, true));
  check(capstan_free(executor, file));
  return 0;
}

static int64_t save(void) {
  const int64_t checkpoint = MAKE(capstan_checkpoint_create, model, 0);
  snprintf(other_path, sizeof other_path, "%s.out", path);
  check(capstan_archive_write(executor, checkpoint, other_path));
  check(capstan_free(executor, checkpoint));
  return 0;
}

static void with_model(void) {
  const int64_t first = operand("0.weight"), hidden = extent(first, 0);
  const int64_t outputs = extent(operand("2.bias"), 0);
  int64_t layers[3];
  layers[0] = MAKE(capstan_layer_linear, extent(first, 1), hidden, true);
  layers[1] = MAKE(capstan_layer_op, CAPSTAN_OP_RELU, NULL, 0, NULL, 0);
  layers[2] = MAKE(capstan_layer_linear, hidden, outputs, true);
  model = MAKE(capstan_layer_sequential, layers, NULL, 3);
  load();
}

static void with_samples(void) {
  with_model();
  with_pair();
}

static int64_t forward(int64_t on) {
  check(capstan_layer_forward(executor, on, model, &a, 1, &made, 1));
  return made;
}

static int64_t predict(void) { return forward(CAPSTAN_NOW); }

static void record_step(void) {
  adam = MAKE(capstan_optimizer_adam, model, 1e-3, 0.9, 0.999, 1e-8, 0, false);
  check(capstan_tape_create(executor, &tape));
  const int64_t value = apply(tape, CAPSTAN_OP_MSE_LOSS, forward(tape), b, NULL, 0);
  check(capstan_optimizer_minimize(executor, tape, adam, value));
  loss = MAKE(capstan_tape_keep, tape, value);
}

static void run_step(void) {
  float value = 0;
  check(capstan_tape_run(executor, tape));
  check(capstan_tensor_read(executor, loss, &value, sizeof value));
  number = value;
}

static int64_t first_step(void) {
  record_step();
  run_step();
  check(capstan_free(executor, loss));
  check(capstan_free(executor, tape));
  check(capstan_free(executor, adam));
  return 0;
}

static void with_step(void) {
  with_samples();
  record_step();
  array = to_floats(a);
  targets = to_floats(b);
}

static int64_t step(void) {
  check(capstan_tensor_write(executor, a, array, bytes_of(a)));
  check(capstan_tensor_write(executor, b, targets, bytes_of(b)));
  run_step();
  return 0;
}

static int64_t fit(void) {
  capstan_fit_options options = {
      .size = sizeof options, .loss = CAPSTAN_OP_MSE_LOSS, .batch_size = 32, .epochs = 1};
  capstan_progress progress = {.size = sizeof progress};
  check(capstan_monitor_create(&options.monitor));
  check(capstan_fit(executor, adam, a, b, &options));
  check(capstan_monitor_poll(options.monitor, &progress));
  check(capstan_monitor_free(options.monitor));
  number = progress.loss;
  return 0;
}

/* Sparse matrices. */

static int64_t build(void) {
  const int64_t n = extent(x, 0);
  return MAKE(capstan_sparse_create, CAPSTAN_SPARSE_TRIPLETS, n, n, a, b, c);
}

static void with_matrix(void) {
  with_pair();
  c = operand("c");
  x = operand("x");
  matrix = build();
}

static int64_t values_of(int64_t freed) {
  const int64_t values = MAKE(capstan_sparse_values, freed);
  check(capstan_free(executor, freed));
  return values;
}

static int64_t triplets(void) { return values_of(build()); }
static int64_t spmv(void) { return MAKE(capstan_sparse_multiply, CAPSTAN_NOW, matrix, x); }

static int64_t cg(void) {
  const capstan_solve_options options = {
      .size = sizeof options, .solver = CAPSTAN_SOLVER_CG, .rtol = 1e-5};
  return MAKE(capstan_sparse_solve, matrix, x, &options, NULL);
}

static int64_t market(void) {
  snprintf(other_path, sizeof other_path, "%s.mtx", path);
  return values_of(MAKE(capstan_sparse_read_matrix_market, other_path));
}

static const struct Case {
  const char* prefix;
  void (*prepare)(void);
  Call call;
} kCases[] = {
    {"from-array/", with_array, from_array},
    {"to-array/", with_array, to_array},
    {"pointwise/", with_pair, pointwise},
    {"dropped/", with_pair, pointwise},
    {"reduction/", with_a, reduction},
    {"matmul/", with_pair, matmul},
    {"take/", with_pair, take},
    {"predict/", with_samples, predict},
    {"first-step/", with_samples, first_step},
    {"step/", with_step, step},
    {"fit/", with_step, fit},
    {"save/", with_model, save},
    {"load/", with_model, load},
    {"solve/", with_pair, solve},
    {"cholesky/", with_a, cholesky},
    {"triplets/", with_matrix, triplets},
    {"spmv/", with_matrix, spmv},
    {"cg/", with_matrix, cg},
    {"market/", with_matrix, market},
};

static int compare(const void* left, const void* right) {
  const double difference = *(const double*)left - *(const double*)right;
  return (difference > 0) - (difference < 0);
}

static double median_seconds(Call call, double seconds) {
  static double times[kMostSamples];
  const double end = now() + seconds;
  int samples = 0;
  for (int calls = 1; samples < kMostSamples && (samples < kMinSamples || now() < end);) {
    const double start = now();
    for (int i = 0; i < calls; ++i) check(capstan_free(executor, call()));
    const double elapsed = now() - start;
    times[samples++] = elapsed / calls;
    if (elapsed < kBatchSeconds) calls *= 2;
  }
  qsort(times, samples, sizeof *times, compare);
  return times[samples / 2];
}

static void measure(const struct Case* chosen, const char* workload, double seconds) {
  executor = create_executor(false);
  archive = MAKE(capstan_archive_read_path, path);
  number = 0;
  array = targets = NULL;
  chosen->prepare();
  const int64_t result = chosen->call();
  const double total = result ? checksum(result) : number;
  printf("%s %g %g\n", workload, median_seconds(chosen->call, seconds), total);
  free(array);
  free(targets);
  check(free_executor(executor));
}

int main(int count, char** arguments) {
  /* The library was loaded before this, so the process's time so far counts too. */
  const double start = now() - seconds_on(CLOCK_PROCESS_CPUTIME_ID);
  executor = create_executor(false);
  const double first = checksum(from_floats((float[]){1, 2, 3}, 3));
  printf("start-up %g %g\n", now() - start, first);
  check(free_executor(executor));
  for (int i = 3; i < count; ++i) {
    snprintf(path, sizeof path, "%s/%s", arguments[2], arguments[i]);
    for (const struct Case* it = kCases; it < kCases + sizeof kCases / sizeof *kCases; ++it) {
      if (strncmp(arguments[i], it->prefix, strlen(it->prefix)) != 0) continue;
      measure(it, arguments[i], strtod(arguments[1], NULL));
    }
  }
  return 0;
}
