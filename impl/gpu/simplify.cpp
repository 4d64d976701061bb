#include "gpu/simplify.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/error.h"

namespace capstan::gpu {
namespace {

void add_sort(Program& program, const Node& sort) {
  const auto add = [&](Primitive primitive, DType dtype, std::initializer_list<View> operands) {
    Node& node = program.nodes.emplace_back(primitive, Write::kOverwrite, operands);
    node.input_count = node.operand_count - 1;
    node.dtype = dtype;
    node.instruction = sort.instruction;
  };
  const View& x = sort.views[0];
  const View& y = sort.output();
  if (y.elements() == 0) return;
  View order = program.temporary(x.rows, x.cols, DType::kInt32);
  View spare = program.temporary(x.rows, x.cols, DType::kInt32);
  add(Primitive::kIota, DType::kInt32, {order});
  for (int64_t run = 1; run < x.cols; run *= 2) {
    const View length = program.typed_constant(DType::kInt32, static_cast<double>(run));
    add(Primitive::kArgsort, x.dtype, {x, sort.views[1], length, order, spare});
    std::swap(order, spare);
  }
  if (sort.primitive == Primitive::kSort) return add(Primitive::kSort, x.dtype, {x, order, y});
  add(Primitive::kMap, y.dtype, {order.col_range(0, y.cols), y});
}

// An operand, and how it moves along each axis of a batch.
struct Stack {
  View view;
  std::vector<int32_t> strides;
};

// Steps that each take the place of part of one batched node.
class Steps {
 public:
  Steps(Program& program, const Node& whole) : program_(program), whole_(whole) {
    if (whole.batch >= 0) axes_ = program.batches[whole.batch].axes;
  }

  Stack operand(int index) const {
    Stack stack{whole_.views[index]};
    for (const Batch::Axis& axis : axes_) stack.strides.push_back(axis.strides[index]);
    return stack;
  }

  Stack flag(bool value) const {
    return {program_.typed_constant(DType::kInt32, value ? 1 : 0),
            std::vector<int32_t>(axes_.size())};
  }

  // A matrix for each of the model's, interleaved so that neighbouring threads read neighbours.
  Stack temporary(const Stack& model, int32_t rows, int32_t cols, DType dtype) const {
    std::vector<int32_t> strides(axes_.size());
    int32_t count = 1;
    for (size_t axis = axes_.size(); axis-- > 0;) {
      if (model.strides[axis] != 0)
        strides[axis] = std::exchange(count, count * axes_[axis].extent);
    }
    if (int64_t{rows} * cols * count > INT32_MAX)
      fail(Status::kOutOfMemory, "a batch of {} systems is too large for a device", count);
    const int32_t slot = program_.temporary(rows * cols, count, dtype).slot;
    return {{slot, 0, rows, cols, cols * count, count, dtype}, std::move(strides)};
  }

  // It is repeated only along the axes that its last operand has.
  void add(Primitive primitive, Write write, std::initializer_list<Stack> operands) const {
    Node node = whole_;
    node.primitive = primitive;
    node.write = write;
    node.operand_count = static_cast<uint8_t>(operands.size());
    node.input_count = static_cast<uint8_t>(node.operand_count - traits_of(primitive).outputs);
    std::ranges::transform(operands, node.views.begin(), &Stack::view);
    Batch batch;
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      if (std::rbegin(operands)->strides[axis] == 0) continue;
      Batch::Axis& kept = batch.axes.emplace_back(Batch::Axis{axes_[axis].extent});
      std::ranges::transform(operands, kept.strides.begin(),
                             [&](const Stack& x) { return x.strides[axis]; });
    }
    node.batch = batch.axes.empty() ? -1 : static_cast<int32_t>(program_.batches.size());
    if (node.batch >= 0) program_.batches.push_back(std::move(batch));
    program_.nodes.push_back(node);
  }

 private:
  Program& program_;
  const Node& whole_;
  std::vector<Batch::Axis> axes_;
};

// A thread has no room for the factors, and each right-hand side can then have a thread.
void add_small_solve(Program& program, const Node& solve) {
  using enum Primitive;
  const Steps steps(program, solve);
  const Stack a = steps.operand(0);
  const Stack lu = steps.temporary(a, a.view.rows, a.view.rows, solve.dtype);
  const Stack order = steps.temporary(a, a.view.rows, 1, DType::kInt32);
  steps.add(kSolveSmall, Write::kOverwrite, {a, lu, order});
  const Stack info = steps.operand(3);
  steps.add(kFindLostPivot, Write::kOverwrite,
            {lu, info, steps.temporary(info, 2, a.view.rows, solve.dtype)});
  Stack x = steps.operand(2);
  if (x.view.elements() == 0) return;
  steps.add(kTake, Write::kOverwrite, {order, steps.operand(1), x});
  x.view = x.view.transposed();
  for (const bool lower : {true, false})
    steps.add(kTriangularSolve, Write::kUpdate, {x, lu, steps.flag(lower), steps.flag(lower), x});
}

}  // namespace

std::vector<bool> simplify(Program& program, const std::function<bool(const Node&)>& is_served) {
  std::vector<bool> served;
  for (Node node : std::exchange(program.nodes, {})) {
    if (is_served(node)) {
      program.nodes.push_back(node);
      served.push_back(true);
      continue;
    }
    if (node.primitive == Primitive::kTranspose) {
      node.primitive = Primitive::kMap;
      node.dtype = node.output().dtype;
    }
    if (node.primitive == Primitive::kSort || node.primitive == Primitive::kArgsort) {
      add_sort(program, node);
    } else if (node.primitive == Primitive::kSolveSmall) {
      add_small_solve(program, node);
    } else {
      program.nodes.push_back(node);
    }
    served.resize(program.nodes.size());
  }
  return served;
}

}  // namespace capstan::gpu
