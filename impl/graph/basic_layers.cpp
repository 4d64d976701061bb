#include <cmath>
#include <utility>

#include "base/error.h"
#include "graph/layers.h"

namespace capstan {
namespace {

// One op, whose inputs after the first are the layer's weights.
class OpLayer final : public Layer {
 public:
  OpLayer(const ArrayOp& op, Attributes attributes)
      : Layer(op.name, 1), op_(op), attributes_(std::move(attributes)) {
    in_context([&] { return op.name; }, [&] { op.complete(attributes_); });
  }

  // The op's next input.
  void add_input(std::string name, TypedTensor tensor) {
    inputs_.push_back(add_weight(std::move(name), std::move(tensor)));
  }

 private:
  Values record(Recording& recording, const Values& inputs) const override {
    // As a layer, dropout follows the mode.
    if (op_.name == "dropout" && !training()) return inputs;
    Values operands = inputs;
    for (const TypedTensor& weight : inputs_) operands.push_back(recording.read(weight));
    return recording.graph().apply(op_, std::move(operands), attributes_);
  }

  const ArrayOp& op_;
  Attributes attributes_;
  std::vector<TypedTensor> inputs_;
};

std::shared_ptr<OpLayer> op_layer(std::string_view op, Attributes attributes = {}) {
  return std::make_shared<OpLayer>(array_op(op), std::move(attributes));
}

LayerPointer with_weight_and_bias(Session& session, const std::shared_ptr<OpLayer>& layer,
                                  const Dims& shape, Bias bias) {
  const int64_t fan_in = count_elements(shape) / shape[0];
  const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
  layer->add_input("weight", uniform_weight(session, shape, bound));
  if (bias == Bias::kRandom) layer->add_input("bias", uniform_weight(session, {shape[0]}, bound));
  if (bias == Bias::kZero) layer->add_input("bias", constant_weight(session, {shape[0]}, 0));
  return layer;
}

std::shared_ptr<OpLayer> row_norm(Session& session, std::string_view op, int64_t width,
                                  double eps) {
  auto layer = op_layer(op, {{}, {setting_within("eps", eps, 0)}});
  layer->add_input("weight", constant_weight(session, {within("width", width, 1)}, 1));
  return layer;
}

class BatchNorm final : public Layer {
 public:
  BatchNorm(Session& session, const Dims& shape, double eps, double momentum)
      : Layer("batch_norm", 1),
        eps_(setting_within("eps", eps, 0)),
        momentum_(setting_within("momentum", momentum, 0, 1)),
        weight_(add_weight("weight", constant_weight(session, shape, 1))),
        bias_(add_weight("bias", constant_weight(session, shape, 0))),
        mean_(add_weight("running_mean", constant_weight(session, shape, 0), false)),
        variance_(add_weight("running_var", constant_weight(session, shape, 1), false)),
        batches_(add_weight("num_batches_tracked", session.zeros({DType::kInt64, {}}), false)) {}

 private:
  Values record(Recording& recording, const Values& inputs) const override {
    Values operands{inputs[0], recording.read(weight_), recording.read(bias_)};
    if (!training())
      operands.insert(operands.end(), {recording.read(mean_), recording.read(variance_)});
    const Values results = call_many("batch_norm", operands, {}, {eps_});
    if (!training()) return {results[0]};
    const int64_t count = inputs[0].type().elements() / inputs[0].extent(1);
    if (count < 2) {
      fail(Status::kShapeMismatch,
           "batch_norm: x is {}, but training needs more than one value a channel",
           inputs[0].type().to_string());
    }
    const auto blend = [&](const TypedTensor& running, const Value& now, double scale) {
      const Value step =
          astype(call("stop_gradient", {now}), running.type.dtype) * (momentum_ * scale);
      recording.assign(running, recording.read(running) * (1 - momentum_) + step);
    };
    blend(mean_, results[1], 1);
    blend(variance_, results[2], static_cast<double>(count) / static_cast<double>(count - 1));
    recording.assign(batches_, recording.read(batches_) + 1);
    return {results[0]};
  }

