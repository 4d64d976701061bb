#include "classifier.h"

#include <capstan.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "dataset.h"
#include "fail.h"
#include "tape.h"

enum { kLayers = 3, kNameSize = 32 };
static const int32_t kWidths[kLayers + 1] = {kImagePixels, 256, 128, kClasses};

/* The names of a tensor and of its gradient. */
typedef struct {
  char value[kNameSize];
  char grad[kNameSize];
} Variable;

/* A variable that is trained, with Adam's two moments. */
typedef struct {
  Variable variable;
  char m[kNameSize];
  char v[kNameSize];
} Parameter;

/* sum = input * weights + bias; output = relu(sum). The last layer's sum is the logits. */
typedef struct {
  Parameter weights, bias;
  Variable sum, output;
} Layer;

struct Classifier {
  int64_t executor;
  Layer layers[kLayers];
  Tape gradients;  /* images and labels to the loss and every gradient */
  Tape prediction; /* images to classes */
  int steps;
};

/* A tape's operands, results included, must exist before it runs. */
static void load_zeros(int64_t executor, const char* name, int32_t rows, int32_t columns) {
  const int32_t shape[] = {rows, columns};
  float* zeros = allocate((size_t)rows * (size_t)columns, sizeof(float));
  check(load_tensor_h2d(executor, name, zeros, 2, shape));
  free(zeros);
}

static Variable create_variable(int64_t executor, const char* role, int layer, int32_t rows,
                                int32_t columns) {
  Variable variable;
  snprintf(variable.value, kNameSize, "%s%d", role, layer);
  snprintf(variable.grad, kNameSize, "%s%d_grad", role, layer);
  load_zeros(executor, variable.value, rows, columns);
  load_zeros(executor, variable.grad, rows, columns);
  return variable;
}

static Parameter create_parameter(int64_t executor, const char* role, int layer, int32_t rows,
                                  int32_t columns) {
  Parameter parameter;
  parameter.variable = create_variable(executor, role, layer, rows, columns);
  snprintf(parameter.m, kNameSize, "%s%d_m", role, layer);
  snprintf(parameter.v, kNameSize, "%s%d_v", role, layer);
  load_zeros(executor, parameter.m, rows, columns);
  load_zeros(executor, parameter.v, rows, columns);
  return parameter;
}

static Layer create_layer(int64_t executor, int index) {
  const int32_t inputs = kWidths[index];
  const int32_t outputs = kWidths[index + 1];
  Layer layer;
  layer.weights = create_parameter(executor, "weights", index, inputs, outputs);
  layer.bias = create_parameter(executor, "bias", index, 1, outputs);
  layer.sum = create_variable(executor, "sum", index, kBatchSize, outputs);
  layer.output = create_variable(executor, "output", index, kBatchSize, outputs);

  /* The seed is XORed with each element's index, so small seeds would give the same values. */
  const int32_t seed = (index + 1) << 24;
  const float he_scale = sqrtf(6.0F / (float)inputs);
  check(init_random_uniform(executor, layer.weights.variable.value, he_scale, seed));
  return layer;
}

static const char* input_of(const Layer* layers, int index) {
  return index == 0 ? "images" : layers[index - 1].output.value;
}

/* c = a * b, where either may be read transposed. */
static void emit_product(Tape* tape, const char* a, bool transpose_a, const char* b,
                         bool transpose_b, const char* c) {
  tape_emit(tape, kMatmul, "tttbbffb", a, b, c, transpose_a, transpose_b, 1.0, 0.0, false);
}

static void emit_forward(Tape* tape, const Layer* layers) {
  for (int i = 0; i < kLayers; ++i) {
    const char* input = input_of(layers, i);
    const char* weights = layers[i].weights.variable.value;
    const char* bias = layers[i].bias.variable.value;
    const char* sum = layers[i].sum.value;
    if (i < kLayers - 1) {
      tape_emit(tape, kMatmulBiasRelu, "ttttt", input, weights, bias, layers[i].output.value, sum);
    } else {
      emit_product(tape, input, false, weights, false, sum);
      tape_emit(tape, kBroadcastAdd, "ttt", sum, bias, sum);
    }
  }
}

