/* Layers, optimisers, the fit loop and safetensors files. docs/models.md explains them.
 *
 * Layers, optimisers and archives are handles that belong to one executor: free them with
 * capstan_free(). Parameters are float32, with PyTorch's names, layouts and initialisation. */
#ifndef CAPSTAN_MODEL_H
#define CAPSTAN_MODEL_H

#include <stdint.h>
#ifndef __cplusplus
#include <stdbool.h>
#endif

#include "capstan.h"

/* The longest header of a safetensors file. */
#define CAPSTAN_MAX_HEADER_BYTES 100000000
/* How deeply layers may be nested, and how many a recurrent layer may stack. */
#define CAPSTAN_MAX_LAYER_DEPTH 100

#ifdef __cplusplus
extern "C" {
#endif

/* Making layers. Each comment gives the inputs and the results of capstan_layer_forward(). */

/* [..., inputs] -> [..., outputs] */
CAPSTAN_API int32_t capstan_layer_linear(int64_t executor, int64_t inputs, int64_t outputs,
                                         bool bias, int64_t* layer);

/* [batch, inputs, length] -> [batch, outputs, length'] */
CAPSTAN_API int32_t capstan_layer_conv1d(int64_t executor, int64_t inputs, int64_t outputs,
                                         int64_t kernel, int64_t stride, int64_t padding,
                                         int64_t dilation, int64_t groups, bool bias,
                                         int64_t* layer);

/* [batch, inputs, height, width] -> [batch, outputs, height', width']. Each pointer is to a pair,
 * height first. A null stride or dilation is 1, and a null padding is 0. */
CAPSTAN_API int32_t capstan_layer_conv2d(int64_t executor, int64_t inputs, int64_t outputs,
                                         const int64_t* kernel, const int64_t* stride,
                                         const int64_t* padding, const int64_t* dilation,
                                         int64_t groups, bool bias, int64_t* layer);

/* Integer ids [...] -> [..., width] */
CAPSTAN_API int32_t capstan_layer_embedding(int64_t executor, int64_t count, int64_t width,
                                            int64_t* layer);

/* [batch, channels, ...] -> the same. PyTorch's defaults are eps 1e-5 and momentum 0.1. */
CAPSTAN_API int32_t capstan_layer_batch_norm(int64_t executor, int64_t channels, double eps,
                                             double momentum, int64_t* layer);

/* [..., width] -> the same */
CAPSTAN_API int32_t capstan_layer_layer_norm(int64_t executor, int64_t width, double eps,
                                             int64_t* layer);

/* [..., width] -> the same */
CAPSTAN_API int32_t capstan_layer_rms_norm(int64_t executor, int64_t width, double eps,
                                           int64_t* layer);

/* Any tensor -> the same. It does nothing in eval mode. */
CAPSTAN_API int32_t capstan_layer_dropout(int64_t executor, double rate, int64_t* layer);

/* x [batch, steps, inputs], optionally h and c [layers * directions, batch, hidden]
 * -> y [batch, steps, directions * hidden], h, c. The batch axis may be left out throughout. */
CAPSTAN_API int32_t capstan_layer_lstm(int64_t executor, int64_t inputs, int64_t hidden,
                                       int32_t layers, bool bidirectional, int64_t* layer);

/* The same without c. */
CAPSTAN_API int32_t capstan_layer_gru(int64_t executor, int64_t inputs, int64_t hidden,
                                      int32_t layers, bool bidirectional, int64_t* layer);

/* query [..., steps, width], optionally key, value and a mask -> [..., steps, width].
 * The key defaults to the query and the value to the key. The mask is that of the attention op,
 * and broadcasts to [..., heads, steps, key steps]. */
CAPSTAN_API int32_t capstan_layer_attention(int64_t executor, int64_t width, int64_t heads,
                                            double dropout, bool causal, int64_t* layer);

/* A transformer encoder layer: x [..., steps, width], optionally a mask as above -> like x.
 * `activation` is an opcode, such as CAPSTAN_OP_GELU. */
CAPSTAN_API int32_t capstan_layer_encoder(int64_t executor, int64_t width, int64_t heads,
                                          int64_t hidden, double dropout, int32_t activation,
                                          bool norm_first, bool causal, int64_t* layer);

/* Any op with these integers and floats, such as an activation, pooling or flatten. */
CAPSTAN_API int32_t capstan_layer_op(int64_t executor, int32_t opcode, const int64_t* ints,
                                     int32_t int_count, const double* floats, int32_t float_count,
                                     int64_t* layer);

/* Feeds each layer's first result to the next. `names` may be null for "0", "1" and so on.
 * It also serves to gather the layers of a model whose forward pass you record yourself. */
CAPSTAN_API int32_t capstan_layer_sequential(int64_t executor, const int64_t* layers,
                                             const char* const* names, int32_t count,
                                             int64_t* layer);

/* Using layers. */

/* As capstan_apply(). Optional inputs may be 0 or left off, and so may later results. A tape keeps
 * the mode that the layer had when it was recorded. */
CAPSTAN_API int32_t capstan_layer_forward(int64_t executor, int64_t tape, int64_t layer,
                                          const int64_t* inputs, int32_t input_count,
                                          int64_t* results, int32_t result_count);

/* Sets train or eval mode on the layer and all those inside it. Layers start in train mode. */
CAPSTAN_API int32_t capstan_layer_set_training(int64_t executor, int64_t layer, bool training);

/* Freezes or thaws the parameter called `name`, all those of the inner layer called `name`, or
 * with "" all of them. It affects the steps recorded afterwards. */
CAPSTAN_API int32_t capstan_layer_set_frozen(int64_t executor, int64_t layer, const char* name,
                                             bool frozen);

/* Makes a real floating-point tensor of your own a parameter of the layer. */
CAPSTAN_API int32_t capstan_layer_add_parameter(int64_t executor, int64_t layer, const char* name,
                                                int64_t tensor);

/* A new archive of the layer's own parameters and buffers, not copies, under names such as
 * "0.weight". */
CAPSTAN_API int32_t capstan_layer_state(int64_t executor, int64_t layer, int64_t* archive);

/* Optimisers, with PyTorch's formulas. */

CAPSTAN_API int32_t capstan_optimizer_sgd(int64_t executor, int64_t layer, double learning_rate,
                                          double momentum, bool nesterov, double weight_decay,
                                          int64_t* optimizer);

/* AdamW if `decoupled`. */
CAPSTAN_API int32_t capstan_optimizer_adam(int64_t executor, int64_t layer, double learning_rate,
                                           double beta1, double beta2, double eps,
                                           double weight_decay, bool decoupled, int64_t* optimizer);

/* Takes effect at the next step, on tapes already recorded too, without compiling again. */
CAPSTAN_API int32_t capstan_optimizer_set_learning_rate(int64_t executor, int64_t optimizer,
                                                        double learning_rate);

/* Scales the gradients down so that their joint 2-norm is at most `max_norm`; 0 turns that off.
 * It affects the steps recorded afterwards. */
CAPSTAN_API int32_t capstan_optimizer_set_clip_norm(int64_t executor, int64_t optimizer,
                                                    double max_norm);

/* Records one step: the gradients of `loss`, and the update of each parameter that it depends on
 * and that is not frozen. */
CAPSTAN_API int32_t capstan_optimizer_minimize(int64_t executor, int64_t tape, int64_t optimizer,
                                               int64_t loss);

/* The fit loop. */

typedef struct capstan_fit_options {
  int32_t size; /* sizeof(capstan_fit_options) */
  int32_t loss; /* the opcode of a loss, such as CAPSTAN_OP_CROSS_ENTROPY */
  int64_t batch_size;
  int64_t epochs;
  int64_t monitor; /* or 0 */
  int32_t shuffle; /* 1 or 0 */
} capstan_fit_options;

typedef struct capstan_progress {
  int32_t size;      /* sizeof(capstan_progress), set by the caller */
  int32_t running;   /* 1 from the start of a fit until it returns */
  int64_t epochs;    /* finished by this fit */
  int64_t steps;     /* likewise */
  int64_t all_steps; /* that it will take unless it is cancelled */
  double loss;       /* of the last step; NaN before the first */
  double epoch_loss; /* the mean over the samples of the last step's epoch so far */
} capstan_progress;

/* Trains the optimiser's layer, in the mode that it is in, on samples along the first axis of two
 * tensors. Other calls on the executor get their turn between steps.
 *
 * Returns CAPSTAN_CANCELLED if the monitor was cancelled. The optimiser then remembers its place,
 * and the next fit on as many samples begins by finishing that epoch. */
CAPSTAN_API int32_t capstan_fit(int64_t executor, int64_t optimizer, int64_t inputs,
                                int64_t targets, const capstan_fit_options* options);

/* A monitor belongs to no executor, so polling it never waits for a step. */
CAPSTAN_API int32_t capstan_monitor_create(int64_t* monitor);
CAPSTAN_API int32_t capstan_monitor_poll(int64_t monitor, capstan_progress* progress);
/* Stops its fit before the next step, and any later fit that is given this monitor. */
CAPSTAN_API int32_t capstan_monitor_cancel(int64_t monitor);
CAPSTAN_API int32_t capstan_monitor_free(int64_t monitor);

/* Archives: named tensors and text metadata, as in a safetensors file. Paths are UTF-8. */

CAPSTAN_API int32_t capstan_archive_create(int64_t executor, int64_t* archive);
CAPSTAN_API int32_t capstan_archive_read_path(int64_t executor, const char* path, int64_t* archive);
CAPSTAN_API int32_t capstan_archive_read_memory(int64_t executor, const void* data, int64_t bytes,
                                                int64_t* archive);
/* Reads `bytes` from `offset` on. The descriptor stays open, and its position does not move. */
CAPSTAN_API int32_t capstan_archive_read_descriptor(int64_t executor, int32_t descriptor,
                                                    int64_t offset, int64_t bytes,
                                                    int64_t* archive);

/* Replaces the file in one step: a crash leaves either the old file or the new one. */
CAPSTAN_API int32_t capstan_archive_write(int64_t executor, int64_t archive, const char* path);

/* Adds the tensor itself, not a copy, replacing any of that name. */
CAPSTAN_API int32_t capstan_archive_put(int64_t executor, int64_t archive, const char* name,
                                        int64_t tensor);
/* A new handle to the archive's tensor. */
CAPSTAN_API int32_t capstan_archive_get(int64_t executor, int64_t archive, const char* name,
                                        int64_t* tensor);
/* The tensors' names, as a JSON array for free_string(). */
CAPSTAN_API int32_t capstan_archive_names(int64_t executor, int64_t archive, char** json);

/* A null `value` removes the key. */
CAPSTAN_API int32_t capstan_archive_set_metadata(int64_t executor, int64_t archive, const char* key,
                                                 const char* value);
/* The metadata, as a JSON object for free_string(). */
CAPSTAN_API int32_t capstan_archive_metadata(int64_t executor, int64_t archive, char** json);

/* Checkpoints. */

/* A new archive with copies of the layer's tensors. Unless `optimizer` is 0, it also holds that
 * optimiser's state and the executor's random state, under names that start with "capstan.". */
CAPSTAN_API int32_t capstan_checkpoint_create(int64_t executor, int64_t layer, int64_t optimizer,
                                              int64_t* archive);

/* Copies all of that back, or on any error nothing. Floating-point weights are converted to the
 * layer's dtype. A tensor that the layer does not have is an error unless `allow_extra`, or its
 * name starts with "capstan.". */
CAPSTAN_API int32_t capstan_checkpoint_restore(int64_t executor, int64_t archive, int64_t layer,
                                               int64_t optimizer, bool allow_extra);

#ifdef __cplusplus
}
#endif

#endif /* CAPSTAN_MODEL_H */
