#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "array/array.h"
#include "ir/program.h"

namespace capstan {

using Arrays = std::vector<Array>;

// How a node is to run, beyond its operands.
struct NodeOptions {
  DType dtype;  // that it computes in
  Write write = Write::kOverwrite;
  Formula formula = kFormula<formula::Copy>;
  const Window* window = nullptr;
};

// Turns work on arrays of any rank into nodes on batches of matrices.
class Builder {
 public:
  explicit Builder(Program& program) : program_(program) {}

  // The nodes that follow come from this instruction.
  void begin_instruction(int32_t index) { instruction_ = index; }

  // For work whose accuracy rests on the whole range of float32.
  void keep_denormals() { program_.keeps_denormals = true; }

  Array temporary(const Type& type);
  Array temporary(const Type& type, const Dims& order);
  // Of rank 0.
  Array constant(DType dtype, double value);
  // As a matrix of one element, for a primitive's operand.
  Array scalar(DType dtype, double value) { return constant(dtype, value).broadcast_to({1, 1}); }
  Array integer(int64_t value) { return scalar(DType::kInt32, static_cast<double>(value)); }

  // The last two axes of each operand are its matrix, and the others broadcast into the batch.
  // Where an output is repeated along the batch, the results add up.
  void emit(Primitive primitive, const NodeOptions& options, const Arrays& operands);

  // Each of the tensors is contiguous, and starts its slot.
  void launch(const std::shared_ptr<const UserLaunch>& launch, const Arrays& tensors);

  // The formula of inputs that broadcast. They are converted to `compute`, and its value to
  // `result`. The result is laid out like the first input of full size.
  Array map(Formula formula, DType compute, const Arrays& inputs, DType result);
  Array map(Formula formula, const Arrays& inputs) {
    return map(formula, inputs[0].dtype, inputs, inputs[0].dtype);
  }
  void map_into(Formula formula, DType compute, Arrays inputs, const Array& y);

  // These convert between dtypes too.
  void copy_into(const Array& x, const Array& y);
  Array copy(const Array& x, DType dtype);
  Array filled(const Type& type, double value);

  // These copy only if they must.
  Array cast(const Array& x, DType dtype);
  Array contiguous(const Array& x, DType dtype);
  Array contiguous(const Array& x) { return contiguous(x, x.dtype); }
  Array reshape(const Array& x, const Dims& shape);
  // Contiguous, as a matrix with a row for each run along the last axis.
  Array rows(const Array& x, DType dtype);

 private:
  Program& program_;
  int32_t instruction_ = 0;
};

// Puts the axes of arrays of one shape in `order`, then drops those of one element and joins
// neighbours wherever every array allows it.
void simplify_axes(Arrays& arrays, const Dims& order);

}  // namespace capstan
