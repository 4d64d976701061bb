#include "ops/op.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "ops/families.h"

namespace capstan {
namespace {

OperandSpec parse_operand(std::string_view word) {
  using enum OperandKind;
  static constexpr std::array<std::pair<char, Effect>, 3> kPrefixes{
      {{'=', Effect::kOverwrite}, {'+', Effect::kAccumulate}, {'~', Effect::kUpdate}}};
  static constexpr std::array<std::pair<std::string_view, OperandKind>, 7> kSuffixes{
      {{"?", kOptionalTensor},
       {"[]", kTensorList},
       {":int", kInteger},
       {":flag", kFlag},
       {":float", kFloat},
       {":counter", kCounter},
       {":coefficient", kCoefficient}}};
  OperandSpec spec{word, kTensor, Effect::kRead};
  for (const auto& [prefix, effect] : kPrefixes) {
    if (!word.starts_with(prefix)) continue;
    spec.name.remove_prefix(1);
    spec.effect = effect;
  }
  for (const auto& [suffix, kind] : kSuffixes) {
    if (!word.ends_with(suffix)) continue;
    spec.name.remove_suffix(suffix.size());
    spec.kind = kind;
  }
  return spec;
}

std::vector<Op> build_table() {
  std::vector<Op> table;
  for (const auto family :
       {pointwise_ops, layout_ops, matrix_ops, reduction_ops, loss_ops, optimizer_ops, lookup_ops,
        convolution_ops, pooling_ops, norm_ops, attention_ops}) {
    std::ranges::move(family(), std::back_inserter(table));
  }
  std::ranges::sort(table, {}, &Op::code);
  return table;
}

}  // namespace

Op::Op(int32_t opcode, std::string_view op_name, std::string_view operand_list,
       std::string_view documentation, std::function<void(Lowering&)> lowering)
    : code(opcode),
      name(op_name),
      signature(operand_list),
      doc(documentation),
      lower(std::move(lowering)) {
  for (const std::string_view word : split(operand_list, ' '))
    operands.push_back(parse_operand(word));
}

std::span<const Op> all_ops() {
  // Never destroyed: another thread may still be running a tape while the process exits.
  static const auto* const table = new std::vector<Op>(build_table());
  return *table;
}

const Op* find_op(int32_t code) {
  const std::span<const Op> table = all_ops();
  const auto found = std::ranges::lower_bound(table, code, {}, &Op::code);
  return found != table.end() && found->code == code ? &*found : nullptr;
}

}  // namespace capstan
