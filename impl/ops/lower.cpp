#include "ops/lower.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "base/error.h"

namespace capstan {
namespace {

std::vector<Slot> slots_of(std::span<const Binding> bindings) {
  std::vector<Slot> slots;
  slots.reserve(bindings.size());
  for (const Binding& binding : bindings) slots.push_back({binding.shape.elements()});
  return slots;
}

// Lowers instruction after instruction. It gives each op operands that are present and do not
// overlap, so that no op has to think about absent gradients or aliasing.
class ListingLowerer {
 public:
  ListingLowerer(const Listing& listing, std::span<const Binding> bindings)
      : listing_(listing),
        bindings_(bindings),
        result_{Program(slots_of(bindings), listing.parameters.size()), {}},
        last_writer_(Program::kFirstTensorSlot + bindings.size(), -1) {}

  Lowered run() && {
    InstructionReader reader(listing_);
    while (reader.next()) {
      in_context([&] { return text("instruction {} ({})", reader.index(), reader.op().name); },
                 [&] {
                   read_arguments(reader);
                   lower_instruction(reader.op(), reader.index());
                 });
    }
    return std::move(result_);
  }

 private:
  // An output that is written in a temporary first, because an earlier output is the same tensor.
  struct Deferred {
    Write write;
    View temporary;
    View tensor;
  };

  void read_arguments(const InstructionReader& reader) {
    arguments_.tensors.clear();
    arguments_.list_lengths.clear();
    arguments_.integers.clear();
    arguments_.scalars.clear();
    effects_.clear();
    for (size_t position = 0; position < reader.op().operands.size(); ++position) {
      const OperandSpec& spec = reader.op().operands[position];
      const std::span<const int32_t> words = reader.operand(position);
      switch (spec.kind) {
        case OperandKind::kTensorList:
          arguments_.list_lengths.push_back(static_cast<int32_t>(words.size()));
          [[fallthrough]];
        case OperandKind::kTensor:
        case OperandKind::kOptionalTensor:
          for (const int32_t word : words) {
            arguments_.tensors.push_back(tensor_of(word));
            effects_.push_back(spec.effect);
          }
          break;
        case OperandKind::kInteger:
        case OperandKind::kFlag:
          arguments_.integers.push_back({words[0], spec.name});
          break;
        case OperandKind::kFloat:
        case OperandKind::kCoefficient:
          arguments_.scalars.push_back({scalar_of(words[0]), spec.name});
          break;
        case OperandKind::kCounter:
          arguments_.scalars.push_back({scalar_of(words[0]), spec.name});
          arguments_.scalars.back().view.dtype = DType::kInt32;
          break;
      }
    }
  }

  Tensor tensor_of(int32_t word) const {
    if (word == Listing::kNoTensor) return {};
    if (bindings_[word].state == Binding::State::kUnknown) {
      fail(Status::kUnknownTensor, "unknown tensor {}", quote(listing_.names[word]));
    }
    return {Program::kFirstTensorSlot + word, &bindings_[word].shape, listing_.names[word]};
  }

  View scalar_of(int32_t word) {
    if (word >= 0) return Program::parameter(word);
    return result_.program.constant(word == Listing::kCoefficientOne ? 1.0F : 0.0F);
  }

  void lower_instruction(const Op& op, int32_t index) {
    std::vector<Node>& nodes = result_.program.nodes;
    Lowering lowering = start(index);
    replace_absent_gradients(lowering);
    const std::vector<Deferred> deferred = separate_outputs(lowering, index);
    const size_t first_node = nodes.size();
    op.lower(lowering);
    if (overwrites_an_input(index, first_node)) {
      nodes.erase(nodes.begin() + static_cast<ptrdiff_t>(first_node), nodes.end());
      Lowering again = start(index);
      for (size_t i = 0; i < effects_.size(); ++i) {
        if (is_read_and_written(i, index)) move_to_temporary(again, arguments_.tensors[i], true);
      }
      op.lower(again);
    }
    for (const Deferred& output : deferred) {
      lowering.copy(output.write, output.temporary, output.tensor);
    }
  }

  Lowering start(int32_t index) {
    return {result_.program, result_.guards, listing_.parameters, index, arguments_};
  }

  static void move_to_temporary(Lowering& lowering, Tensor& tensor, bool keep_values) {
    const View original = tensor.flat();
    tensor.slot = lowering.temporary(1, tensor.size()).slot;
    if (keep_values) lowering.copy(Write::kOverwrite, original, tensor.flat());
  }

  void replace_absent_gradients(Lowering& lowering) {
    for (size_t i = 0; i < effects_.size(); ++i) {
      Tensor& tensor = arguments_.tensors[i];
      if (!tensor.present()) continue;
      const Binding& binding = bindings_[tensor.slot - Program::kFirstTensorSlot];
      if (binding.state != Binding::State::kAbsentGradient) continue;
      move_to_temporary(lowering, tensor, false);
      if (effects_[i] != Effect::kOverwrite) lowering.fill(tensor.flat(), 0);
    }
  }

  std::vector<Deferred> separate_outputs(Lowering& lowering, int32_t index) {
    std::vector<Deferred> deferred;
    for (size_t i = 0; i < effects_.size(); ++i) {
      Tensor& tensor = arguments_.tensors[i];
      if (effects_[i] == Effect::kRead || !is_named(tensor)) continue;
      if (std::exchange(last_writer_[tensor.slot], index) != index) continue;
      const View original = tensor.flat();
      const bool accumulates = effects_[i] == Effect::kAccumulate;
      move_to_temporary(lowering, tensor, effects_[i] == Effect::kUpdate);
      if (accumulates) lowering.fill(tensor.flat(), 0);
      deferred.push_back(
          {accumulates ? Write::kAccumulate : Write::kOverwrite, tensor.flat(), original});
    }
    return deferred;
  }

  bool is_named(const Tensor& tensor) const {
    return tensor.present() && !result_.program.is_temporary(tensor.slot);
  }

  bool is_read_and_written(size_t operand, int32_t index) const {
    const Tensor& tensor = arguments_.tensors[operand];
    return effects_[operand] == Effect::kRead && is_named(tensor) &&
           last_writer_[tensor.slot] == index;
  }

  // Whether the instruction's nodes could see an input after they have changed it.
  bool overwrites_an_input(int32_t index, size_t first_node) const {
    bool aliased = false;
    for (size_t i = 0; i < effects_.size(); ++i) aliased = aliased || is_read_and_written(i, index);
    const auto nodes = std::span(result_.program.nodes).subspan(first_node);
    if (!aliased || nodes.empty()) return false;
    const Node& node = nodes[0];
    if (nodes.size() > 1 || !traits_of(node.primitive).in_place) return true;
    return std::ranges::any_of(node.inputs(), [&](const View& input) {
      return std::ranges::any_of(node.outputs(), [&](const View& output) {
        return input.slot == output.slot && input != output;
      });
    });
  }

  const Listing& listing_;
  std::span<const Binding> bindings_;
  Lowered result_;
  std::vector<int32_t> last_writer_;  // of each named slot, as an instruction's index
  Arguments arguments_;
  std::vector<Effect> effects_;  // of each of arguments_.tensors
};

}  // namespace

Lowered lower(const Listing& listing, std::span<const Binding> bindings) {
  return ListingLowerer(listing, bindings).run();
}

}  // namespace capstan
