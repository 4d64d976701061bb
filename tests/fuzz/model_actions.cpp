// Records that call capstan_model.h.
#include <capstan_model.h>
#include <capstan_ops.h>

#include "fuzz/op_table.h"
#include "fuzz/script.h"

namespace capstan::test::fuzz {
namespace {

constexpr int64_t kMostSteps = 16;  // of a recurrent layer or a fit, to keep runs short

int32_t opcode_of(const Script& s) { return typed_ops()[s.record.op % typed_ops().size()].code; }

// Deep stacks are legal but slow.
int32_t stacked_layers(const Script& s) {
  return s.integer(2) > CAPSTAN_MAX_LAYER_DEPTH ? s.narrow(2) : s.narrow(2) % 3;
}

int32_t make_conv2d(Script& s) {
  const std::vector<int64_t> pairs = s.integers(10);
  const auto optional = [&](unsigned n) { return s.flag(n) ? &pairs[2 + (2 * n)] : nullptr; };
  return s.make(s.layers, capstan_layer_conv2d, pairs[0], pairs[1], &pairs[2], optional(1),
                optional(2), optional(3), s.flag(4) ? pairs[9] : 1, s.flag(0));
}

int32_t make_op_layer(Script& s) {
  const int32_t ints = s.record.counts[1] % 8;
  const int32_t floats = s.record.counts[2] % 3;
  return s.make(s.layers, capstan_layer_op, opcode_of(s), s.integers(ints).data(), ints,
                s.reals(floats).data(), floats);
}

int32_t make_sequential(Script& s) {
  const std::array names{s.name(), "b", "c"};
  return s.make(s.layers, capstan_layer_sequential, s.picks(s.layers, 3).data(),
                s.flag(0) ? names.data() : nullptr, s.record.counts[0] % 4);
}

int32_t forward(Script& s) {
  const Handles inputs = s.picks(s.operands, 1 + (s.record.counts[0] % 5));
  for (const int64_t extent : s.shape_of(inputs[0])) {
    if (extent > 4 * kMostSteps && extent <= CAPSTAN_MAX_LIST_LENGTH) return CAPSTAN_OK;
  }
  Handles results(1 + (s.record.counts[3] % 3));
  return s.adopt(capstan_layer_forward(s.e, s.tape, s.pick(s.layers, 5), inputs.data(),
                                       static_cast<int32_t>(inputs.size()), results.data(),
                                       static_cast<int32_t>(results.size())),
                 results, s.operands);
}

int32_t minimize(Script& s) {
  const int64_t value = s.operand();
  int64_t loss = value;
  capstan_apply(s.e, s.tape, CAPSTAN_OP_MEAN, &value, 1, nullptr, 0, nullptr, 0, &loss, 1);
  const int32_t status = capstan_optimizer_minimize(s.e, s.tape, s.pick(s.optimizers, 1), loss);
  return succeeded(status) ? capstan_tape_run(s.e, s.tape) : status;
}

int32_t fit(Script& s) {
  for (const int64_t extent : s.shape_of(s.operand(0))) {
    if (extent > kMostSteps) return CAPSTAN_OK;
  }
  const capstan_fit_options options{
      .size = sizeof options,
      .loss = s.flag(1) ? opcode_of(s) : CAPSTAN_OP_MSE_LOSS + s.record.op % 4,
      .batch_size = s.integer(0),
      .epochs = s.integer(1) % 3,
      .shuffle = s.flag(0) ? 1 : 0};
  return capstan_fit(s.e, s.pick(s.optimizers, 2), s.operand(0), s.operand(1), &options);
}

int64_t optimizer_or_none(const Script& s) { return s.flag(0) ? s.pick(s.optimizers, 1) : 0; }

}  // namespace

Actions model_actions() {
  return {
      [](Script& s) {
        return s.make(s.layers, capstan_layer_linear, s.integer(0), s.integer(1), s.flag(0));
      },
      [](Script& s) {
        return s.make(s.layers, capstan_layer_conv1d, s.integer(0), s.integer(1), s.integer(2),
                      s.integer(3), s.integer(4), s.integer(5), s.integer(6), s.flag(0));
      },
      make_conv2d,
      [](Script& s) {
        return s.make(s.layers, capstan_layer_embedding, s.integer(0), s.integer(1));
      },
      [](Script& s) {
        return s.make(s.layers, capstan_layer_batch_norm, s.integer(0), s.real(0), s.real(1));
      },
      [](Script& s) { return s.make(s.layers, capstan_layer_layer_norm, s.integer(0), s.real(0)); },
      [](Script& s) { return s.make(s.layers, capstan_layer_rms_norm, s.integer(0), s.real(0)); },
      [](Script& s) { return s.make(s.layers, capstan_layer_dropout, s.real(0)); },
      [](Script& s) {
        return s.make(s.layers, capstan_layer_lstm, s.integer(0), s.integer(1), stacked_layers(s),
                      s.flag(0));
      },
      [](Script& s) {
        return s.make(s.layers, capstan_layer_gru, s.integer(0), s.integer(1), stacked_layers(s),
                      s.flag(0));
      },
      [](Script& s) {
        return s.make(s.layers, capstan_layer_attention, s.integer(0), s.integer(1), s.real(0),
                      s.flag(0));
      },
      [](Script& s) {
        return s.make(s.layers, capstan_layer_encoder, s.integer(0), s.integer(1), s.integer(2),
                      s.real(0), s.flag(2) ? opcode_of(s) : CAPSTAN_OP_GELU, s.flag(0), s.flag(1));
      },
      make_op_layer,
      make_sequential,
      forward,
      [](Script& s) { return capstan_layer_set_training(s.e, s.pick(s.layers), s.flag(0)); },
      [](Script& s) {
        return capstan_layer_set_frozen(s.e, s.pick(s.layers), s.name(), s.flag(0));
      },
      [](Script& s) {
        return capstan_layer_add_parameter(s.e, s.pick(s.layers), s.name(), s.operand(1));
      },
      [](Script& s) {
        return s.make(s.optimizers, capstan_optimizer_sgd, s.pick(s.layers), s.real(0), s.real(1),
                      s.flag(0), s.real(2));
      },
      [](Script& s) {
        return s.make(s.optimizers, capstan_optimizer_adam, s.pick(s.layers), s.real(0), s.real(1),
                      s.real(1), s.real(2), s.real(3), s.flag(0));
      },
      [](Script& s) {
        return capstan_optimizer_set_learning_rate(s.e, s.pick(s.optimizers), s.real(0));
      },
      [](Script& s) {
        return capstan_optimizer_set_clip_norm(s.e, s.pick(s.optimizers), s.real(0));
      },
      minimize,
      fit,
      [](Script& s) { return s.make(s.archives, capstan_layer_state, s.pick(s.layers)); },
      [](Script& s) {
        return s.make(s.archives, capstan_checkpoint_create, s.pick(s.layers),
                      optimizer_or_none(s));
      },
      [](Script& s) {
        return capstan_archive_put(s.e, s.pick(s.archives), s.name(), s.operand(1));
      },
      [](Script& s) {
        return s.make(s.operands, capstan_archive_get, s.pick(s.archives), s.name());
      },
      [](Script& s) {
        return capstan_archive_set_metadata(s.e, s.pick(s.archives), s.name(), s.name());
      },
      [](Script& s) { return s.note_text(capstan_archive_names, s.pick(s.archives)); },
      [](Script& s) {
        return capstan_checkpoint_restore(s.e, s.pick(s.archives, 2), s.pick(s.layers),
                                          optimizer_or_none(s), s.flag(1));
      },
  };
}

}  // namespace capstan::test::fuzz
