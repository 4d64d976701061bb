#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

void sgd(Lowering& lowering, const Tensor& w, const Tensor& g, const Scalar& rate) {
  expect_same_size(w, {g});
  lowering.map<formula::NegatedProduct>(kAccumulate, {g.flat(), rate.view}, w.flat());
}

void adam(Lowering& lowering, const Tensor& w, const Tensor& g, const Tensor& m, const Tensor& v,
          const Scalar& lr, const Scalar& /*b1*/, const Scalar& /*b2*/, const Scalar& /*eps*/,
          const Scalar& step, const Scalar& decay) {
  expect_same_size(w, {g, m, v});
  lowering.guard(step, 1, INT32_MAX);
  // An instruction's parameters follow one another in the scalar slot.
  View rates = View::dense(Program::kScalarSlot, 1, 4);
  rates.offset = lr.view.offset;
  lowering.emit(Primitive::kAdam, kUpdate,
                {g.flat(), rates, step.view, decay.view, w.flat(), m.flat(), v.flat()});
}

void clip(Lowering& lowering, const Tensor& g, const Scalar& limit) {
  lowering.map<formula::Clip>(kOverwrite, {g.slabs(), limit.view}, g.slabs());
}

}  // namespace

std::vector<Op> optimizer_ops() {
  return {
      {500, "SGD_UPDATE", "+w g lr:float", "`w -= lr * g`", lowered_by(sgd)},
      {502, "ADAM_UPDATE",
       "~w g ~m ~v lr:float b1:float b2:float eps:float step:counter decay:float",
       "One step of Adam with bias correction, counting steps from 1. Afterwards "
       "`w *= 1 - lr * decay`",
       lowered_by(adam)},
      {504, "CLIP_GRAD_VALUE", "~g limit:float", "Clamps g to within `abs(limit)` of 0",
       lowered_by(clip)},
  };
}

}  // namespace capstan
