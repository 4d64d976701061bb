#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

// A row for each of gamma's channels.
View channels_of(const Tensor& x, const Tensor& gamma, bool planes) {
  const int32_t channels = gamma.size();
  if (!planes || x.rank() == 0) {
    expect_same_size(gamma, {x});
    return x.column();
  }
  expect_fit((*x.shape)[0] == channels, gamma, x);
  return x.as(channels, x.shape->product(1, x.rank()));
}

template <bool kPlanes>
void batch_norm(Lowering& lowering, const Tensor& x, const Tensor& gamma, const Tensor& beta,
                const Tensor& running_mean, const Tensor& running_variance, const Tensor& y,
                const Tensor& mu, const Tensor& rstd, const Scalar& momentum, const Scalar& eps,
                bool training) {
  const View in = channels_of(x, gamma, kPlanes);
  expect_same_size(gamma, {beta, running_mean, running_variance, mu, rstd});
  expect_same_size(x, {y});
  const auto blend = [&](const Tensor& running, const View& now) {
    lowering.map<formula::Blend>(kOverwrite, {running.column(), now, momentum.view},
                                 running.column());
  };
  View variance = running_variance.column();
  if (training && kPlanes) {
    variance = lowering.temporary(in.rows, 1);
    lowering.sum_rows<formula::Copy>(kOverwrite, {in}, mu.column(), in.cols);
    lowering.sum_rows<formula::SquaredDifference>(kOverwrite, {in, mu.column()}, variance, in.cols);
    blend(running_mean, mu.column());
    blend(running_variance, variance);
  } else {
    if (training) {
      blend(running_mean, in);
      blend(running_variance, lowering.constant(0));  // one sample has no variance
    }
    lowering.copy(kOverwrite, running_mean.column(), mu.column());
  }
  lowering.map<formula::ReciprocalStd>(kOverwrite, {variance, eps.view}, rstd.column());
  lowering.map<formula::Normalize>(
      kOverwrite, {in, mu.column(), rstd.column(), gamma.column(), beta.column()}, y.like(in));
}

template <bool kPlanes>
void batch_norm_backward(Lowering& lowering, const Tensor& g, const Tensor& x, const Tensor& gamma,
                         const Tensor& mu, const Tensor& rstd, const Tensor& dx,
                         const Tensor& dgamma, const Tensor& dbeta) {
  const View in = channels_of(x, gamma, kPlanes);
  expect_same_size(gamma, {mu, rstd, dgamma, dbeta});
  expect_same_size(x, {g, dx});
  lowering.map<formula::MultiplyThree>(kAccumulate, {g.like(in), gamma.column(), rstd.column()},
                                       dx.like(in));
  lowering.sum_rows<formula::GainGradient>(
      kAccumulate, {g.like(in), in, mu.column(), rstd.column()}, dgamma.column());
  lowering.sum_rows<formula::Copy>(kAccumulate, {g.like(in)}, dbeta.column());
}

View per_column(const Tensor& tensor, const Tensor& x) {
  expect_size(tensor, x.rows().cols, {x});
  return tensor.flat();
}

View per_row(const Tensor& tensor, const Tensor& x) {
  expect_size(tensor, x.rows().rows, {x});
  return tensor.column();
}

View per_element(const Tensor& tensor, const Tensor& x) {
  expect_same_size(x, {tensor});
  return tensor.like(x.rows());
}

void layer_norm(Lowering& lowering, const Tensor& x, const Tensor& gamma, const Tensor& beta,
                const Tensor& y, const Tensor& mu, const Tensor& rstd, const Scalar& eps) {
  lowering.emit(Primitive::kLayerNorm, kOverwrite,
                {x.rows(), per_column(gamma, x), eps.view, per_column(beta, x), per_element(y, x),
                 per_row(rstd, x), per_row(mu, x)});
}

void layer_norm_backward(Lowering& lowering, const Tensor& g, const Tensor& x, const Tensor& gamma,
                         const Tensor& mu, const Tensor& rstd, const Tensor& dx,
                         const Tensor& dgamma, const Tensor& dbeta) {
  const View incoming = per_element(g, x);
  lowering.emit(Primitive::kLayerNormGradient, kAccumulate,
                {incoming, x.rows(), per_column(gamma, x), per_row(rstd, x), per_row(mu, x),
                 per_element(dx, x)});
  lowering.sum_columns<formula::GainGradient>(
      kAccumulate, {incoming, x.rows(), mu.column(), rstd.column()}, per_column(dgamma, x));
  lowering.sum_columns<formula::Copy>(kAccumulate, {incoming}, per_column(dbeta, x));
}

