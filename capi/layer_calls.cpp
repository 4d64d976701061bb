// The entry points for layers.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "array/array_op.h"
#include "array/type.h"
#include "array/value.h"
#include "base/dtype.h"
#include "capstan_model.h"
#include "capstan_tensor.h"
#include "client.h"
#include "entry.h"
#include "graph/archive.h"
#include "graph/eager_layer.h"
#include "graph/layer.h"
#include "graph/layers.h"
#include "graph/recording.h"
#include "graph/session.h"

namespace capstan {
namespace {

static_assert(kMaxLayerDepth == CAPSTAN_MAX_LAYER_DEPTH);

Bias bias_if(bool wanted) { return wanted ? Bias::kRandom : Bias::kNone; }

Dims pair_or(const int64_t* pair, int64_t fallback) {
  return pair != nullptr ? Dims{pair[0], pair[1]} : Dims{fallback, fallback};
}

// For a layer with random weights, which may fail after drawing some.
template <class Make>
int32_t create_random(const char* function, int64_t executor, int64_t* layer, Make make) {
  return create(function, executor, layer, [&](Client& client) {
    LayerPointer made;
    client.session().draw_all_or_nothing([&] { made = make(client); });
    return made;
  });
}

}  // namespace
}  // namespace capstan

using namespace capstan;  // NOLINT(google-build-using-namespace): the entry points are global

int32_t capstan_layer_linear(int64_t executor, int64_t inputs, int64_t outputs, bool bias,
                             int64_t* layer) {
  return create_random("capstan_layer_linear", executor, layer, [&](Client& client) {
    return make_linear(client.session(), inputs, outputs, bias_if(bias));
  });
}

int32_t capstan_layer_conv1d(int64_t executor, int64_t inputs, int64_t outputs, int64_t kernel,
                             int64_t stride, int64_t padding, int64_t dilation, int64_t groups,
                             bool bias, int64_t* layer) {
  return create_random("capstan_layer_conv1d", executor, layer, [&](Client& client) {
    return make_convolution(client.session(),
                            {inputs, outputs, {kernel}, {stride}, {padding}, {dilation}, groups},
                            bias_if(bias));
  });
}

int32_t capstan_layer_conv2d(int64_t executor, int64_t inputs, int64_t outputs,
                             const int64_t* kernel, const int64_t* stride, const int64_t* padding,
                             const int64_t* dilation, int64_t groups, bool bias, int64_t* layer) {
  return create_random("capstan_layer_conv2d", executor, layer, [&](Client& client) {
    expect_pointer(kernel, "kernel");
    const ConvolutionShape shape{inputs,
                                 outputs,
                                 pair_or(kernel, 1),
                                 pair_or(stride, 1),
                                 pair_or(padding, 0),
                                 pair_or(dilation, 1),
                                 groups};
    return make_convolution(client.session(), shape, bias_if(bias));
  });
}

int32_t capstan_layer_embedding(int64_t executor, int64_t count, int64_t width, int64_t* layer) {
  return create_random("capstan_layer_embedding", executor, layer, [&](Client& client) {
    return make_embedding(client.session(), count, width);
  });
}

int32_t capstan_layer_batch_norm(int64_t executor, int64_t channels, double eps, double momentum,
                                 int64_t* layer) {
  return create("capstan_layer_batch_norm", executor, layer, [&](Client& client) {
    return make_batch_norm(client.session(), channels, eps, momentum);
  });
}

int32_t capstan_layer_layer_norm(int64_t executor, int64_t width, double eps, int64_t* layer) {
  return create("capstan_layer_layer_norm", executor, layer,
                [&](Client& client) { return make_layer_norm(client.session(), width, eps); });
}

int32_t capstan_layer_rms_norm(int64_t executor, int64_t width, double eps, int64_t* layer) {
  return create("capstan_layer_rms_norm", executor, layer,
                [&](Client& client) { return make_rms_norm(client.session(), width, eps); });
}

int32_t capstan_layer_dropout(int64_t executor, double rate, int64_t* layer) {
  return create("capstan_layer_dropout", executor, layer,
                [&](Client&) { return make_dropout(rate); });
}

