#include "array/reduce.h"

#include <algorithm>
#include <utility>

namespace capstan {
namespace {

struct Reduction {
  Builder& builder;
  bool sums;  // by the sum primitives, rather than by folding
  Formula formula;
  DType dtype;

  // Reduces one axis of simplified inputs into y, in which it has one element.
  void along(int axis, Arrays inputs, const Array& y, double divisor) const {
    const bool innermost = axis == y.rank() - 1;
    inputs.push_back(y);
    for (Array& array : inputs) {
      if (array.rank() < 2) array = array.expanded(0);
      if (!innermost) array = array.moved(axis, -2);
    }
    if (sums) inputs.insert(inputs.end() - 1, builder.scalar(dtype, divisor));
    const Primitive summing = innermost ? Primitive::kSumRows : Primitive::kSumColumns;
    const Primitive folding = innermost ? Primitive::kFoldRows : Primitive::kFoldColumns;
    builder.emit(sums ? summing : folding, {dtype, Write::kOverwrite, formula}, inputs);
  }

  // What combines partial results.
  Reduction later() const {
    return {builder, sums, sums ? kFormula<formula::Copy> : formula, dtype};
  }

  // A long reduction to few results goes through those of fixed pieces, which threads can share.
  void in_pieces(int axis, const Arrays& inputs, const Array& y, double divisor) const {
    const int64_t length = inputs[0].shape[axis];
    const bool innermost = axis == y.rank() - 1;
    const int64_t piece = innermost ? 16384 : 256;
    const int64_t count = length / piece;
    const int64_t independent = innermost ? y.elements() : y.elements() / y.shape.back();
    if (count < 2 || independent >= 16 || inputs[0].elements() < 65536)
      return along(axis, inputs, y, divisor);
    Type type = y.type();
    type.shape[axis] = count + (length % piece != 0 ? 1 : 0);
    const Array partial = builder.temporary(type);
    Arrays bodies;
    Arrays tails;
    for (const Array& input : inputs) {
      Dims shape = input.shape;
      shape[axis] = piece;
      shape.insert(shape.begin() + axis, count);
      bodies.push_back(builder.reshape(input.narrowed(axis, 0, count * piece), shape));
      tails.push_back(input.narrowed(axis, count * piece, length % piece));
    }
    along(axis + 1, bodies, partial.narrowed(axis, 0, count).expanded(axis + 1), 1);
    if (length % piece != 0) along(axis, tails, partial.narrowed(axis, count, 1), 1);
    later().along(axis, {partial}, y, divisor);
  }

  // `inputs` has the output last, repeated along the axes that are to be reduced.
  void run(Arrays inputs, double divisor) const {
    simplify_axes(inputs, inputs[0].memory_order());
    if (std::ranges::count(inputs.back().strides, 0) == 0) {
      for (Array& array : inputs) array = array.expanded(0);
    }
    Array y = inputs.back();
    inputs.pop_back();
    for (Array& input : inputs) {
      if (sums && input.strides.back() > 1) input = builder.copy(input, dtype);
    }
    const auto axis = static_cast<int>(
        y.strides.rend() - std::ranges::find(y.strides.rbegin(), y.strides.rend(), 0) - 1);
    y.shape[axis] = 1;
    if (!y.is_broadcast() && (axis == y.rank() - 1 || y.strides.back() == 1))
      return in_pieces(axis, inputs, y, divisor);
    const Array partial = builder.temporary(y);
    in_pieces(axis, inputs, partial, 1);
    later().run({partial, y}, divisor);
  }

  Array over(Arrays inputs, const std::vector<bool>& axes, double divisor) const {
    const Dims shape = inputs[0].shape;
    Array y =
        builder.temporary({dtype, reduced_shape(shape, axes, true)}, inputs[0].memory_order());
    if (y.elements() == 0) return y;
    if (inputs[0].elements() == 0)
      return builder.constant(dtype, 0 / divisor).broadcast_to(y.shape);
    inputs.push_back(y);
    for (Array& array : inputs) array = array.broadcast_to(shape);
    run(std::move(inputs), divisor);
    return y;
  }
};

}  // namespace

Array sum_of(Builder& builder, Formula formula, const Arrays& inputs, const std::vector<bool>& axes,
             double divisor) {
  return Reduction{builder, true, formula, inputs[0].dtype}.over(inputs, axes, divisor);
}

Array fold_with(Builder& builder, Formula combine, const Array& x, const std::vector<bool>& axes,
                DType dtype) {
  return Reduction{builder, false, combine, dtype}.over({x}, axes, 1);
}

}  // namespace capstan