View rms_gain(Lowering& lowering, const Tensor& x, const Tensor& w, bool plus_one) {
  if (w.present() && !plus_one) return per_column(w, x);
  const View gain = lowering.temporary(1, x.size() > 0 || w.present() ? x.rows().cols : 0);
  const View offset = w.present() ? per_column(w, x) : lowering.constant(0);
  lowering.map<formula::Add>(kOverwrite, {offset, lowering.constant(1)}, gain);
  return gain;
}

void rms_norm(Lowering& lowering, const Tensor& x, const Tensor& w, const Tensor& y,
              const Tensor& rstd, const Scalar& eps, bool plus_one) {
  lowering.emit(Primitive::kRmsNorm, kOverwrite,
                {x.rows(), rms_gain(lowering, x, w, plus_one), eps.view, per_element(y, x),
                 per_row(rstd, x)});
}

void rms_norm_backward(Lowering& lowering, const Tensor& g, const Tensor& x, const Tensor& w,
                       const Tensor& rstd, const Tensor& dx, const Tensor& dw, bool plus_one) {
  const View incoming = per_element(g, x);
  lowering.emit(Primitive::kRmsNormGradient, kAccumulate,
                {incoming, x.rows(), rms_gain(lowering, x, w, plus_one), per_row(rstd, x),
                 per_element(dx, x)});
  if (!dw.present()) return;
  lowering.sum_columns<formula::GainGradient>(
      kAccumulate, {incoming, x.rows(), lowering.constant(0), rstd.column()}, per_column(dw, x));
}

}  // namespace

std::vector<Op> norm_ops() {
  constexpr std::string_view kBatchForward =
      "x gamma beta ~mean ~var =y =mu =rstd momentum:float eps:float training:flag";
  constexpr std::string_view kBackward = "g x gamma mu rstd +dx +dgamma +dbeta";
  return {
      {820, "BATCH_NORM_1D_FORWARD", kBatchForward,
       "On one sample. Training first sets `mean = momentum * mean + (1 - momentum) * x` and "
       "`var *= momentum`. Then `mu = mean`, `rstd = 1 / sqrt(var + eps)` and "
       "`y = (x - mu) * rstd * gamma + beta`",
       lowered_by(batch_norm<false>)},
      {821, "BATCH_NORM_1D_BACKWARD", kBackward,
       "`dx += g * gamma * rstd`, as if mu and rstd were constants; "
       "`dgamma += g * (x - mu) * rstd`; `dbeta += g`",
       lowered_by(batch_norm_backward<false>)},
      {822, "BATCH_NORM_2D_FORWARD", kBatchForward,
       "On x of shape [C,H,W]. Training normalises each channel by its own mean and biased "
       "variance, and moves mean and var towards them by `1 - momentum`. Otherwise it uses mean "
       "and var",
       lowered_by(batch_norm<true>)},
      {823, "BATCH_NORM_2D_BACKWARD", kBackward,
       "BATCH_NORM_1D_BACKWARD, with dgamma and dbeta summed over each channel",
       lowered_by(batch_norm_backward<true>)},
      {824, "LAYER_NORM_FORWARD", "x gamma beta =y =mu =rstd eps:float",
       "For each row, `mu = mean(x)`, `rstd = 1 / sqrt(mean((x - mu)^2) + eps)` and "
       "`y = (x - mu) * rstd * gamma + beta`",
       lowered_by(layer_norm)},
      {825, "LAYER_NORM_BACKWARD", kBackward, "Adds LAYER_NORM_FORWARD's gradients",
       lowered_by(layer_norm_backward)},
      {2000, "RMS_NORM_FORWARD", "x w? =y =rstd eps:float plus_one:flag",
       "For each row, `rstd = 1 / sqrt(mean(x^2) + eps)` and `y = x * rstd * w`. plus_one uses "
       "`1 + w` instead, and without w the factor is 1",
       lowered_by(rms_norm)},
      {2001, "RMS_NORM_BACKWARD", "g x w? rstd +dx +dw? plus_one:flag",
       "Adds RMS_NORM_FORWARD's gradients", lowered_by(rms_norm_backward)},
  };
}

}  // namespace capstan
