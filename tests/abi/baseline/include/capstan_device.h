/* Back ends, devices and user kernels. docs/devices.md explains them. */
#ifndef CAPSTAN_DEVICE_H
#define CAPSTAN_DEVICE_H

#include <stdint.h>

#include "capstan_tensor.h"

/* Kinds of device. The numbers in this file are never reused. */
#define CAPSTAN_DEVICE_CPU 0
#define CAPSTAN_DEVICE_GPU 1
#define CAPSTAN_DEVICE_ACCELERATOR 2

/* The language that a device's kernels are written in. */
#define CAPSTAN_LANGUAGE_NONE 0
#define CAPSTAN_LANGUAGE_OPENCL_C 1
#define CAPSTAN_LANGUAGE_CUDA_C 2

/* Native handles. They belong to the executor. */
#define CAPSTAN_NATIVE_CUDA_STREAM 0
#define CAPSTAN_NATIVE_OPENCL_QUEUE 1
#define CAPSTAN_NATIVE_CUBLAS 2
#define CAPSTAN_NATIVE_CUSOLVER 3
#define CAPSTAN_NATIVE_CUSPARSE 4

/* Kinds of argument to a user kernel. */
#define CAPSTAN_ARGUMENT_READ 0    /* a tensor, or a tape's value, that it must not change */
#define CAPSTAN_ARGUMENT_WRITTEN 1 /* a tensor that it may read and change */
#define CAPSTAN_ARGUMENT_SCALAR 2

#ifdef __cplusplus
extern "C" {
#endif

/* Back ends. A `backend` is "cpu", the name of a plug-in that is loaded or lies beside the library,
 * or a plug-in's absolute path. Strings that come back are for free_string(). */

/* Loads and starts it. Doing so again is harmless. */
CAPSTAN_API int32_t capstan_load_backend(const char* backend);

/* A JSON list of those that are loaded or lie beside the library. It loads none. */
CAPSTAN_API int32_t capstan_describe_backends(char** json);

/* A JSON list of its devices, in the order of their numbers. It loads and starts the back end. */
CAPSTAN_API int32_t capstan_describe_devices(const char* backend, char** json);

/* Whether "auto" would use a GPU. `report`, which may be null, names it or says why not. */
CAPSTAN_API int32_t capstan_find_gpu(bool* usable, char** report);

/* Frees every executor, once its call under way has finished. Held memory stays valid. New
 * executors may be created afterwards. */
CAPSTAN_API int32_t capstan_shut_down(void);

/* Executors. */

/* After `size`, zero is each field's default. */
typedef struct capstan_executor_options {
  int32_t size; /* sizeof(capstan_executor_options) */
  int32_t device;
  int32_t threads;      /* 0 for CAPSTAN_THREADS, or else one a core */
  int32_t debug;        /* as for create_executor() */
  int64_t memory_limit; /* on capstan_bytes_in_use(); 0 for none */
  const char* backend;  /* or "auto"; null for CAPSTAN_BACKEND, or else "auto" */
  void* queue;          /* the caller's cudaStream_t or in-order cl_command_queue, on that device */
  /* Of linear algebra, as "eigen" or "-lapack"; null for CAPSTAN_PROVIDERS. */
  const char* providers;
} capstan_executor_options;

/* A new executor, for free_executor(). */
CAPSTAN_API int32_t capstan_executor_create(const capstan_executor_options* options,
                                            int64_t* executor);

/* Waits for the executor's work on its device, and reports any fault in it. */
CAPSTAN_API int32_t capstan_synchronize(int64_t executor);

/* The bytes of its tensors, each counted once wherever it is, and of its plans' temporaries. */
CAPSTAN_API int32_t capstan_bytes_in_use(int64_t executor, int64_t* bytes);

/* The tensor's CUDA pointer, cl_mem, or on the CPU its address. It stays valid while the tensor
 * lives. Work that the caller puts on the executor's stream or queue may read and write it. */
CAPSTAN_API int32_t capstan_tensor_device_pointer(int64_t executor, int64_t tensor, void** pointer);

/* Which provider would do the op's main work on these tensors: "capstan", "eigen", "lapack", or the
 * name of the executor's back end. `name` is for free_string(). Runs nothing. */
CAPSTAN_API int32_t capstan_describe_provider(int64_t executor, int32_t opcode,
                                              const int64_t* inputs, int32_t input_count,
                                              char** name);

/* `kind` is one of CAPSTAN_NATIVE_*. */
CAPSTAN_API int32_t capstan_native_handle(int64_t executor, int32_t kind, void** handle);

/* User kernels. Modules and kernels are handles for capstan_free(). */

/* Compiles source in the language of the executor's device. After CAPSTAN_ERROR_COMPILATION,
 * capstan_last_error() holds the whole build log. */
CAPSTAN_API int32_t capstan_module_compile(int64_t executor, const char* source, int64_t* module);

/* A kernel of the module, which looks each name up only once. In CUDA C it must be extern "C". */
CAPSTAN_API int32_t capstan_module_kernel(int64_t executor, int64_t module, const char* name,
                                          int64_t* kernel);

typedef struct capstan_argument {
  int32_t kind;       /* CAPSTAN_ARGUMENT_* */
  int32_t dtype;      /* of a scalar */
  const void* scalar; /* copied by the call */
  int64_t tensor;     /* the kernel gets a pointer to its row-major elements */
} capstan_argument;

/* Launches the kernel now, or on each run of a tape. `groups` and `group_size` each have `rank`
 * extents, from 1 to 3: CUDA's grid and block. Nothing checks what the kernel does with memory. */
CAPSTAN_API int32_t capstan_launch(int64_t executor, int64_t tape, int64_t kernel,
                                   const capstan_argument* arguments, int32_t argument_count,
                                   const int64_t* groups, const int64_t* group_size, int32_t rank);

#ifdef __cplusplus
}
#endif

#endif /* CAPSTAN_DEVICE_H */
