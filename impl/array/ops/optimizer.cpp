#include "array/graph.h"
#include "array/ops/families.h"

namespace capstan::array_ops {
namespace {

// The copies disappear when the results are assigned to the tensors that they came from.
Arrays adam(Builder& builder, const ArrayUse& use) {
  const DType dtype = use.in[0].dtype;
  const auto flat = [&](const Array& x) {
    return builder.reshape(builder.contiguous(x, dtype), {1, x.elements()});
  };
  const Array g = flat(use.in[3]);
  Arrays state;
  for (size_t i = 0; i < 3; ++i) state.push_back(builder.copy(use.in[i], dtype));
  builder.emit(
      Primitive::kAdamW, {dtype, Write::kUpdate},
      {g, flat(use.in[4]), use.in[5].broadcast_to({1, 1}), builder.scalar(dtype, use.floats[0]),
       flat(state[0]), flat(state[1]), flat(state[2])});
  return state;
}

}  // namespace

std::vector<ArrayOp> optimizer() {
  return {
      {ArrayOp::kInternal, "adamw", "w m v g rates step decay:float -> w m v", "", adam, nullptr}};
}

}  // namespace capstan::array_ops
