#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <tuple>
#include <type_traits>
#include <vector>

#include "ir/program.h"
#include "ops/op.h"
#include "ops/operands.h"

namespace capstan {

// A bound on an integer parameter, which each run must check afresh.
struct Guard {
  int32_t parameter;
  int32_t low;
  int32_t high;
};

// One instruction's operands, in the order of its signature.
struct Arguments {
  std::vector<Tensor> tensors;  // lists are spread out
  std::vector<int32_t> list_lengths;
  std::vector<Integer> integers;  // flags too
  std::vector<Scalar> scalars;
};

// What an op's definition works with: it takes its operands from here and emits nodes.
class Lowering {
 public:
  Lowering(Program& program, std::vector<Guard>& guards, std::span<const int32_t> parameters,
           int32_t instruction, const Arguments& arguments)
      : program_(program),
        guards_(guards),
        parameters_(parameters),
        instruction_(instruction),
        arguments_(arguments) {}

  // The next operand of this type.
  template <class T>
  T next() {
    if constexpr (std::is_same_v<T, Tensor>) {
      return arguments_.tensors[next_tensor_++];
    } else if constexpr (std::is_same_v<T, std::span<const Tensor>>) {
      const T list =
          T(arguments_.tensors).subspan(next_tensor_, arguments_.list_lengths[next_list_++]);
      next_tensor_ += list.size();
      return list;
    } else if constexpr (std::is_same_v<T, Scalar>) {
      return arguments_.scalars[next_scalar_++];
    } else if constexpr (std::is_same_v<T, bool>) {
      return next<Integer>().value != 0;
    } else {
      return arguments_.integers[next_integer_++];
    }
  }

  const Arguments& arguments() const { return arguments_; }

  View constant(float value) { return program_.constant(value); }
  View integer_constant(int32_t value) { return program_.typed_constant(DType::kInt32, value); }
  bool is_constant(const Scalar& scalar, float value) const {
    return program_.is_constant(scalar.view, value);
  }
  View temporary(int32_t rows, int32_t cols) { return program_.temporary(rows, cols); }

  // Refuses a counter outside the bounds, now and on every later run.
  void guard(const Scalar& counter, int32_t low, int32_t high);

  // Drops a node that has nothing to write.
  void emit(Node node);
  void emit(Primitive primitive, Write write, std::initializer_list<View> operands) {
    emit(Node(primitive, write, operands));
  }
  void emit(Primitive primitive, Write write, const Window& window,
            std::initializer_list<View> operands);

  void copy(Write write, View x, View y) { emit(copy_node(write, x, y)); }
  void fill(View y, float value) { copy(Write::kOverwrite, constant(value), y); }
  void gemm(Write write, View a, View b, View alpha, View c);

  template <class F>
  void map(Write write, const View (&inputs)[formula::kArity<F>], View y) {
    emit(map_node(kFormula<F>, write, inputs, y));
  }

  // y = Σ F(inputs) / divisor, along each row, down each column or over everything. The first
  // input sets the shape, and the others are repeated to match it.
  template <class F>
  void sum_rows(Write write, const View (&inputs)[formula::kArity<F>], View y,
                int32_t divisor = 1) {
    static_assert((F::kTraits & formula::kSummed) != 0);
    sum(Primitive::kSumRows, kFormula<F>, write, inputs, y, divisor);
  }
  template <class F>
  void sum_columns(Write write, const View (&inputs)[formula::kArity<F>], View y,
                   int32_t divisor = 1) {
    static_assert((F::kTraits & formula::kSummed) != 0);
    sum(Primitive::kSumColumns, kFormula<F>, write, inputs, y, divisor);
  }
  template <class F>
  void sum_all(const View (&flat_inputs)[formula::kArity<F>], View y, int32_t divisor = 1) {
    static_assert((F::kTraits & formula::kSummed) != 0);
    sum_in_pieces(kFormula<F>, flat_inputs, y, divisor);
  }

 private:
  void sum(Primitive primitive, Formula formula, Write write, std::span<const View> inputs, View y,
           int32_t divisor);
  void sum_in_pieces(Formula formula, std::span<const View> inputs, View y, int32_t divisor);

  Program& program_;
  std::vector<Guard>& guards_;
  std::span<const int32_t> parameters_;
  int32_t instruction_;
  const Arguments& arguments_;
  size_t next_tensor_ = 0;
  size_t next_list_ = 0;
  size_t next_integer_ = 0;
  size_t next_scalar_ = 0;
};

// Turns a function that takes an op's operands as its parameters into the op's lowering.
template <class... Parameters>
std::function<void(Lowering&)> lowered_by(void (*function)(Lowering&, Parameters...)) {
  return [function](Lowering& lowering) {
    // Braces, so that the operands are taken from left to right.
    std::apply(function, std::tuple<Lowering&, std::decay_t<Parameters>...>{
                             lowering, lowering.next<std::decay_t<Parameters>>()...});
  };
}

}  // namespace capstan
