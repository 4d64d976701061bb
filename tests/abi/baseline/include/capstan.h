/* Capstan's C API. docs/c-api.md explains it; docs/opcodes.md lists what a tape may hold.
 *
 * Any thread may call any function. Calls on one executor take turns. A call that fails changes
 * nothing, and capstan_last_error() says why. */
#ifndef CAPSTAN_H
#define CAPSTAN_H

#include <stdint.h>
#ifndef __cplusplus
#include <stdbool.h>
#endif

#if defined(_WIN32) && defined(CAPSTAN_BUILDING)
#define CAPSTAN_API __declspec(dllexport)
#elif defined(_WIN32)
#define CAPSTAN_API __declspec(dllimport)
#else
#define CAPSTAN_API __attribute__((visibility("default")))
#endif

#define CAPSTAN_VERSION_MAJOR 0
#define CAPSTAN_VERSION_MINOR 1
#define CAPSTAN_VERSION_PATCH 0
/* Changes only when a program built against an older header would break. */
#define CAPSTAN_ABI_VERSION 1

/* Statuses. The numbers are never reused. */
#define CAPSTAN_OK 0
#define CAPSTAN_ERROR_INVALID_ARGUMENT 1 /* a null pointer, a negative size, a bad setting */
#define CAPSTAN_ERROR_INVALID_HANDLE 2   /* a freed or invented handle */
#define CAPSTAN_ERROR_UNKNOWN_TENSOR 3
#define CAPSTAN_ERROR_MALFORMED_TAPE 4 /* truncated, or an unknown opcode */
#define CAPSTAN_ERROR_SHAPE_MISMATCH 5
#define CAPSTAN_ERROR_OUT_OF_RANGE 6 /* an integer operand, or an index in a tensor */
#define CAPSTAN_ERROR_LIMIT_EXCEEDED 7
#define CAPSTAN_ERROR_OUT_OF_MEMORY 8
#define CAPSTAN_ERROR_INTERNAL 9
#define CAPSTAN_ERROR_DTYPE 10          /* a data type that the op does not take */
#define CAPSTAN_ERROR_IO 11             /* a file could not be read or written */
#define CAPSTAN_ERROR_MALFORMED_FILE 12 /* a damaged safetensors or Matrix Market file */
#define CAPSTAN_CANCELLED 13            /* a fit was stopped; not logged as an error */
#define CAPSTAN_ERROR_UNAVAILABLE 14    /* a back end, a device or a feature of one is missing */
#define CAPSTAN_ERROR_DEVICE 15         /* a device or its driver failed */
#define CAPSTAN_ERROR_COMPILATION 16    /* a kernel's source; the message holds the build log */
#define CAPSTAN_ERROR_SINGULAR 17       /* a matrix, to working precision */
#define CAPSTAN_ERROR_NOT_POSITIVE_DEFINITE 18
#define CAPSTAN_ERROR_NOT_FINITE 19 /* NaN or infinity in a factorisation or a solver */
#define CAPSTAN_ERROR_NOT_CONVERGED 20
#define CAPSTAN_ERROR_MALFORMED_SPARSE 21 /* arrays that describe no sparse matrix */

/* Limits. Input beyond one is refused with CAPSTAN_ERROR_LIMIT_EXCEEDED. */
#define CAPSTAN_MAX_RANK 8
#define CAPSTAN_MAX_ELEMENTS 2147483647 /* the product of a shape's non-zero extents */
#define CAPSTAN_MAX_NAME_BYTES 65535
#define CAPSTAN_MAX_TAPE_BYTES 67108864
#define CAPSTAN_MAX_THREADS 256
#define CAPSTAN_MAX_EXECUTORS 65535     /* at one time */
#define CAPSTAN_MAX_LIST_LENGTH 1048576 /* of the inputs, integers or results of one call */

/* Log levels. */
#define CAPSTAN_LOG_OFF 0
#define CAPSTAN_LOG_ERROR 1 /* every failed call; the default */
#define CAPSTAN_LOG_INFO 2  /* also executors created and plans compiled */
#define CAPSTAN_LOG_DEBUG 3 /* also every call and instruction */