int32_t capstan_layer_lstm(int64_t executor, int64_t inputs, int64_t hidden, int32_t layers,
                           bool bidirectional, int64_t* layer) {
  return create_random("capstan_layer_lstm", executor, layer, [&](Client& client) {
    return make_lstm(client.session(), {inputs, hidden, layers, bidirectional});
  });
}

int32_t capstan_layer_gru(int64_t executor, int64_t inputs, int64_t hidden, int32_t layers,
                          bool bidirectional, int64_t* layer) {
  return create_random("capstan_layer_gru", executor, layer, [&](Client& client) {
    return make_gru(client.session(), {inputs, hidden, layers, bidirectional});
  });
}

int32_t capstan_layer_attention(int64_t executor, int64_t width, int64_t heads, double dropout,
                                bool causal, int64_t* layer) {
  return create_random("capstan_layer_attention", executor, layer, [&](Client& client) {
    return make_attention(client.session(), {width, heads, dropout, causal});
  });
}

int32_t capstan_layer_encoder(int64_t executor, int64_t width, int64_t heads, int64_t hidden,
                              double dropout, int32_t activation, bool norm_first, bool causal,
                              int64_t* layer) {
  return create_random("capstan_layer_encoder", executor, layer, [&](Client& client) {
    return make_encoder(client.session(), {width, heads, dropout, causal}, hidden,
                        array_op(activation), norm_first);
  });
}

int32_t capstan_layer_op(int64_t executor, int32_t opcode, const int64_t* ints, int32_t int_count,
                         const double* floats, int32_t float_count, int64_t* layer) {
  return create("capstan_layer_op", executor, layer, [&](Client&) {
    return make_op_layer(array_op(opcode),
                         checked_attributes(ints, int_count, floats, float_count));
  });
}

int32_t capstan_layer_sequential(int64_t executor, const int64_t* layers, const char* const* names,
                                 int32_t count, int64_t* layer) {
  return create("capstan_layer_sequential", executor, layer, [&](Client& client) {
    std::vector<std::pair<std::string, LayerPointer>> children;
    for (const int64_t child : checked_array(layers, count, "layers")) {
      const size_t index = children.size();
      children.emplace_back(
          names != nullptr ? checked_tensor_name(names[index]) : std::to_string(index),
          client.layer(child));
    }
    return make_sequential(children);
  });
}

int32_t capstan_layer_forward(int64_t executor, int64_t tape, int64_t layer, const int64_t* inputs,
                              int32_t input_count, int64_t* results, int32_t result_count) {
  return on_executor("capstan_layer_forward", executor, [&](Client& client) {
    const auto in = checked_array(inputs, input_count, "inputs");
    const auto out = checked_array(results, result_count, "results");
    if (tape != CAPSTAN_NOW) {
      Tape& target = client.tape(tape);
      return target.recording->all_or_nothing([&] {
        const Values values = client.operands(*target.recording, in);
        client.hand_out(target,
                        first_results(*client.layer(layer), *target.recording, values, out.size()),
                        out);
      });
    }
    client.hand_out(out, [&] {
      return run_layer(client.session(), *client.layer(layer), client.tensors(in), out.size());
    });
  });
}

int32_t capstan_layer_set_training(int64_t executor, int64_t layer, bool training) {
  return on_executor("capstan_layer_set_training", executor,
                     [&](Client& client) { client.layer(layer)->set_training(training); });
}

int32_t capstan_layer_set_frozen(int64_t executor, int64_t layer, const char* name, bool frozen) {
  return on_executor("capstan_layer_set_frozen", executor, [&](Client& client) {
    client.layer(layer)->set_frozen(checked_name(name), frozen);
  });
}

int32_t capstan_layer_add_parameter(int64_t executor, int64_t layer, const char* name,
                                    int64_t tensor) {
  return on_executor("capstan_layer_add_parameter", executor, [&](Client& client) {
    expect_kind(client.tensor(tensor).type.dtype, kReals);
    client.layer(layer)->add_weight(checked_tensor_name(name), client.tensor(tensor));
  });
}

int32_t capstan_layer_state(int64_t executor, int64_t layer, int64_t* archive) {
  return create("capstan_layer_state", executor, archive,
                [&](Client& client) { return state_of(*client.layer(layer)); });
}
