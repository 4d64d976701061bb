#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "ir/formulas.h"
#include "ir/primitive.h"
#include "ir/user_launch.h"
#include "ir/view.h"

namespace capstan {

// One primitive applied to views.
struct Node {
  static constexpr int kMaxOperands = 7;

  Primitive primitive = Primitive::kMap;
  Formula formula = kFormula<formula::Copy>;  // of a map or a sum
  Write write = Write::kOverwrite;
  DType dtype = DType::kFloat32;  // that it computes in
  uint8_t input_count = 0;
  uint8_t operand_count = 0;
  int32_t window = -1;      // into Program::windows
  int32_t batch = -1;       // into Program::batches
  int32_t instruction = 0;  // the one that it came from
  int32_t merged = 1;       // how many instructions' work a pass has put into it
  std::array<View, kMaxOperands> views;

  Node(Primitive kind, Write effect, std::initializer_list<View> operands);

  std::span<const View> operands() const { return {views.data(), operand_count}; }
  std::span<View> operands() { return {views.data(), operand_count}; }
  std::span<const View> inputs() const { return operands().first(input_count); }
  std::span<const View> outputs() const { return operands().subspan(input_count); }
  const View& output() const { return views[input_count]; }

  bool is_copy() const {
    return primitive == Primitive::kMap && formula == kFormula<formula::Copy> &&
           write == Write::kOverwrite;
  }
  // Whether it is a map or other work on reals that converts nothing and reads whole vectors.
  bool is_plain_real() const;
};

// Repeats a node for each index of some outer axes, moving each operand on by its stride. Where the
// output's stride is 0 the results add up; such axes come last.
struct Batch {
  struct Axis {
    int32_t extent;
    std::array<int32_t, Node::kMaxOperands> strides{};
  };

  std::vector<Axis> axes;  // outermost first

  int32_t count() const;
  // A view that holds all that the operand touches, with a row for each outermost index.
  View reach(const View& view, int operand) const;
};

// y = formula(inputs), or y += it. Inputs of one row or column are repeated to match y.
Node map_node(Formula formula, Write write, std::span<const View> inputs, View y);
Node copy_node(Write write, View x, View y);
// c = alpha a b, or c += it. A matrix times a vector is turned into a vector times a matrix.
Node gemm_node(Write write, View a, View b, View alpha, View c);

struct Slot {
  int32_t elements = 0;
  DType dtype = DType::kFloat32;
  bool is_written = false;
  bool needs_memory = true;  // if it starts as a known zero, the zeros must be stored first
  bool ends_zero = false;    // it ends as zeros that were not stored
};

// A tape's work on numbered slots. Slot 0 holds the scalars: first the parameters, which are read
// from the tape on each run, then constants. The caller's tensors follow, then the temporaries.
class Program {
 public:
  static constexpr int32_t kScalarSlot = 0;
  static constexpr int32_t kFirstTensorSlot = 1;

  Program(std::span<const Slot> tensors, size_t parameter_count);

  static View parameter(int32_t index) { return {kScalarSlot, index, 1, 1, 0, 0}; }
  View constant(float value);
  View constant_bits(int32_t value);
  // For float32, float64, int32 and int64.
  View typed_constant(DType dtype, double value);
  bool is_constant(const View& view, float value) const;
  int32_t parameter_count() const { return first_constant_; }

  View temporary(int32_t rows, int32_t cols, DType dtype = DType::kFloat32);
  int32_t first_temporary() const { return first_temporary_; }
  bool is_temporary(int32_t slot) const { return slot >= first_temporary_; }
  bool covers_slot(const View& view) const {
    return view.is_dense() && view.elements() == slots[view.slot].elements;
  }

  int32_t repeats(const Node& node) const {
    return node.batch < 0 ? 1 : batches[node.batch].count();
  }

  // The operand itself, or if the node is batched a view that holds all of it.
  View reach(const Node& node, int operand) const {
    return node.batch < 0 ? node.views[operand]
                          : batches[node.batch].reach(node.views[operand], operand);
  }

  std::vector<Node> nodes;
  std::vector<Slot> slots;
  std::vector<Window> windows;
  std::vector<Batch> batches;
  // In order. Each is a run of kUserKernel nodes, one for each of its tensors.
  std::vector<std::shared_ptr<const UserLaunch>> user_launches;
  std::vector<int32_t> scalars;  // slot 0's bits, with zeros for the parameters
  bool keeps_denormals = false;
  size_t kept_bytes = 16 << 20;  // of temporaries, beyond which they are freed after a run
  bool is_replayed = false;      // so its temporaries are worth keeping, however large
  bool is_eager = false;         // it is one call's work, rather than a tape's

 private:
  int32_t first_temporary_;
  int32_t first_constant_;
};

}  // namespace capstan
