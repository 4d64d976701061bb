// Elementwise arithmetic, activations, optimisers and dropout.
#include <cstdint>
#include <functional>
#include <numbers>

#include "support/model/operands.h"

namespace capstan::test::model {
namespace {

constexpr double kFloor = 1e-7F;

using Unary = std::function<Real(Real)>;
using Binary = std::function<Real(Real, Real)>;

// y = f(x)
void map(Operands& op, const Unary& f) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  for (int i = 0; i < y.size(); ++i) y[i] = f(x[i]);
}

// y = f(a, b)
void combine(Operands& op, const Binary& f) {
  const Input a = op.in("a");
  const Input b = op.in("b");
  const Output y = op.out("y");
  for (int i = 0; i < y.size(); ++i) y[i] = f(a[i], b[i]);
}

// target += f(source)
void accumulate(Operands& op, const char* source, const char* target, const Unary& f) {
  const Input x = op.in(source);
  const Output y = op.out(target);
  for (int i = 0; i < y.size(); ++i) y[i] += f(x[i]);
}

// dx += g * slope(saved)
void chain(Operands& op, const char* saved, const Unary& slope) {
  const Input g = op.in("g");
  const Input x = op.in(saved);
  const Output dx = op.out("dx");
  for (int i = 0; i < dx.size(); ++i) dx[i] += g[i] * slope(x[i]);
}

// dx += g where passes(x). Unlike a product with 0, this stops a NaN in g.
void gate(Operands& op, const std::function<bool(double)>& passes) {
  const Input g = op.in("g");
  const Input x = op.in("x");
  const Output dx = op.out("dx");
  for (int i = 0; i < dx.size(); ++i) dx[i] += passes(x[i].value) ? g[i] : 0;
}

void fill(Operands& op, Real value) {
  const Output y = op.out("y");
  for (int i = 0; i < y.size(); ++i) y[i] = value;
}

Real sign(Real x) { return x.value == 0 ? 0 : std::copysign(1, x.value); }

// The bound is that of exp(e ln x), which magnifies the logarithm's error.
Real power(Real x, Real e) {
  const double y = std::pow(x.value, e.value);
  const double ln_x = std::abs(std::log(std::abs(x.value)));
  return rounded(y, std::abs(y) * ln_x * e.error,
                 kFunctionError * (1 + (std::abs(e.value) * ln_x)));
}

// (1 + erf) / 2 cancels in the left tail, so its error is absolute.
Real normal_cdf(Real x) {
  return {std::erfc(-x.value / std::numbers::sqrt2) / 2, kFunctionError / 2};
}

Real normal_pdf(Real x) { return exp(-0.5 * x * x) * rounded(1 / std::sqrt(2 * std::numbers::pi)); }

void divide_backward(Operands& op) {
  const Input a = op.in("a");
  const Input b = op.in("b");
  const Input g = op.in("g");
  const Output da = op.out("da");
  const Output db = op.out("db");
  for (int i = 0; i < g.size(); ++i) {
    da[i] += g[i] / b[i];
    db[i] -= g[i] * a[i] / (b[i] * b[i]);
  }
}

void adam_update(Operands& op) {
  const Input g = op.in("g");
  const Output w = op.out("w");
  const Output m = op.out("m");
  const Output v = op.out("v");
  const Real lr = op.real("lr");
  const Real b1 = op.real("b1");
  const Real b2 = op.real("b2");
  const Real eps = op.real("eps");
  const Real m_correction = rounded(1 - std::pow(b1.value, op.integer("step")));
  const Real v_correction = rounded(1 - std::pow(b2.value, op.integer("step")));
  const Real kept = 1 - (lr * op.real("decay"));
  for (int i = 0; i < w.size(); ++i) {
    m[i] = (b1 * m[i]) + ((1 - b1) * g[i]);
    v[i] = (b2 * v[i]) + ((1 - b2) * g[i] * g[i]);
    w[i] = (w[i] - (lr * (m[i] / m_correction) / (sqrt(v[i] / v_correction) + eps))) * kept;
  }
}

void clip_grad_value(Operands& op) {
  const Output g = op.out("g");
  const double limit = std::abs(op.real("limit").value);
  for (int i = 0; i < g.size(); ++i) g[i] = min(max(g[i], -limit), limit);
}

void dropout_forward(Operands& op) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  const Output mask = op.out("mask");
  const Real rate = op.real("rate");
  const auto seed = static_cast<uint32_t>(op.integer("seed"));
  for (int i = 0; i < y.size(); ++i) {
    uint32_t s = (static_cast<uint32_t>(i) * 0x853C49E6U) + seed;
    s = (s ^ (s >> 13U)) * 0x00815451U;
    s ^= s >> 11U;
    const bool kept = (s & 0xFFFFFFU) * 0x1p-24 >= rate.value;
    mask[i] = kept ? 1 / (1 - rate) : 0;
    y[i] = kept ? x[i] * mask[i] : 0;
  }
}

