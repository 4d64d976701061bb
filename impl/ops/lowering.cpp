#include "ops/lowering.h"

#include <algorithm>
#include <array>

namespace capstan {

void Lowering::guard(const Scalar& counter, int32_t low, int32_t high) {
  const int32_t parameter = counter.view.offset;
  Integer{parameters_[parameter], counter.name}.within(low, high);
  guards_.push_back({parameter, low, high});
}

void Lowering::emit(Node node) {
  if (std::ranges::all_of(node.outputs(), [](const View& y) { return y.elements() == 0; })) return;
  node.instruction = instruction_;
  program_.nodes.push_back(node);
}

void Lowering::emit(Primitive primitive, Write write, const Window& window,
                    std::initializer_list<View> operands) {
  Node node(primitive, write, operands);
  node.window = static_cast<int32_t>(program_.windows.size());
  program_.windows.push_back(window);
  emit(node);
}

void Lowering::gemm(Write write, View a, View b, View alpha, View c) {
  if (a.cols > 0) {
    emit(gemm_node(write, a, b, alpha, c));
  } else if (write == Write::kOverwrite) {
    fill(c, 0);
  }
}

void Lowering::sum(Primitive primitive, Formula formula, Write write, std::span<const View> inputs,
                   View y, int32_t divisor) {
  // Kernels vectorise along rows, so a single column is turned into one.
  const View& first = inputs[0];
  const bool turns = first.cols == 1 && first.is_dense();
  const bool along_rows = (primitive == Primitive::kSumRows) != turns;
  Node node(along_rows ? Primitive::kSumRows : Primitive::kSumColumns, write, {y});
  node.formula = formula;
  size_t count = 0;
  for (const View& input : inputs) {
    const View matched = input.broadcast_to(first);
    node.views[count++] = turns ? matched.transposed() : matched;
  }
  node.views[count++] = constant(static_cast<float>(divisor));
  node.input_count = static_cast<uint8_t>(count);
  node.views[count++] = turns ? y.transposed() : y;
  node.operand_count = static_cast<uint8_t>(count);
  emit(node);
}

// A long sum goes through the sums of fixed pieces, which threads can share without changing it.
void Lowering::sum_in_pieces(Formula formula, std::span<const View> inputs, View y,
                             int32_t divisor) {
  constexpr int32_t kPiece = 4096;
  constexpr int32_t kFewestPieces = 8;
  const int32_t size = inputs[0].cols;
  const int32_t pieces = size / kPiece;
  if (pieces < kFewestPieces) {
    sum(Primitive::kSumRows, formula, Write::kOverwrite, inputs, y, divisor);
    return;
  }
  const View partial = temporary(pieces + 1, 1);
  std::vector<View> bodies;
  std::vector<View> tails;
  for (const View& input : inputs) {
    bodies.push_back(input.col_range(0, pieces * kPiece).reshaped(pieces, kPiece));
    tails.push_back(input.col_range(pieces * kPiece, size % kPiece));
  }
  sum(Primitive::kSumRows, formula, Write::kOverwrite, bodies, partial.row_range(0, pieces), 1);
  sum(Primitive::kSumRows, formula, Write::kOverwrite, tails, partial.row_range(pieces, 1), 1);
  sum_rows<formula::Copy>(Write::kOverwrite, {partial.flat()}, y, divisor);
}

}  // namespace capstan
