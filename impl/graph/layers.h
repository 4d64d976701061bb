// The built-in layers. capstan_model.h describes each.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/layer.h"

namespace capstan {

using LayerPointer = std::shared_ptr<Layer>;

// One extent for each spatial axis.
struct ConvolutionShape {
  int64_t inputs;
  int64_t outputs;
  Dims kernel;
  Dims stride;
  Dims padding;
  Dims dilation;
  int64_t groups;
};

struct RecurrentShape {
  int64_t inputs;
  int64_t hidden;
  int32_t layers;
  bool bidirectional;
};

struct AttentionShape {
  int64_t width;
  int64_t heads;
  double dropout;
  bool causal;
};

enum class Bias : uint8_t { kNone, kRandom, kZero };

LayerPointer make_linear(Session& session, int64_t inputs, int64_t outputs, Bias bias);
LayerPointer make_convolution(Session& session, const ConvolutionShape& shape, Bias bias);
LayerPointer make_embedding(Session& session, int64_t count, int64_t width);
LayerPointer make_batch_norm(Session& session, int64_t channels, double eps, double momentum);
LayerPointer make_layer_norm(Session& session, int64_t width, double eps);
LayerPointer make_rms_norm(Session& session, int64_t width, double eps);
LayerPointer make_dropout(double rate);
LayerPointer make_op_layer(const ArrayOp& op, Attributes attributes);
LayerPointer make_sequential(const std::vector<std::pair<std::string, LayerPointer>>& layers);
LayerPointer make_lstm(Session& session, const RecurrentShape& shape);
LayerPointer make_gru(Session& session, const RecurrentShape& shape);
LayerPointer make_attention(Session& session, const AttentionShape& shape);
LayerPointer make_encoder(Session& session, const AttentionShape& shape, int64_t hidden,
                          const ArrayOp& activation, bool norm_first);

}  // namespace capstan
