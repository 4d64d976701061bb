#include "ir/program.h"

#include <algorithm>
#include <bit>

namespace capstan {

Node::Node(Primitive kind, Write effect, std::initializer_list<View> operands)
    : primitive(kind),
      write(effect),
      input_count(static_cast<uint8_t>(operands.size() - traits_of(kind).outputs)),
      operand_count(static_cast<uint8_t>(operands.size())) {
  std::ranges::copy(operands, views.begin());
}

Node map_node(Formula formula, Write write, std::span<const View> inputs, View y) {
  Node node(Primitive::kMap, write, {y});
  node.formula = formula;
  node.input_count = static_cast<uint8_t>(inputs.size());
  node.operand_count = node.input_count + 1;
  for (size_t i = 0; i < inputs.size(); ++i) node.views[i] = inputs[i].broadcast_to(y);
  node.views[inputs.size()] = y;
  if (y.cols == 1) {
    // Kernels vectorise along rows, so a column is turned into one where its strides allow.
    const std::span views(node.views.data(), node.operand_count);
    const bool turns = std::ranges::all_of(views, [](const View& v) { return v.row_stride <= 1; });
    for (View& view : views) {
      if (turns) view = view.transposed();
      if (view.cols == 1) view.col_stride = 1;
    }
  }
  return node;
}

Node copy_node(Write write, View x, View y) {
  return map_node(kFormula<formula::Copy>, write, {&x, 1}, y);
}

Node gemm_node(Write write, View a, View b, View alpha, View c) {
  if (c.cols == 1 && c.rows > 1 && c.is_dense()) {
    return gemm_node(write, b.transposed(), a.transposed(), alpha, c.transposed());
  }
  return {Primitive::kGemm, write, {a, b, alpha, c}};
}

Program::Program(std::span<const int32_t> tensor_elements, size_t parameter_count)
    : slots(kFirstTensorSlot),
      scalars(parameter_count),
      first_temporary_(kFirstTensorSlot + static_cast<int32_t>(tensor_elements.size())),
      first_constant_(static_cast<int32_t>(parameter_count)) {
  for (const int32_t elements : tensor_elements) slots.push_back({.elements = elements});
  scalars.push_back(std::bit_cast<int32_t>(0.0F));
  scalars.push_back(std::bit_cast<int32_t>(1.0F));
}

View Program::constant(float value) { return integer_constant(std::bit_cast<int32_t>(value)); }

View Program::integer_constant(int32_t value) {
  // Nearly all constants are 0 or 1, which the constructor put first.
  for (const int32_t index : {first_constant_, first_constant_ + 1}) {
    if (scalars[index] == value) return parameter(index);
  }
  scalars.push_back(value);
  return parameter(static_cast<int32_t>(scalars.size() - 1));
}

bool Program::is_constant(const View& view, float value) const {
  return view.slot == kScalarSlot && view.offset >= first_constant_ &&
         scalars[view.offset] == std::bit_cast<int32_t>(value);
}

View Program::temporary(int32_t rows, int32_t cols) {
  slots.push_back({.elements = rows * cols});
  return View::dense(static_cast<int32_t>(slots.size() - 1), rows, cols);
}

}  // namespace capstan
