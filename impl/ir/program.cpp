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

bool Node::is_plain_real() const {
  if (kind_of(dtype) != Kind::kReal) return false;
  return primitive != Primitive::kMap ||
         (output().col_stride == 1 && std::ranges::all_of(operands(), [&](const View& view) {
            return view.dtype == dtype && view.col_stride <= 1;
          }));
}

int32_t Batch::count() const {
  int32_t product = 1;
  for (const Axis& axis : axes) product *= axis.extent;
  return product;
}

View Batch::reach(const View& view, int operand) const {
  int64_t span = view.end() - view.offset;
  for (const Axis& axis : std::span(axes).subspan(1))
    span += int64_t{axis.extent - 1} * axis.strides[operand];
  return {
      view.slot, view.offset, axes[0].extent, static_cast<int32_t>(span), axes[0].strides[operand],
      1,         view.dtype};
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

Program::Program(std::span<const Slot> tensors, size_t parameter_count)
    : slots(kFirstTensorSlot),
      scalars(parameter_count),
      first_temporary_(kFirstTensorSlot + static_cast<int32_t>(tensors.size())),
      first_constant_(static_cast<int32_t>(parameter_count)) {
  slots.insert(slots.end(), tensors.begin(), tensors.end());
  scalars.push_back(std::bit_cast<int32_t>(0.0F));
  scalars.push_back(std::bit_cast<int32_t>(1.0F));
}

View Program::constant(float value) { return constant_bits(std::bit_cast<int32_t>(value)); }

View Program::constant_bits(int32_t value) {
  // Nearly all constants are 0 or 1, which the constructor put first.
  for (const int32_t index : {first_constant_, first_constant_ + 1}) {
    if (scalars[index] == value) return parameter(index);
  }
  scalars.push_back(value);
  return parameter(static_cast<int32_t>(scalars.size() - 1));
}

View Program::typed_constant(DType dtype, double value) {
  View view;
  if (element_bytes(dtype) == sizeof(int32_t)) {
    view = dtype == DType::kInt32 ? constant_bits(static_cast<int32_t>(value))
                                  : constant(static_cast<float>(value));
  } else {
    using Words = std::array<int32_t, 2>;
    const Words words = dtype == DType::kInt64 ? std::bit_cast<Words>(static_cast<int64_t>(value))
                                               : std::bit_cast<Words>(value);
    if (scalars.size() % 2 != 0) scalars.push_back(0);
    view = parameter(static_cast<int32_t>(scalars.size() / 2));
    scalars.insert(scalars.end(), words.begin(), words.end());
  }
  view.dtype = dtype;
  return view;
}

bool Program::is_constant(const View& view, float value) const {
  return view.slot == kScalarSlot && view.dtype == DType::kFloat32 &&
         view.offset >= first_constant_ && scalars[view.offset] == std::bit_cast<int32_t>(value);
}

View Program::temporary(int32_t rows, int32_t cols, DType dtype) {
  slots.push_back({rows * cols, dtype});
  return {static_cast<int32_t>(slots.size() - 1), 0, rows, cols, cols, 1, dtype};
}

}  // namespace capstan