  double eps_;
  double momentum_;
  TypedTensor weight_;
  TypedTensor bias_;
  TypedTensor mean_;
  TypedTensor variance_;
  TypedTensor batches_;
};

class Sequential final : public Layer {
 public:
  explicit Sequential(const std::vector<std::pair<std::string, LayerPointer>>& layers)
      : Layer("sequential", 1) {
    for (const auto& [name, layer] : layers) add_child(name, layer);
  }

 private:
  Values record(Recording& recording, const Values& inputs) const override {
    Value x = inputs[0];
    for (const auto& child : children()) {
      x = in_context([&] { return text("layer {}", quote(child.first)); },
                     [&] { return child.second->forward_one(recording, x); });
    }
    return {x};
  }
};

}  // namespace

LayerPointer make_linear(Session& session, int64_t inputs, int64_t outputs, Bias bias) {
  return with_weight_and_bias(session, op_layer("linear"),
                              {within("outputs", outputs, 1), within("inputs", inputs, 1)}, bias);
}

LayerPointer make_convolution(Session& session, const ConvolutionShape& shape, Bias bias) {
  for (size_t axis = 0; axis < shape.kernel.size(); ++axis) {
    within("kernel", shape.kernel[axis], 1);
    within("stride", shape.stride[axis], 1);
    within("padding", shape.padding[axis], 0);
    within("dilation", shape.dilation[axis], 1);
  }
  const int64_t groups = within("groups", shape.groups, 1);
  if (within("inputs", shape.inputs, 1) % groups != 0 ||
      within("outputs", shape.outputs, 1) % groups != 0) {
    fail(Status::kShapeMismatch, "{} groups do not divide {} inputs and {} outputs", groups,
         shape.inputs, shape.outputs);
  }
  const Dims ints = joined(joined(shape.stride, shape.padding), joined(shape.dilation, {groups}));
  return with_weight_and_bias(session,
                              op_layer(shape.kernel.size() == 1 ? "conv1d" : "conv2d", {ints, {}}),
                              joined({shape.outputs, shape.inputs / groups}, shape.kernel), bias);
}

LayerPointer make_embedding(Session& session, int64_t count, int64_t width) {
  const Dims ints{static_cast<int64_t>(DType::kFloat32), within("count", count, 1),
                  within("width", width, 1)};
  const auto layer = op_layer("embedding");
  layer->add_input("weight", session.make("random_normal", {ints, {}}));
  return layer;
}

LayerPointer make_batch_norm(Session& session, int64_t channels, double eps, double momentum) {
  return std::make_shared<BatchNorm>(session, Dims{within("channels", channels, 1)}, eps, momentum);
}

LayerPointer make_layer_norm(Session& session, int64_t width, double eps) {
  const auto layer = row_norm(session, "layer_norm", width, eps);
  layer->add_input("bias", constant_weight(session, {width}, 0));
  return layer;
}

LayerPointer make_rms_norm(Session& session, int64_t width, double eps) {
  return row_norm(session, "rms_norm", width, eps);
}

LayerPointer make_dropout(double rate) {
  return op_layer("dropout", {{}, {setting_within("the dropout rate", rate, 0, 1)}});
}

LayerPointer make_op_layer(const ArrayOp& op, Attributes attributes) {
  const bool takes_one = !op.inputs.empty() && (op.inputs.size() == 1 || op.inputs[1].is_optional);
  if (!takes_one)
    fail(Status::kInvalidArgument, "{} does not take one input, so it cannot be a layer", op.name);
  return std::make_shared<OpLayer>(op, std::move(attributes));
}

LayerPointer make_sequential(const std::vector<std::pair<std::string, LayerPointer>>& layers) {
  return std::make_shared<Sequential>(layers);
}

}  // namespace capstan
