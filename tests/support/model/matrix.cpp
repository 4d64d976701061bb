// Products, broadcasts, sums, and attention's mask and rotation.
#include "support/model/operands.h"

namespace capstan::test::model {
namespace {

// op(x), where a tensor of rank 1 is a column.
class Factor {
 public:
  Factor(Input x, bool transposed)
      : x_(x),
        transposed_(transposed),
        height_(x.shape().at(0)),
        width_(x.shape().size() == 1 ? 1 : x.columns()) {}

  [[nodiscard]] int rows() const { return transposed_ ? width_ : height_; }
  [[nodiscard]] int columns() const { return transposed_ ? height_ : width_; }
  Real operator()(int i, int j) const {
    return x_[transposed_ ? (j * width_) + i : (i * width_) + j];
  }

 private:
  Input x_;
  bool transposed_;
  int height_;
  int width_;
};

// start + alpha * (row i of a) . (column j of b), which a kernel may add up in any order.
Real dot(const Factor& a, const Factor& b, int i, int j, Real alpha, Real start) {
  Sum sum;
  sum.add(start);
  for (int k = 0; k < a.columns(); ++k) sum.add(alpha * a(i, k) * b(k, j));
  return sum.total();
}

void matmul(Operands& op) {
  const Factor a(op.in("a"), op.flag("ta"));
  const Factor b(op.in("b"), op.flag("tb"));
  const Output c = op.out("c");
  const Real alpha = op.real("alpha");
  const Real beta = op.real("beta");
  for (int i = 0; i < c.size(); ++i) {
    c[i] = dot(a, b, i / b.columns(), i % b.columns(), alpha, beta.value == 0 ? 0 : beta * c[i]);
  }
}

void matmul_bias_relu(Operands& op) {
  const Factor x(op.in("x"), false);
  const Factor w(op.in("w"), false);
  const Input bias = op.in("bias");
  const Output y = op.out("y");
  const Output pre = op.out("pre");
  for (int i = 0; i < y.size(); ++i) {
    pre[i] = dot(x, w, i / w.columns(), i % w.columns(), 1, bias[i % w.columns()]);
    y[i] = max(pre[i], 0);
  }
}

void broadcast_add(Operands& op) {
  const Input a = op.in("a");
  const Input b = op.in("b");
  const Output y = op.out("y");
  const int columns = op.in("y").columns();
  const bool per_column = b.shape() == Shape{columns} || b.shape() == Shape{1, columns};
  for (int i = 0; i < y.size(); ++i) {
    const int along = per_column ? i % columns : i / columns;
    y[i] = a[i] + b[b.size() == 1 ? 0 : along];
  }
}

void sum_reduce(Operands& op) {
  const Input x = op.in("x");
  Sum sum;
  for (int i = 0; i < x.size(); ++i) sum.add(x[i]);
  op.out("y")[0] = sum.total();
}

void sum_reduce_backward(Operands& op) {
  const Input g = op.in("g");
  const Output dx = op.out("dx");
  for (int i = 0; i < dx.size(); ++i) dx[i] += g[0];
}

void reduce_columns(Operands& op, Real (Sum::*result)() const) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  const int rows = x.rows();
  for (int j = 0; j < x.columns(); ++j) {
    Sum sum;
    for (int i = 0; i < rows; ++i) sum.add(x(i, j));
    y[j] = (sum.*result)();
  }
}

void sum_reduce_rows(Operands& op) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  for (int i = 0; i < std::min(x.rows(), y.size()); ++i) {
    Sum sum;
    for (int j = 0; j < x.columns(); ++j) sum.add(x(i, j));
    y[i] += sum.total();
  }
}

void global_avg_pool_backward(Operands& op) {
  const Input g = op.in("g");
  const Output dx = op.out("dx");
  const int rows = op.in("dx").rows();
  for (int i = 0; i < dx.size(); ++i) dx[i] += g[i % g.size()] / rows;
}

bool is_visible(int flat_index, int seq) { return flat_index % seq <= flat_index / seq % seq; }

void causal_mask_forward(Operands& op) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  const int seq = op.integer("seq");
  for (int i = 0; i < y.size(); ++i) y[i] = is_visible(i, seq) ? x[i] : -10000;
}

void causal_mask_backward(Operands& op) {
  const Input g = op.in("g");
  const Output dx = op.out("dx");
  const int seq = op.integer("seq");
  for (int i = 0; i < dx.size(); ++i) dx[i] += is_visible(i, seq) ? g[i] : 0;
}

std::vector<Real> rotated(Operands& op, const Input& x, double direction) {
  const Input cos = op.in("cos");
  const Input sin = op.in("sin");
  const int seq = op.integer("seq");
  const int heads = op.integer("heads");
  const int dim = op.integer("dim");
  const int half = dim / 2;
  std::vector<Real> y;
  for (int i = 0; i < x.size(); ++i) {
    const int position = i / dim / heads % seq;
    const Real c = cos(position, i % half);
    const Real s = direction * sin(position, i % half).value;
    y.push_back(i % dim < half ? (x[i] * c) - (x[i + half] * s) : (x[i] * c) + (x[i - half] * s));
  }
  return y;
}

void rope_forward(Operands& op) {
  const Output y = op.out("y");
  int i = 0;
  for (const Real value : rotated(op, op.in("x"), 1)) y[i++] = value;
}

void rope_backward(Operands& op) {
  const Output dx = op.out("dx");
  int i = 0;
  for (const Real value : rotated(op, op.in("g"), -1)) dx[i++] += value;
}

}  // namespace

void add_matrix_formulas(Formulas& formulas) {
  formulas["MATMUL"] = matmul;
  formulas["MATMUL_BIAS_RELU_FORWARD"] = matmul_bias_relu;
  formulas["BROADCAST_ADD"] = broadcast_add;
  formulas["SUM_REDUCE"] = sum_reduce;
  formulas["SUM_REDUCE_BACKWARD"] = sum_reduce_backward;
  formulas["SUM_REDUCE_COLUMNS"] = [](Operands& op) { reduce_columns(op, &Sum::total); };
  formulas["SUM_REDUCE_ROWS"] = sum_reduce_rows;
  formulas["GLOBAL_AVG_POOL_FORWARD"] = [](Operands& op) { reduce_columns(op, &Sum::mean); };
  formulas["GLOBAL_AVG_POOL_BACKWARD"] = global_avg_pool_backward;
  formulas["CAUSAL_MASK_FORWARD"] = causal_mask_forward;
  formulas["CAUSAL_MASK_BACKWARD"] = causal_mask_backward;
  formulas["ROPE_FORWARD"] = rope_forward;
  formulas["ROPE_BACKWARD"] = rope_backward;
}

}  // namespace capstan::test::model