#ifdef __cplusplus
extern "C" {
#endif

/* The ten entry points of flutter_ml. */

/* Returns a new executor's handle, or 0 on failure. With `debug` it logs every call and
 * instruction, unless the log is off. Reads CAPSTAN_BACKEND and CAPSTAN_THREADS. */
CAPSTAN_API int64_t create_executor(bool debug);

/* Frees the executor and its tensors, once any call under way has finished. 0 does nothing. */
CAPSTAN_API int32_t free_executor(int64_t executor);

/* Copies row-major `data` into the tensor, creating it or changing its shape as needed.
 * `shape` may be null at rank 0, and `data` when there are no elements. */
CAPSTAN_API int32_t load_tensor_h2d(int64_t executor, const char* name, const float* data,
                                    int32_t rank, const int32_t* shape);

/* Copies the whole tensor to `out`, which must have room for it. */
CAPSTAN_API int32_t retrieve_tensor_d2h_into(int64_t executor, const char* name, float* out);

/* Checks the whole tape, then runs its instructions in order. */
CAPSTAN_API int32_t run_tape(int64_t executor, const uint8_t* tape, int32_t length);

/* Frees the tensor. An unknown name does nothing. */
CAPSTAN_API int32_t free_tensor(int64_t executor, const char* name);

/* Returns the sorted names joined by commas, for free_string(); null on failure. */
CAPSTAN_API char* get_tensor_names(int64_t executor);

/* Frees a string that this library handed out. Null does nothing. */
CAPSTAN_API int32_t free_string(char* text);

/* dest[i] += src[i] on the caller's memory. */
CAPSTAN_API int32_t add_pointers(float* dest, const float* src, int32_t count);

/* Fills an existing tensor with values from [-scale, scale] that depend only on `seed`. */
CAPSTAN_API int32_t init_random_uniform(int64_t executor, const char* name, float scale,
                                        int32_t seed);

/* Errors, versions and the log. */

/* The message of this thread's last failed call, or "". Valid until its next failed call. */
CAPSTAN_API const char* capstan_last_error(void);

/* The loaded library's version, as "major.minor.patch". */
CAPSTAN_API const char* capstan_version(void);

/* The CAPSTAN_ABI_VERSION that the loaded library was built with. */
CAPSTAN_API int32_t capstan_abi_version(void);

/* Sets the whole process's log level to one of CAPSTAN_LOG_*. */
CAPSTAN_API int32_t capstan_set_log_level(int32_t level);

/* Receives each line of the log, one at a time, on the thread that made the call. It must not
 * call into Capstan. */
typedef void (*capstan_log_sink)(int32_t level, const char* message, void* user_data);

/* Sends the log to `sink`; null sends it back to stderr. The old sink is not called again. */
CAPSTAN_API int32_t capstan_set_log_sink(capstan_log_sink sink, void* user_data);

/* Looking inside. Each of these sets `*text` to a string for free_string(). */

/* The tape as text, one instruction a line. */
CAPSTAN_API int32_t capstan_disassemble(const uint8_t* tape, int32_t length, char** text);

/* One line, such as "backend=cpu target=avx2 threads=4". */
CAPSTAN_API int32_t capstan_describe_executor(int64_t executor, char** text);

/* The kernels that the tape compiles to, and which of them are fused. Runs nothing. */
CAPSTAN_API int32_t capstan_describe_plan(int64_t executor, const uint8_t* tape, int32_t length,
                                          char** text);

/* Starts timing each kernel that the executor runs, from zero, or stops doing so. */
CAPSTAN_API int32_t capstan_set_profiling(int64_t executor, bool enabled);

/* The time that each kernel took while profiling, with the instructions that it came from. */
CAPSTAN_API int32_t capstan_describe_profile(int64_t executor, char** text);

#ifdef __cplusplus
}
#endif

#endif /* CAPSTAN_H */
