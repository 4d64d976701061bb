/* Wraps another plug-in, to count its calls and to make it lie, fail or record. mocks.py drives it.
 * It is for one thread at a time. */
#include <capstan_backend.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef NAME
#define NAME "mock"
#endif

/* mocks.py reads the names of these fields from here. */
struct {
  int64_t is_gpu;
  int64_t declines;
  int64_t lacks_float64;
  int64_t driver;
  int64_t skips_work;
  int64_t fails_work;
  int64_t fails_allocation;
  int64_t fails_from_upload; /* counts down to 1, and stays there */
  int64_t fails_call;        /* counts down the calls that can fail, and that one does */
  int64_t refuses_source;
  int64_t refuses_binaries;
  int64_t kernel_group_limit;
  int64_t serves_unrecorded;

  int64_t uploaded_bytes;
  int64_t downloaded_bytes;
  int64_t waits;
  int64_t launches;
  int64_t submits;
  int64_t builds;
  int64_t loads;
  int64_t recordings;
  int64_t replays;
  int64_t group_size;
  int64_t live_objects;
} mock;

enum { kMostCommands = 64, kMostArguments = 128, kComputeUnits = 100 };

/* A generated kernel's launch, or without a kernel a served node. */
typedef struct {
  void* kernel;
  capstan_backend_launch launch;
  capstan_backend_argument arguments[kMostArguments];
  int32_t number;
  capstan_backend_node node;
} Command;

typedef struct {
  int count;
  Command commands[kMostCommands];
} Recording;

static const capstan_backend* inner;
static capstan_backend table;
static const char* own_error;
static Recording* under_way;

static int32_t refuse(int32_t status, const char* reason) {
  own_error = reason;
  return status;
}

static int is_due_to_fail(void) {
  if (mock.fails_call <= 0) return 0;
  return --mock.fails_call == 0;
}

static int32_t fall_off(void) { return refuse(CAPSTAN_ERROR_DEVICE, "the device fell off"); }

static const char* last_error(void) {
  const char* const reason = own_error != NULL ? own_error : inner->last_error();
  own_error = NULL;
  return reason;
}

static int32_t made(int32_t status) {
  mock.live_objects += status == CAPSTAN_OK;
  return status;
}

static int32_t start(int32_t* count) {
  return mock.declines ? refuse(CAPSTAN_ERROR_UNAVAILABLE, "the moon is full")
                       : inner->start(count);
}

static int32_t describe(int32_t device, capstan_backend_device* description) {
  const int32_t status = inner->describe(device, description);
  description->kind = mock.is_gpu ? CAPSTAN_DEVICE_GPU : CAPSTAN_DEVICE_CPU;
  description->compute_units = kComputeUnits;
  if (mock.lacks_float64) description->has_float64 = 0;
  snprintf(description->driver, sizeof description->driver, "%d", (int)mock.driver);
  return status;
}

static int32_t open_context(int32_t device, void* queue, void** context) {
  if (is_due_to_fail()) return fall_off();
  return made(inner->open(device, queue, context));
}

static void close_context(void* context) {
  --mock.live_objects;
  inner->close(context);
}

static int32_t synchronize(void* context) {
  ++mock.waits;
  return mock.fails_work || is_due_to_fail() ? fall_off() : inner->synchronize(context);
}

static int32_t submit(void* context) {
  ++mock.submits;
  if (is_due_to_fail()) return fall_off();
  return inner->submit != NULL ? inner->submit(context) : CAPSTAN_OK;
}

static int32_t allocate(void* context, int64_t bytes, void** memory) {
  if (mock.fails_allocation) return refuse(CAPSTAN_ERROR_OUT_OF_MEMORY, "the device is full");
  if (is_due_to_fail()) return fall_off();
  return made(inner->allocate(context, bytes, memory));
}

static void release(void* context, void* memory) {
  --mock.live_objects;
  inner->release(context, memory);
}

static int32_t upload(void* context, void* memory, int64_t offset, const void* from,
                      int64_t bytes) {
  if (mock.fails_from_upload == 1 || is_due_to_fail()) return fall_off();
  mock.fails_from_upload -= mock.fails_from_upload > 1;
  mock.uploaded_bytes += bytes;
  return inner->upload(context, memory, offset, from, bytes);
}

static int32_t download(void* context, void* memory, int64_t offset, void* to, int64_t bytes) {
  ++mock.waits;
  if (is_due_to_fail()) return fall_off();
  mock.downloaded_bytes += bytes;
  return inner->download(context, memory, offset, to, bytes);
}