static void emit_loss_and_backward(Tape* tape, const Layer* layers) {
  const Variable* logits = &layers[kLayers - 1].sum;
  tape_emit(tape, kCrossEntropy, "ttt", logits->value, "labels", "losses");
  tape_emit(tape, kSumReduce, "tt", "losses", "total_loss");

  /* The *_BACKWARD opcodes add to their result, so it starts at zero. */
  for (int i = 0; i < kLayers; ++i) tape_emit(tape, kZeroGrad, "t", layers[i].sum.grad);
  tape_emit(tape, kFill, "tf", "losses_grad", 1.0 / kBatchSize);
  tape_emit(tape, kCrossEntropyBackward, "tttt", "losses_grad", logits->value, "labels",
            logits->grad);

  for (int i = kLayers - 1; i >= 0; --i) {
    const Variable* weights = &layers[i].weights.variable;
    const char* sum_grad = layers[i].sum.grad;
    emit_product(tape, input_of(layers, i), true, sum_grad, false, weights->grad);
    tape_emit(tape, kSumReduceColumns, "tt", sum_grad, layers[i].bias.variable.grad);
    if (i > 0) {
      const Layer* below = &layers[i - 1];
      emit_product(tape, sum_grad, false, weights->value, true, below->output.grad);
      tape_emit(tape, kReluBackward, "ttt", below->sum.value, below->output.grad, below->sum.grad);
    }
  }
}

static void emit_update(Tape* tape, const Parameter* p, double learning_rate, int step) {
  const double beta1 = 0.9;
  const double beta2 = 0.999;
  const double epsilon = 1e-8;
  const double weight_decay = 0.05;
  tape_emit(tape, kAdamUpdate, "ttttffffif", p->variable.value, p->variable.grad, p->m, p->v,
            learning_rate, beta1, beta2, epsilon, step, weight_decay);
}

static void load_batch(int64_t executor, const Batch* batch) {
  const int32_t shape[] = {kBatchSize, kImagePixels};
  check(load_tensor_h2d(executor, "images", batch->pixels, 2, shape));
  check(load_tensor_h2d(executor, "labels", batch->labels, 1, shape));
}

Classifier* classifier_create(int64_t executor) {
  Classifier* classifier = allocate(1, sizeof(Classifier));
  Layer* layers = classifier->layers;
  classifier->executor = executor;
  for (int i = 0; i < kLayers; ++i) layers[i] = create_layer(executor, i);
  load_zeros(executor, "losses", kBatchSize, 1);
  load_zeros(executor, "losses_grad", kBatchSize, 1);
  load_zeros(executor, "total_loss", 1, 1);
  load_zeros(executor, "classes", kBatchSize, 1);

  emit_forward(&classifier->gradients, layers);
  emit_loss_and_backward(&classifier->gradients, layers);
  emit_forward(&classifier->prediction, layers);
  tape_emit(&classifier->prediction, kArgmax, "tt", layers[kLayers - 1].sum.value, "classes");
  return classifier;
}

void classifier_free(Classifier* classifier) { free(classifier); }

float classifier_train(Classifier* classifier, const Batch* batch, double learning_rate) {
  /* Only the scalars differ from the last step's tape, so Capstan reuses the plan it compiled. */
  Tape tape = classifier->gradients;
  const int step = ++classifier->steps;
  for (int i = 0; i < kLayers; ++i) {
    emit_update(&tape, &classifier->layers[i].weights, learning_rate, step);
    emit_update(&tape, &classifier->layers[i].bias, learning_rate, step);
  }

  float total_loss = 0;
  load_batch(classifier->executor, batch);
  check(run_tape(classifier->executor, tape.bytes, tape.length));
  check(retrieve_tensor_d2h_into(classifier->executor, "total_loss", &total_loss));
  return total_loss / kBatchSize;
}

void classifier_predict(const Classifier* classifier, const Batch* batch,
                        float classes[kBatchSize]) {
  const Tape* tape = &classifier->prediction;
  load_batch(classifier->executor, batch);
  check(run_tape(classifier->executor, tape->bytes, tape->length));
  check(retrieve_tensor_d2h_into(classifier->executor, "classes", classes));
}
