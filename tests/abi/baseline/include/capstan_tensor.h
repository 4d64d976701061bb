/* Typed tensors, ops on them, and tapes that record and differentiate those ops.
 * docs/tensors.md explains them; docs/ops.md lists the ops.
 *
 * Tensors and tapes are handles that belong to one executor. 0 is never a handle. Outputs are left
 * untouched when a call fails. */
#ifndef CAPSTAN_TENSOR_H
#define CAPSTAN_TENSOR_H

#include <stdint.h>

#include "capstan.h"

/* Data types. The numbers are never reused. */
#define CAPSTAN_FLOAT32 0
#define CAPSTAN_FLOAT64 1
#define CAPSTAN_COMPLEX64 2 /* a real and an imaginary float32 */
#define CAPSTAN_COMPLEX128 3
#define CAPSTAN_INT32 4
#define CAPSTAN_INT64 5
#define CAPSTAN_UINT8 6
#define CAPSTAN_BOOL 7    /* one byte, 0 or 1 */
#define CAPSTAN_FLOAT16 8 /* for storage and casts only, like the next */
#define CAPSTAN_BFLOAT16 9

/* In place of a tape: run the op at once. */
#define CAPSTAN_NOW 0

#ifdef __cplusplus
extern "C" {
#endif

/* Tensors. */

/* Copies `bytes` of row-major `data` into a new tensor. With null `data` and 0 bytes, it holds
 * zeros. `shape` may be null at rank 0. */
CAPSTAN_API int32_t capstan_tensor_create(int64_t executor, int32_t dtype, const int64_t* shape,
                                          int32_t rank, const void* data, int64_t bytes,
                                          int64_t* tensor);

/* A tensor of rank 0 for a language's own number, as in `x + 1`. `value` points to a bool, an
 * int64, a float64 or a complex128, as `dtype` says. The tensor takes the dtype of `beside`, a
 * tensor or a value, if that is of the number's kind or a higher one; an integer must then fit.
 * Otherwise, or if `beside` is 0, it is a bool, an int64, a float32, or a complex number of
 * `beside`'s precision. */
CAPSTAN_API int32_t capstan_tensor_literal(int64_t executor, int64_t beside, int32_t dtype,
                                           const void* value, int64_t* tensor);

/* A handle to the memory of a tensor that load_tensor_h2d() named. */
CAPSTAN_API int32_t capstan_tensor_named(int64_t executor, const char* name, int64_t* tensor);

/* Overwrites the whole tensor. `bytes` must be its size. */
CAPSTAN_API int32_t capstan_tensor_write(int64_t executor, int64_t tensor, const void* data,
                                         int64_t bytes);

/* Copies the whole tensor out. `bytes` must be its size. */
CAPSTAN_API int32_t capstan_tensor_read(int64_t executor, int64_t tensor, void* out, int64_t bytes);

CAPSTAN_API int32_t capstan_tensor_dtype(int64_t executor, int64_t tensor, int32_t* dtype);

/* Writes the rank, and that many extents. Room for CAPSTAN_MAX_RANK is always enough. */
CAPSTAN_API int32_t capstan_tensor_shape(int64_t executor, int64_t tensor, int64_t* shape,
                                         int32_t capacity, int32_t* rank);

/* Gives the tensor's own memory, to read or write between calls. It stays valid until
 * capstan_release_memory(hold), even if the tensor or its executor is freed first. */
CAPSTAN_API int32_t capstan_tensor_hold_memory(int64_t executor, int64_t tensor, void** data,
                                               int64_t* bytes, int64_t* hold);

CAPSTAN_API int32_t capstan_release_memory(int64_t hold);

/* Frees a handle of any kind that belongs to the executor. What other objects still use lives on.
 * 0 does nothing. */
CAPSTAN_API int32_t capstan_free(int64_t executor, int64_t handle);

/* For a garbage collector: frees an executor, a hold, a monitor or a handle that belongs to an
 * executor, given as a pointer's bits. If its executor is busy, it returns at once and leaves the
 * freeing to that executor's next call. A stale handle does nothing. */
CAPSTAN_API void capstan_finalize(void* handle);

/* Ops. */

/* Applies op `opcode` (see capstan_ops.h) and returns a new handle for each of its results.
 *
 * The op's row in docs/ops.md gives the order of its inputs, integers and floats. Those with a
 * default may be left off the end, and an optional input may be 0.
 *
 * With CAPSTAN_NOW the results are tensors. With a tape they are that tape's *values*, which have
 * a dtype and a shape but no memory. */
CAPSTAN_API int32_t capstan_apply(int64_t executor, int64_t tape, int32_t opcode,
                                  const int64_t* inputs, int32_t input_count, const int64_t* ints,
                                  int32_t int_count, const double* floats, int32_t float_count,
                                  int64_t* results, int32_t result_count);

/* Copies `source` over the tensor `target`, which must have its dtype and shape. On a tape, the
 * ops recorded afterwards see the new contents. */
CAPSTAN_API int32_t capstan_assign(int64_t executor, int64_t tape, int64_t target, int64_t source);

/* Applies an op of two inputs at once and leaves its result in the first, as in `target +=
 * operand`. The result must have the target's dtype and shape. */
CAPSTAN_API int32_t capstan_update(int64_t executor, int32_t opcode, int64_t target,
                                   int64_t operand);

/* Restarts the executor's random numbers, which begin with seed 0. */
CAPSTAN_API int32_t capstan_set_seed(int64_t executor, int64_t seed);

/* The table of ops as JSON, for free_string(). */
CAPSTAN_API int32_t capstan_describe_ops(char** json);

/* Tapes. */

/* An empty tape. It refers to the tensors that its ops name, and reads them afresh on each run. */
CAPSTAN_API int32_t capstan_tape_create(int64_t executor, int64_t* tape);

/* The same for a tape that will be run once and freed. It shares its plan with earlier ones that
 * recorded the same ops on the same shapes, and its memory with recent results. */
CAPSTAN_API int32_t capstan_tape_create_once(int64_t executor, int64_t* tape);

/* A new tensor that each run of the tape fills with `value`. It holds zeros until then. */
CAPSTAN_API int32_t capstan_tape_keep(int64_t executor, int64_t tape, int64_t value,
                                      int64_t* tensor);

/* Records the gradient of `loss`, a value of one element, with respect to each of `inputs`: real
 * floating-point tensors or values. One that the loss does not depend on gets zeros. */
CAPSTAN_API int32_t capstan_tape_gradients(int64_t executor, int64_t tape, int64_t loss,
                                           const int64_t* inputs, int32_t count,
                                           int64_t* gradients);

/* Runs what the tape's kept values and assignments need. It compiles the tape if it has changed. */
CAPSTAN_API int32_t capstan_tape_run(int64_t executor, int64_t tape);

/* As capstan_describe_plan(). */
CAPSTAN_API int32_t capstan_tape_describe(int64_t executor, int64_t tape, char** text);

#ifdef __cplusplus
}
#endif

#endif /* CAPSTAN_TENSOR_H */
