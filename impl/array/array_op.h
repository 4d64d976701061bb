#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "array/builder.h"
#include "array/value.h"

namespace capstan {

// One use of an op, on arrays when it is lowered and on values when it is expanded.
template <class Operand>
struct Use : Attributes {
  std::vector<Operand> in;

  // The integers from `first` on, where the signature ends in a list.
  Dims list(size_t first) const {
    return {ints.begin() + static_cast<ptrdiff_t>(first), ints.end()};
  }
};

using ArrayUse = Use<Array>;
using ValueUse = Use<Value>;

// A recorded use, with the gradients of its results. Each is absent if nothing depends on it.
struct Backward : ValueUse {
  Values out;
  Values gradients;
  mutable Values shared;  // for a rule to keep what the other inputs will need

  const Value& x() const { return in[0]; }
  const Value& y() const { return out[0]; }
  const Value& g() const { return gradients[0]; }
};

// The lowering of an op that only changes what is differentiated.
inline Arrays first_input(Builder& /*builder*/, const ArrayUse& use) { return {use.in[0]}; }

// The gradient of an op that is flat wherever it is continuous.
inline Value no_gradient(const Backward& /*use*/, size_t /*input*/) { return {}; }

struct Parameter {
  std::string_view name;
  std::string_view type = "tensor";  // or int, flag, dtype or float
  bool is_list = false;
  bool is_optional = false;  // of an input
  std::optional<double> default_value;
};

// Everything about one typed op. Its documentation, constant and bindings derive from this.
//
// An op is either lowered to primitives, with a rule for its gradient, or expanded into other ops,
// which gives it theirs.
struct ArrayOp {
  // Checks the operands, and so is the shape rule as well.
  using Lower = Arrays (*)(Builder& builder, const ArrayUse& use);
  // The gradient for one input, which is asked for only if it is needed. It may be absent for
  // zero, and is summed down to the input's shape.
  using Gradient = Value (*)(const Backward& use, size_t input);
  using Expand = Values (*)(Graph& graph, const ValueUse& use);

  // The signature lists inputs (`x`, optional `x?`, or a list `xs[]`), then integers (`n:int`,
  // `t:flag`, `d:dtype`, or a list `ns:ints`) and floats (`s:float`), each perhaps with `=default`.
  // After `->` come the results, if there is not just one.
  ArrayOp(int32_t opcode, std::string_view op_name, std::string_view operand_list,
          std::string_view documentation, Lower lowering, Gradient gradient_rule);
  ArrayOp(int32_t opcode, std::string_view op_name, std::string_view operand_list,
          std::string_view documentation, Expand expansion);

  // Appends the defaults, and throws Error if the counts still do not fit the signature.
  void complete(Attributes& attributes) const;

  // The opcode of an op that only other ops use.
  static constexpr int32_t kInternal = 0;

  int32_t code;
  std::string_view name;
  std::string_view signature;
  std::string_view doc;
  std::vector<Parameter> inputs;
  std::vector<Parameter> ints;
  std::vector<Parameter> floats;
  std::vector<Parameter> results;
  Lower lower = nullptr;
  Gradient gradient = nullptr;  // null if it cannot be differentiated
  Expand expand = nullptr;
};

// The public ones, ordered by opcode.
std::span<const ArrayOp> all_array_ops();
// These throw Error if there is none.
const ArrayOp& array_op(int32_t code);
const ArrayOp& array_op(std::string_view name);

}  // namespace capstan