static int32_t build(void* context, const char* source, int32_t is_generated, void** module) {
  if (mock.refuses_source) return refuse(CAPSTAN_ERROR_COMPILATION, "the compiler crashed");
  if (is_due_to_fail()) return fall_off();
  ++mock.builds;
  return made(inner->build(context, source, is_generated, module));
}

static int32_t load(void* context, const void* data, int64_t bytes, void** module) {
  if (mock.refuses_binaries) return refuse(CAPSTAN_ERROR_COMPILATION, "the binary is stale");
  ++mock.loads;
  return made(inner->load(context, data, bytes, module));
}

static void release_module(void* context, void* module) {
  --mock.live_objects;
  inner->release_module(context, module);
}

static int32_t find_kernel(void* context, void* module, const char* name, void** kernel,
                           int32_t* max_group_size) {
  if (is_due_to_fail()) return fall_off();
  const int32_t status = inner->find_kernel(context, module, name, kernel, max_group_size);
  if (mock.kernel_group_limit > 0) *max_group_size = (int32_t)mock.kernel_group_limit;
  return status;
}

static int32_t serves(void* context, const capstan_backend_node* node) {
  const int32_t answer = inner->serves(context, node);
  return answer == CAPSTAN_SERVES && mock.serves_unrecorded ? CAPSTAN_SERVES_UNRECORDED : answer;
}

static int32_t perform(void* context, void* kernel, const capstan_backend_launch* launch,
                       const capstan_backend_node* node) {
  if (mock.fails_work || is_due_to_fail()) return fall_off();
  if (mock.skips_work) return CAPSTAN_OK;
  return kernel != NULL ? inner->launch(context, kernel, launch) : inner->run(context, node);
}

static int32_t issue(void* context, void* kernel, const capstan_backend_launch* launch,
                     const capstan_backend_node* node) {
  if (under_way == NULL) {
    ++mock.launches;
    return perform(context, kernel, launch, node);
  }
  if (is_due_to_fail()) return fall_off();
  if (under_way->count == kMostCommands) return refuse(CAPSTAN_ERROR_DEVICE, "it is too long");
  Command* const added = &under_way->commands[under_way->count++];
  if (kernel == NULL) {
    added->node = *node;
    return CAPSTAN_OK;
  }
  const int32_t last = launch->argument_count - 1;
  added->kernel = kernel;
  added->launch = *launch;
  added->launch.arguments = added->arguments;
  memcpy(added->arguments, launch->arguments, (last + 1) * sizeof *added->arguments);
  added->number = *(const int32_t*)launch->arguments[last].value;
  added->arguments[last].value = &added->number;
  return CAPSTAN_OK;
}

static int32_t launch_kernel(void* context, void* kernel, const capstan_backend_launch* launch) {
  mock.group_size = launch->group_size[0];
  return issue(context, kernel, launch, NULL);
}

static int32_t run(void* context, const capstan_backend_node* node) {
  return issue(context, NULL, NULL, node);
}

static int32_t begin_recording(void* context) {
  (void)context;
  if (is_due_to_fail()) return fall_off();
  ++mock.recordings;
  under_way = calloc(1, sizeof *under_way);
  return under_way != NULL ? CAPSTAN_OK : refuse(CAPSTAN_ERROR_OUT_OF_MEMORY, "no memory");
}

static int32_t end_recording(void* context, void** finished) {
  (void)context;
  *finished = under_way;
  under_way = NULL;
  return made(CAPSTAN_OK);
}

static int32_t replay(void* context, void* finished) {
  const Recording* const list = finished;
  int32_t status = CAPSTAN_OK;
  ++mock.replays;
  for (int i = 0; i < list->count && status == CAPSTAN_OK; ++i) {
    const Command* const next = &list->commands[i];
    status = perform(context, next->kernel, &next->launch, &next->node);
  }
  return status;
}

static void release_recording(void* context, void* finished) {
  (void)context;
  --mock.live_objects;
  free(finished);
}

void mock_wrap(const capstan_backend* wrapped) {
  inner = wrapped;
  table = *wrapped;
  table.name = NAME;
  table.last_error = last_error;
  table.start = start;
  table.describe = describe;
  table.open = open_context;
  table.close = close_context;
  table.synchronize = synchronize;
  table.submit = submit;
  table.allocate = allocate;
  table.release = release;
  table.upload = upload;
  table.download = download;
  table.serves = serves;
  table.run = run;
  table.begin_recording = begin_recording;
  table.end_recording = end_recording;
  table.replay = replay;
  table.release_recording = release_recording;
  if (wrapped->build == NULL) return;
  table.build = build;
  table.load = load;
  table.release_module = release_module;
  table.find_kernel = find_kernel;
  table.launch = launch_kernel;
}

const capstan_backend* capstan_backend_table(void) { return &table; }
