// Softmax, argmax and the losses.
#include "support/model/operands.h"

namespace capstan::test::model {
namespace {

// The first maximum's column. A NaN counts as the maximum.
int argmax(const Input& x, int row) {
  int best = 0;
  for (int j = 0; j < x.columns(); ++j) {
    if (std::isnan(x(row, j).value)) return j;
    if (x(row, j).value > x(row, best).value) best = j;
  }
  return best;
}

class Softmax {
 public:
  Softmax(Input x, int row) : x_(x), row_(row), largest_(x(row, argmax(x, row))) {
    for (int j = 0; j < x.columns(); ++j) sum_.add(shifted_exp(j));
  }

  Real operator[](int j) const { return shifted_exp(j) / sum_.total(); }
  [[nodiscard]] Real log_sum_exp() const { return log(sum_.total()) + largest_; }

 private:
  // A logit of -inf masks its column out, and must not spoil the row's error bound.
  [[nodiscard]] Real shifted_exp(int j) const {
    const Real shifted = x_(row_, j) - largest_;
    return std::isinf(shifted.value) ? 0 : exp(shifted);
  }

  Input x_;
  int row_;
  Real largest_;
  Sum sum_;
};

void softmax_forward(Operands& op) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  for (int row = 0; row * x.columns() < x.size(); ++row) {
    const Softmax softmax(x, row);
    for (int j = 0; j < x.columns(); ++j) y[(row * x.columns()) + j] = softmax[j];
  }
}

void softmax_backward(Operands& op) {
  const Input g = op.in("g");
  const Input y = op.in("y");
  const Output dx = op.out("dx");
  for (int first = 0; first < y.size(); first += y.columns()) {
    Sum dot;
    for (int i = first; i < first + y.columns(); ++i) dot.add(g[i] * y[i]);
    for (int i = first; i < first + y.columns(); ++i) dx[i] += y[i] * (g[i] - dot.total());
  }
}

void argmax_forward(Operands& op) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  for (int row = 0; row < x.rows(); ++row) y[row] = argmax(x, row);
}

void cross_entropy_forward(Operands& op) {
  const Input logits = op.in("logits");
  const Input ids = op.in("ids");
  const Output loss = op.out("loss");
  for (int row = 0; row < logits.rows(); ++row) {
    const std::optional<int> id = index_below(ids[row], logits.columns());
    loss[row] = id ? Softmax(logits, row).log_sum_exp() - logits(row, *id) : NAN;
  }
}

void cross_entropy_backward(Operands& op) {
  const Input g = op.in("g");
  const Input logits = op.in("logits");
  const Input ids = op.in("ids");
  const Output dx = op.out("dx");
  for (int row = 0; row < logits.rows(); ++row) {
    const std::optional<int> id = index_below(ids[row], logits.columns());
    if (!id) continue;
    const Softmax softmax(logits, row);
    for (int j = 0; j < logits.columns(); ++j) {
      dx[(row * logits.columns()) + j] += g[row] * (softmax[j] - (j == *id ? 1 : 0));
    }
  }
}

using LossTerm = Real (*)(Real p, Real t);

void mean_loss(Operands& op, LossTerm term) {
  const Input p = op.in("p");
  const Input t = op.in("t");
  Sum sum;
  for (int i = 0; i < p.size(); ++i) sum.add(term(p[i], t[i]));
  op.out("loss")[0] = sum.mean();
}

void loss_backward(Operands& op, int divisor, LossTerm slope) {
  const Input g = op.in("g");
  const Input p = op.in("p");
  const Input t = op.in("t");
  const Output dp = op.out("dp");
  for (int i = 0; i < p.size(); ++i) dp[i] += g[0] * slope(p[i], t[i]) / divisor;
}

// The protocol's q and 1 - q.
Real clamped(Real p) { return min(max(p, 1e-9F), 0.999999F); }
Real complement(Real p) { return max(1 - p, 1e-6F); }

// The numerator is q - t, written with 1 - q because the nearest float to 0.999999 is 1% too far
// from 1.
Real bce_slope(Real p, Real t) {
  return (((1 - t) * clamped(p)) - (t * complement(p))) / (clamped(p) * complement(p));
}

}  // namespace

void add_row_formulas(Formulas& formulas) {
  formulas["SOFTMAX_FORWARD"] = softmax_forward;
  formulas["SOFTMAX_BACKWARD"] = softmax_backward;
  formulas["ARGMAX_FORWARD"] = argmax_forward;
  formulas["CROSS_ENTROPY_FORWARD"] = cross_entropy_forward;
  formulas["CROSS_ENTROPY_BACKWARD"] = cross_entropy_backward;
  formulas["MSE_LOSS_FORWARD"] = [](Operands& op) {
    mean_loss(op, [](Real p, Real t) { return (p - t) * (p - t); });
  };
  formulas["MSE_LOSS_BACKWARD"] = [](Operands& op) {
    loss_backward(op, op.in("p").size(), [](Real p, Real t) { return 2 * (p - t); });
  };
  formulas["BCE_LOSS_FORWARD"] = [](Operands& op) {
    mean_loss(op, [](Real p, Real t) {
      return -((t * log(clamped(p))) + ((1 - t) * log(complement(p))));
    });
  };
  formulas["BCE_LOSS_BACKWARD"] = [](Operands& op) { loss_backward(op, 1, bce_slope); };
}

}  // namespace capstan::test::model