void add_arithmetic(Formulas& f) {
  f["COPY"] = [](Operands& op) { map(op, std::identity()); };
  f["FILL"] = [](Operands& op) { fill(op, op.real("value")); };
  f["ZERO_GRAD"] = [](Operands& op) { fill(op, 0); };
  f["ADD"] = [](Operands& op) { combine(op, std::plus()); };
  f["ADD_INTO"] = [](Operands& op) { accumulate(op, "x", "y", std::identity()); };
  f["ADD_SCALAR"] = [](Operands& op) { map(op, [s = op.real("s")](Real x) { return x + s; }); };
  f["SUBTRACT"] = [](Operands& op) { combine(op, std::minus()); };
  f["SUBTRACT_INTO"] = [](Operands& op) { accumulate(op, "x", "y", std::negate()); };
  f["MULTIPLY"] = [](Operands& op) { combine(op, std::multiplies()); };
  f["MULTIPLY_BACKWARD"] = [](Operands& op) { chain(op, "other", std::identity()); };
  f["DIVIDE"] = [](Operands& op) { combine(op, std::divides()); };
  f["DIVIDE_BACKWARD"] = divide_backward;
  f["SCALE_MATRIX"] = [](Operands& op) { map(op, [s = op.real("s")](Real x) { return x * s; }); };
  f["SCALE_MATRIX_BACKWARD"] = [](Operands& op) {
    accumulate(op, "g", "dx", [s = op.real("s")](Real g) { return g * s; });
  };
}

void add_functions(Formulas& f) {
  f["EXP_ELEMENTWISE"] = [](Operands& op) { map(op, exp); };
  f["EXP_BACKWARD"] = [](Operands& op) { chain(op, "y", std::identity()); };
  f["LOG_ELEMENTWISE"] = [](Operands& op) { map(op, [](Real x) { return log(max(x, kFloor)); }); };
  f["LOG_BACKWARD"] = [](Operands& op) {
    chain(op, "x", [](Real x) { return 1 / max(x, kFloor); });
  };
  f["ABS_ELEMENTWISE"] = [](Operands& op) { map(op, [](Real x) { return std::abs(x.value); }); };
  f["ABS_BACKWARD"] = [](Operands& op) { chain(op, "x", sign); };
  f["SQRT_ELEMENTWISE"] = [](Operands& op) {
    map(op, [](Real x) { return sqrt(max(x, kFloor)); });
  };
  f["SQRT_BACKWARD"] = [](Operands& op) {
    chain(op, "y", [](Real y) { return 0.5 / max(y, kFloor); });
  };
  f["POW_ELEMENTWISE"] = [](Operands& op) {
    map(op, [e = op.real("e")](Real x) { return power(x, e); });
  };
  f["POW_BACKWARD"] = [](Operands& op) {
    chain(op, "x", [e = op.real("e")](Real x) { return e * power(x, e - 1); });
  };
  f["CLAMP_ELEMENTWISE"] = [](Operands& op) {
    map(op, [lo = op.real("lo"), hi = op.real("hi")](Real x) { return min(max(x, lo), hi); });
  };
  f["CLAMP_BACKWARD"] = [](Operands& op) {
    const double lo = op.real("lo").value;
    const double hi = op.real("hi").value;
    gate(op, [=](double x) { return lo <= x && x <= hi; });
  };
}

void add_activations(Formulas& f) {
  f["RELU"] = [](Operands& op) { map(op, [](Real x) { return max(x, 0); }); };
  f["RELU_BACKWARD"] = [](Operands& op) { gate(op, [](double x) { return x > 0; }); };
  f["SIGMOID"] = [](Operands& op) {
    map(op, [](Real x) { return rounded(1 / (1 + std::exp(-x.value)), 0, kFunctionError); });
  };
  f["SIGMOID_BACKWARD"] = [](Operands& op) { chain(op, "y", [](Real y) { return y * (1 - y); }); };
  f["TANH"] = [](Operands& op) {
    map(op, [](Real x) { return rounded(std::tanh(x.value), 0, kFunctionError); });
  };
  f["TANH_BACKWARD"] = [](Operands& op) { chain(op, "y", [](Real y) { return 1 - (y * y); }); };
  f["GELU_FORWARD"] = [](Operands& op) { map(op, [](Real x) { return x * normal_cdf(x); }); };
  f["GELU_BACKWARD"] = [](Operands& op) {
    chain(op, "x", [](Real x) { return normal_cdf(x) + (x * normal_pdf(x)); });
  };
}

}  // namespace

void add_pointwise_formulas(Formulas& formulas) {
  add_arithmetic(formulas);
  add_functions(formulas);
  add_activations(formulas);
  formulas["SGD_UPDATE"] = [](Operands& op) {
    accumulate(op, "g", "w", [lr = op.real("lr")](Real g) { return -(lr * g); });
  };
  formulas["ADAM_UPDATE"] = adam_update;
  formulas["CLIP_GRAD_VALUE"] = clip_grad_value;
  formulas["DROPOUT_FORWARD"] = dropout_forward;
  formulas["DROPOUT_BACKWARD"] = [](Operands& op) { chain(op, "mask", std::identity()); };
}

}  // namespace capstan::test::model
