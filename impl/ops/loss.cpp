#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

template <class F>
void mean_loss(Lowering& lowering, const Tensor& p, const Tensor& t, const Tensor& loss) {
  expect_same_size(p, {t});
  expect_size(loss, 1);
  lowering.sum_all<F>({p.flat(), t.flat()}, loss.flat(), p.size());
}

View checked_gradient(const Tensor& g, const Tensor& p, const Tensor& t, const Tensor& dp) {
  expect_size(g, 1);
  expect_same_size(p, {t, dp});
  return dp.slabs();
}

void mse_backward(Lowering& lowering, const Tensor& g, const Tensor& p, const Tensor& t,
                  const Tensor& dp) {
  const View out = checked_gradient(g, p, t, dp);
  if (p.size() == 0) return;
  const View scale = lowering.constant(2.0F / static_cast<float>(p.size()));
  lowering.map<formula::ScaledDifference>(kAccumulate, {p.like(out), t.like(out), g.flat(), scale},
                                          out);
}

void bce_backward(Lowering& lowering, const Tensor& g, const Tensor& p, const Tensor& t,
                  const Tensor& dp) {
  const View out = checked_gradient(g, p, t, dp);
  lowering.map<formula::BinaryCrossEntropyGradient>(kAccumulate,
                                                    {p.like(out), t.like(out), g.flat()}, out);
}

View one_per_row(const Tensor& tensor, const Tensor& logits) {
  expect_size(tensor, logits.rows().rows, {logits});
  return tensor.column();
}

void cross_entropy(Lowering& lowering, const Tensor& logits, const Tensor& ids,
                   const Tensor& loss) {
  lowering.emit(Primitive::kCrossEntropy, kOverwrite,
                {logits.rows(), one_per_row(ids, logits), one_per_row(loss, logits)});
}

void cross_entropy_backward(Lowering& lowering, const Tensor& g, const Tensor& logits,
                            const Tensor& ids, const Tensor& dx) {
  expect_same_size(logits, {dx});
  lowering.emit(
      Primitive::kCrossEntropyGradient, kAccumulate,
      {logits.rows(), one_per_row(ids, logits), one_per_row(g, logits), dx.like(logits.rows())});
}

}  // namespace

std::vector<Op> loss_ops() {
  return {
      {400, "MSE_LOSS_FORWARD", "p t =loss", "`loss[0] = mean((p - t)^2)`",
       lowered_by(mean_loss<formula::SquaredDifference>)},
      {401, "MSE_LOSS_BACKWARD", "g p t +dp", "`dp += g[0] * 2 * (p - t) / size`",
       lowered_by(mse_backward)},
      {402, "BCE_LOSS_FORWARD", "p t =loss",
       "`loss[0] = -mean(t ln(q) + (1 - t) ln(1 - q))`, where q is p clamped to [1e-9, 0.999999]",
       lowered_by(mean_loss<formula::BinaryCrossEntropy>)},
      {403, "BCE_LOSS_BACKWARD", "g p t +dp",
       "`dp += g[0] * (q - t) / (q * (1 - q))`: the gradient of the sum, not of the mean",
       lowered_by(bce_backward)},
      {2006, "CROSS_ENTROPY_FORWARD", "logits ids =loss",
       "For row k, `loss[k] = logsumexp(row) - row[ids[k]]`, or NaN if the id names no class",
       lowered_by(cross_entropy)},
      {2007, "CROSS_ENTROPY_BACKWARD", "g logits ids +dx",
       "For row k, `dx += g[k] * (softmax(row) - onehot(ids[k]))`, unless the id names no class",
       lowered_by(cross_entropy_backward)},
  };
}

}  // namespace capstan
