/* What a back-end plug-in implements. docs/plug-ins.md explains it.
 *
 * This interface is outside the stable ABI: a plug-in loads only into a library of the same
 * CAPSTAN_BACKEND_VERSION. A plug-in does not link to the library, and nothing may throw or abort
 * across the table. */
#ifndef CAPSTAN_BACKEND_H
#define CAPSTAN_BACKEND_H

#include <stdint.h>

#include "capstan_device.h"

#define CAPSTAN_BACKEND_VERSION 1

/* What serves() answers. */
#define CAPSTAN_SERVES_NOT 0
#define CAPSTAN_SERVES 1
#define CAPSTAN_SERVES_UNRECORDED 2 /* run() may wait for the device, so it cannot be recorded */

#define CAPSTAN_MAX_NODE_OPERANDS 7

#ifdef __cplusplus
extern "C" {
#endif

typedef struct capstan_backend_device {
  char name[256];
  char driver[256]; /* differs whenever a binary() of this device might no longer load() */
  int64_t memory_bytes;
  int32_t kind;     /* CAPSTAN_DEVICE_* */
  int32_t language; /* CAPSTAN_LANGUAGE_*, of the source that build() takes */
  int32_t has_float64;
  int32_t compute_units;
  int32_t max_group_size;
} capstan_backend_device;

/* A strided matrix in a device's memory. Offsets and strides count elements, and may be 0. */
typedef struct capstan_backend_operand {
  void* memory;         /* from allocate(); null in serves() */
  const void* constant; /* for a number that is the same on every run, its value on the host */
  int64_t offset;
  int32_t dtype;
  int32_t rows;
  int32_t cols;
  int32_t row_stride;
  int32_t col_stride;
  int32_t batch_stride;
} capstan_backend_operand;

/* One kernel of a plan, repeated `batch` times. */
typedef struct capstan_backend_node {
  const char* primitive; /* as a printed plan names it, such as "Gemm" */
  const char* formula;   /* of a Map or a sum, such as "Add" */
  int32_t dtype;         /* that it computes in */
  int32_t batch;
  /* Whether it adds to its output. If not, the output may hold anything and is not read. It can
   * differ from run to run, so a node is served either way or not at all. */
  int32_t adds;
  /* It belongs to a recorded tape, so waiting for the device would be costly. */
  int32_t is_replayed;
  int32_t operand_count;
  capstan_backend_operand operands[CAPSTAN_MAX_NODE_OPERANDS]; /* inputs, then outputs */
} capstan_backend_node;

/* A kernel's argument: memory from allocate(), or else `bytes` of `value`. */
typedef struct capstan_backend_argument {
  void* memory;
  const void* value;
  int64_t bytes;
} capstan_backend_argument;

typedef struct capstan_backend_launch {
  const capstan_backend_argument* arguments;
  int32_t argument_count;
  int32_t rank;          /* 1 to 3; the other extents are 1 */
  int64_t groups[3];     /* each at least 1 */
  int64_t group_size[3]; /* likewise */
} capstan_backend_launch;

/* Each function that returns an int32_t, except serves(), returns a status from capstan.h.
 *
 * A *context* is one executor's in-order queue of work on one device. One thread at a time uses it,
 * though not always the same one. Different contexts run side by side.
 *
 * The plug-in named "lapack" has no devices, and only last_error() and run(). Any thread may call
 * that at any time, with a null context and one routine on the host's memory. */
typedef struct capstan_backend {
  int32_t version;  /* CAPSTAN_BACKEND_VERSION */
  const char* name; /* lower-case letters, digits and underscores */

  /* Why this thread's last call failed. After build(), it holds the compiler's log. */
  const char* (*last_error)(void);

  /* Finds the devices, or declines. It may be called again. */
  int32_t (*start)(int32_t* device_count);
  int32_t (*describe)(int32_t device, capstan_backend_device* description);

  /* `queue` is null, or the caller's own stream or queue on that device. */
  int32_t (*open)(int32_t device, void* queue, void** context);
  /* Waits for its work. Its memory, modules and recordings have been released. */
  void (*close)(void* context);
  /* Waits for its work, and reports any fault in it. */
  int32_t (*synchronize)(void* context);

  /* `bytes` is at least 1. Work that is already queued may go on using released memory. */
  int32_t (*allocate)(void* context, int64_t bytes, void** memory);
  void (*release)(void* context, void* memory);
  /* Returns once `from` may change, if possible without waiting for earlier work. */
  int32_t (*upload)(void* context, void* memory, int64_t offset, const void* from, int64_t bytes);
  /* Waits for earlier work. */
  int32_t (*download)(void* context, void* memory, int64_t offset, void* to, int64_t bytes);
  int32_t (*fill)(void* context, void* memory, uint8_t value, int64_t bytes);

  /* The rest come in optional groups, which are null if the plug-in lacks them. */

  /* Has the device start on what is queued, without waiting for it. */
  int32_t (*submit)(void* context);

  /* `kind` is one of CAPSTAN_NATIVE_*. */
  int32_t (*native_handle)(void* context, int32_t kind, void** handle);

  /* The plug-in's own kernels, such as a vendor's matrix product. They take precedence. */
  int32_t (*serves)(void* context, const capstan_backend_node* node);
  int32_t (*run)(void* context, const capstan_backend_node* node);

  /* Compiling source. Generated source is built with exact arithmetic: no contraction into fused
   * multiply-adds, and correctly rounded division and square roots where the device has them. */
  int32_t (*build)(void* context, const char* source, int32_t is_generated, void** module);
  /* What load() takes, valid while the module is. Only for generated source. */
  int32_t (*binary)(void* context, void* module, const void** data, int64_t* bytes);
  int32_t (*load)(void* context, const void* data, int64_t bytes, void** module);
  void (*release_module)(void* context, void* module);
  /* The kernel lives as long as its module, and may take groups of up to `max_group_size`. */
  int32_t (*find_kernel)(void* context, void* module, const char* name, void** kernel,
                         int32_t* max_group_size);
  /* Refuses arguments whose count or sizes the kernel does not take. With no groups along the first
   * axis, it only checks them. */
  int32_t (*launch)(void* context, void* kernel, const capstan_backend_launch* launch);

  /* Between these two, launch() and run() are recorded rather than done. The second is always
   * called, even after a failure. */
  int32_t (*begin_recording)(void* context);
  int32_t (*end_recording)(void* context, void** recording);
  int32_t (*replay)(void* context, void* recording);
  void (*release_recording)(void* context, void* recording);
} capstan_backend;

/* The one symbol that a plug-in exports. */
#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
const capstan_backend*
capstan_backend_table(void);

#ifdef __cplusplus
}
#endif

#endif /* CAPSTAN_BACKEND_H */
