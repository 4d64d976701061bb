#include <cmath>
#include <utility>

#include "base/error.h"
#include "graph/layers.h"

namespace capstan {
namespace {

AttentionShape checked(const AttentionShape& shape) {
  if (within("width", shape.width, 1) % within("heads", shape.heads, 1) != 0) {
    fail(Status::kShapeMismatch, "{} heads do not divide a width of {}", shape.heads, shape.width);
  }
  setting_within("the dropout rate", shape.dropout, 0, 1);
  return shape;
}

class Attention final : public Layer {
 public:
  Attention(Session& session, const AttentionShape& shape)
      : Layer("attention", 4),
        shape_(checked(shape)),
        // Xavier's bound, sqrt(6 / (rows + columns)).
        weight_(add_weight("in_proj_weight",
                           uniform_weight(session, {3 * shape.width, shape.width},
                                          std::sqrt(1.5 / static_cast<double>(shape.width))))),
        bias_(add_weight("in_proj_bias", constant_weight(session, {3 * shape.width}, 0))),
        output_(
            add_child("out_proj", make_linear(session, shape.width, shape.width, Bias::kZero))) {}

 private:
  // [..., steps, width] to [..., heads, steps, width / heads].
  Value split_heads(const Value& x) const {
    if (x.rank() < 2) expect_rank("an input", x.type(), 2);
    Dims shape = x.shape();
    shape.back() = shape_.heads;
    return move_axis(reshape(x, joined(shape, {shape_.width / shape_.heads})), -2, -3);
  }

  Values record(Recording& recording, const Values& inputs) const override {
    Values operands = inputs;
    if (!operands[1].present()) operands[1] = operands[0];
    if (!operands[2].present()) operands[2] = operands[1];
    const Dims thirds{0, shape_.width, shape_.width, shape_.width};
    const Values weights = call_many("split", {recording.read(weight_)}, thirds);
    const Values biases = call_many("split", {recording.read(bias_)}, thirds);
    for (size_t i = 0; i < 3; ++i)
      operands[i] = split_heads(call("linear", {operands[i], weights[i], biases[i]}));
    const Value heads =
        call("attention", operands, {shape_.causal ? 1 : 0}, {0, training() ? shape_.dropout : 0});
    return {output_.forward_one(recording, call("flatten", {move_axis(heads, -3, -2)}, {-2}))};
  }

  AttentionShape shape_;
  TypedTensor weight_;
  TypedTensor bias_;
  const Layer& output_;
};

class Encoder final : public Layer {
 public:
  Encoder(Session& session, const AttentionShape& shape, int64_t hidden, LayerPointer activation,
          bool norm_first)
      : Layer("encoder", 2),
        norm_first_(norm_first),
        attention_(add_child("self_attn", make_attention(session, shape))),
        widen_(add_child("linear1", make_linear(session, shape.width, hidden, Bias::kRandom))),
        narrow_(add_child("linear2", make_linear(session, hidden, shape.width, Bias::kRandom))),
        first_norm_(add_child("norm1", make_layer_norm(session, shape.width, kEps))),
        second_norm_(add_child("norm2", make_layer_norm(session, shape.width, kEps))),
        activation_(add_child("activation", std::move(activation))),
        dropout_(add_child("dropout", make_dropout(shape.dropout))) {}

 private:
  static constexpr double kEps = 1e-5;

  Values record(Recording& recording, const Values& inputs) const override {
    const auto apply = [&](const Layer& layer, const Value& x) {
      return layer.forward_one(recording, x);
    };
    const auto residual = [&](const Layer& norm, const Value& x, auto block) {
      if (norm_first_) return x + apply(dropout_, block(apply(norm, x)));
      return apply(norm, x + apply(dropout_, block(x)));
    };
    const Value mixed = residual(first_norm_, inputs[0], [&](const Value& x) {
      return attention_.forward(recording, {x, x, x, inputs[1]})[0];
    });
    return {residual(second_norm_, mixed, [&](const Value& x) {
      return apply(narrow_, apply(dropout_, apply(activation_, apply(widen_, x))));
    })};
  }

  bool norm_first_;
  const Layer& attention_;
  const Layer& widen_;
  const Layer& narrow_;
  const Layer& first_norm_;
  const Layer& second_norm_;
  const Layer& activation_;
  const Layer& dropout_;
};

}  // namespace

LayerPointer make_attention(Session& session, const AttentionShape& shape) {
  return std::make_shared<Attention>(session, shape);
}

LayerPointer make_encoder(Session& session, const AttentionShape& shape, int64_t hidden,
                          const ArrayOp& activation, bool norm_first) {
  return std::make_shared<Encoder>(session, shape, within("hidden", hidden, 1),
                                   make_op_layer(activation, {}), norm_first);
}

}  // namespace capstan
