// Batch, layer and RMS normalisation.
#include "support/model/operands.h"

namespace capstan::test::model {
namespace {

struct Moments {
  Real mean;
  Real variance;
};

Real mean_square(const Input& x, int first, int count, Real centre) {
  Sum squares;
  for (int i = first; i < first + count; ++i) squares.add((x[i] - centre) * (x[i] - centre));
  return squares.mean();
}

Moments moments_of(const Input& x, int first, int count) {
  Sum sum;
  for (int i = first; i < first + count; ++i) sum.add(x[i]);
  return {sum.mean(), mean_square(x, first, count, sum.mean())};
}

// The 1D form normalises by the running moments even while training, since a lone sample has none.
void batch_norm_forward(Operands& op, bool by_own_moments) {
  const Input x = op.in("x");
  const Input gamma = op.in("gamma");
  const Input beta = op.in("beta");
  const Output mean = op.out("mean");
  const Output var = op.out("var");
  const Output y = op.out("y");
  const Output mu = op.out("mu");
  const Output rstd = op.out("rstd");
  const Real momentum = op.real("momentum");
  const Real eps = op.real("eps");
  const bool training = op.flag("training");
  for (int c = 0; c < gamma.size(); ++c) {
    const int count = x.size() / gamma.size();
    const Moments own = moments_of(x, c * count, count);
    if (training) {
      mean[c] = (momentum * mean[c]) + ((1 - momentum) * own.mean);
      var[c] = (momentum * var[c]) + ((1 - momentum) * own.variance);
    }
    const Moments used = training && by_own_moments ? own : Moments{mean[c], var[c]};
    mu[c] = used.mean;
    rstd[c] = 1 / sqrt(used.variance + eps);
    for (int i = c * count; i < (c + 1) * count; ++i) {
      y[i] = ((x[i] - mu[c]) * rstd[c] * gamma[c]) + beta[c];
    }
  }
}

void batch_norm_backward(Operands& op) {
  const Input g = op.in("g");
  const Input x = op.in("x");
  const Input gamma = op.in("gamma");
  const Input mu = op.in("mu");
  const Input rstd = op.in("rstd");
  const Output dx = op.out("dx");
  const Output dgamma = op.out("dgamma");
  const Output dbeta = op.out("dbeta");
  for (int c = 0; c < gamma.size(); ++c) {
    const int count = x.size() / gamma.size();
    Sum for_gamma;
    Sum for_beta;
    for (int i = c * count; i < (c + 1) * count; ++i) {
      dx[i] += g[i] * gamma[c] * rstd[c];
      for_gamma.add(g[i] * (x[i] - mu[c]) * rstd[c]);
      for_beta.add(g[i]);
    }
    dgamma[c] += for_gamma.total();
    dbeta[c] += for_beta.total();
  }
}

void layer_norm_forward(Operands& op) {
  const Input x = op.in("x");
  const Input gamma = op.in("gamma");
  const Input beta = op.in("beta");
  const Output y = op.out("y");
  const Output mu = op.out("mu");
  const Output rstd = op.out("rstd");
  const Real eps = op.real("eps");
  const int n = x.columns();
  for (int row = 0; row < x.rows(); ++row) {
    const Moments moments = moments_of(x, row * n, n);
    mu[row] = moments.mean;
    rstd[row] = 1 / sqrt(moments.variance + eps);
    for (int j = 0; j < n; ++j) {
      y[(row * n) + j] = ((x(row, j) - mu[row]) * rstd[row] * gamma[j]) + beta[j];
    }
  }
}

// target[j] += the sum over rows of term(row, j)
template <class Term>
void add_column_sums(const Output& target, int rows, const Term& term) {
  for (int j = 0; j < target.size(); ++j) {
    Sum sum;
    sum.add(target[j]);
    for (int row = 0; row < rows; ++row) sum.add(term(row, j));
    target[j] = sum.total();
  }
}

void layer_norm_backward(Operands& op) {
  const Input g = op.in("g");
  const Input x = op.in("x");
  const Input gamma = op.in("gamma");
  const Input mu = op.in("mu");
  const Input rstd = op.in("rstd");
  const Output dx = op.out("dx");
  const int n = x.columns();
  const auto normal = [&](int row, int j) { return (x(row, j) - mu[row]) * rstd[row]; };
  for (int row = 0; row < x.rows(); ++row) {
    Sum plain;
    Sum projected;
    for (int j = 0; j < n; ++j) {
      plain.add(g(row, j) * gamma[j]);
      projected.add(g(row, j) * gamma[j] * normal(row, j));
    }
    for (int j = 0; j < n; ++j) {
      dx[(row * n) + j] +=
          rstd[row] * ((g(row, j) * gamma[j]) - plain.mean() - (normal(row, j) * projected.mean()));
    }
  }
  add_column_sums(op.out("dgamma"), x.rows(),
                  [&](int row, int j) { return g(row, j) * normal(row, j); });
  add_column_sums(op.out("dbeta"), x.rows(), g);
}

// Returns the gain of column j.
auto rms_gain(Operands& op) {
  const std::optional<Input> w = op.has("w") ? std::optional(op.in("w")) : std::nullopt;
  const int offset = op.integer("plus_one");
  return [=](int j) { return w ? offset + (*w)[j] : Real(1); };
}

void rms_norm_forward(Operands& op) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  const Output rstd = op.out("rstd");
  const Real eps = op.real("eps");
  const auto gain = rms_gain(op);
  const int n = x.columns();
  for (int row = 0; row < x.rows(); ++row) {
    rstd[row] = 1 / sqrt(mean_square(x, row * n, n, 0) + eps);
    for (int j = 0; j < n; ++j) y[(row * n) + j] = x(row, j) * rstd[row] * gain(j);
  }
}

void rms_norm_backward(Operands& op) {
  const Input g = op.in("g");
  const Input x = op.in("x");
  const Input rstd = op.in("rstd");
  const Output dx = op.out("dx");
  const auto gain = rms_gain(op);
  const int n = x.columns();
  const auto normal = [&](int row, int j) { return x(row, j) * rstd[row]; };
  for (int row = 0; row < x.rows(); ++row) {
    Sum projected;
    for (int j = 0; j < n; ++j) projected.add(g(row, j) * gain(j) * normal(row, j));
    for (int j = 0; j < n; ++j) {
      dx[(row * n) + j] +=
          rstd[row] * ((g(row, j) * gain(j)) - (normal(row, j) * projected.mean()));
    }
  }
  if (!op.has("dw")) return;
  add_column_sums(op.out("dw"), x.rows(),
                  [&](int row, int j) { return g(row, j) * normal(row, j); });
}

}  // namespace

void add_norm_formulas(Formulas& formulas) {
  formulas["BATCH_NORM_1D_FORWARD"] = [](Operands& op) { batch_norm_forward(op, false); };
  formulas["BATCH_NORM_2D_FORWARD"] = [](Operands& op) { batch_norm_forward(op, true); };
  formulas["BATCH_NORM_1D_BACKWARD"] = batch_norm_backward;
  formulas["BATCH_NORM_2D_BACKWARD"] = batch_norm_backward;
  formulas["LAYER_NORM_FORWARD"] = layer_norm_forward;
  formulas["LAYER_NORM_BACKWARD"] = layer_norm_backward;
  formulas["RMS_NORM_FORWARD"] = rms_norm_forward;
  formulas["RMS_NORM_BACKWARD"] = rms_norm_backward;
}

}  // namespace capstan::test::model
