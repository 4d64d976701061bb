// Convolution and pooling.
#include <functional>

#include "support/model/operands.h"

namespace capstan::test::model {
namespace {

// How the windows lie along one axis.
struct Axis {
  int input;
  int output;
  int window;
  int stride = 1;
  int padding = 0;
};

struct Windows {
  Axis vertical;
  Axis horizontal;
};

// A place in a window that lies inside the input, as flat indices into one plane of each.
struct Tap {
  int input;
  int output;
  int window;
};

std::vector<Tap> taps_along(const Axis& axis) {
  std::vector<Tap> taps;
  for (int output = 0; output < axis.output; ++output) {
    for (int window = 0; window < axis.window; ++window) {
      const int input = (output * axis.stride) + window - axis.padding;
      if (input >= 0 && input < axis.input) taps.push_back({input, output, window});
    }
  }
  return taps;
}

// The taps of any one window come in row-major order.
std::vector<Tap> taps_of(const Windows& windows) {
  const Axis& across = windows.horizontal;
  const std::vector<Tap> columns = taps_along(across);
  std::vector<Tap> taps;
  for (const Tap& row : taps_along(windows.vertical)) {
    for (const Tap& column : columns) {
      taps.push_back({(row.input * across.input) + column.input,
                      (row.output * across.output) + column.output,
                      (row.window * across.window) + column.window});
    }
  }
  return taps;
}

// One sum for each element of an output.
class Sums {
 public:
  explicit Sums(Output target) : target_(target), sums_(static_cast<size_t>(target.size())) {}

  void add(int i, Real term) { sums_.at(static_cast<size_t>(i)).add(term); }

  void overwrite() const {
    int i = 0;
    for (const Sum& sum : sums_) target_[i++] = sum.total();
  }

  void accumulate() {
    for (int i = 0; i < target_.size(); ++i) add(i, target_[i]);
    overwrite();
  }

 private:
  Output target_;
  std::vector<Sum> sums_;
};

struct Convolution {
  Windows windows;
  int inputs = 1;
  int outputs = 1;
};

Convolution one_plane(const Input& x, const Input& k, const Input& y) {
  return {{{x.height(), y.height(), k.height()}, {x.columns(), y.columns(), k.columns()}}};
}

Convolution many_planes(const Operands& op, const Input& x, const Input& y) {
  return {{{x.height(), y.height(), op.integer("kh"), op.integer("sh"), op.integer("top")},
           {x.columns(), y.columns(), op.integer("kw"), op.integer("sw"), op.integer("left")}},
          op.integer("cin"),
          op.integer("cout")};
}

// Visits every product of the convolution, as flat indices into x, y and the weights.
void for_each_product(const Convolution& conv, const std::function<void(Tap)>& visit) {
  const auto [down, across] = conv.windows;
  const std::vector<Tap> taps = taps_of(conv.windows);
  for (int o = 0; o < conv.outputs; ++o) {
    for (int c = 0; c < conv.inputs; ++c) {
      for (const Tap& tap : taps) {
        visit({(c * down.input * across.input) + tap.input,
               (o * down.output * across.output) + tap.output,
               (((o * conv.inputs) + c) * down.window * across.window) + tap.window});
      }
    }
  }
}

Sums convolve(const Convolution& conv, const Input& x, const Input& w, const Output& y) {
  Sums sums(y);
  for_each_product(conv, [&](Tap at) { sums.add(at.output, x[at.input] * w[at.window]); });
  return sums;
}

void add_input_gradient(const Convolution& conv, const Input& g, const Input& w, const Output& dx) {
  Sums sums(dx);
  for_each_product(conv, [&](Tap at) { sums.add(at.input, g[at.output] * w[at.window]); });
  sums.accumulate();
}

void add_weight_gradient(const Convolution& conv, const Input& x, const Input& g,
                         const Output& dw) {
  Sums sums(dw);
  for_each_product(conv, [&](Tap at) { sums.add(at.window, g[at.output] * x[at.input]); });
  sums.accumulate();
}

void multi_forward(Operands& op) {
  const Input bias = op.in("bias");
  const Input y = op.in("y");
  Sums sums = convolve(many_planes(op, op.in("x"), y), op.in("x"), op.in("w"), op.out("y"));
  for (int i = 0; i < y.size(); ++i) sums.add(i, bias[i / (y.height() * y.columns())]);
  sums.overwrite();
}

void multi_backward_weight(Operands& op) {
  const Input g = op.in("g");
  add_weight_gradient(many_planes(op, op.in("x"), g), op.in("x"), g, op.out("dw"));
  Sums dbias(op.out("dbias"));
  for (int i = 0; i < g.size(); ++i) dbias.add(i / (g.height() * g.columns()), g[i]);
  dbias.accumulate();
}

// The image's element for each element of its IM2COL matrix.
std::vector<int> unfolded_sources(const Operands& op, const Input& image) {
  const int kh = op.integer("kh");
  const int kw = op.integer("kw");
  const int channels = image.shape().size() == 3 ? image.shape()[0] : 1;
  std::vector<int> sources;
  for (int row = 0; row < channels * kh * kw; ++row) {
    const int corner =
        (((row / kw / kh * image.height()) + (row / kw % kh)) * image.columns()) + (row % kw);
    for (int i = 0; i + kh <= image.height(); ++i) {
      for (int j = 0; j + kw <= image.columns(); ++j) {
        sources.push_back(corner + (i * image.columns()) + j);
      }
    }
  }
  return sources;
}

void im2col(Operands& op) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  int i = 0;
  for (const int source : unfolded_sources(op, x)) y[i++] = x[source];
}

void col2im(Operands& op) {
  const Input g = op.in("g");
  Sums dx(op.out("dx"));
  int i = 0;
  for (const int source : unfolded_sources(op, op.in("dx"))) dx.add(source, g[i++]);
  dx.accumulate();
}

Windows square_windows(const Operands& op, const Input& x, const Input& y) {
  const int size = op.integer("size");
  const int stride = op.integer("stride");
  return {{x.height(), y.height(), size, stride}, {x.columns(), y.columns(), size, stride}};
}

// A NaN counts as the maximum.
void max_pool(Operands& op, const std::vector<Tap>& taps) {
  const Input x = op.in("x");
  const Output y = op.out("y");
  const Output where = op.out("where");
  for (const Tap& tap : taps) {
    const double best = y[tap.output].value;
    const double value = x[tap.input].value;
    if (tap.window == 0 || value > best || (std::isnan(value) && !std::isnan(best))) {
      y[tap.output] = value;
      where[tap.output] = tap.input;
    }
  }
}

void avg_pool_forward(Operands& op) {
  const Input x = op.in("x");
  const int area = op.integer("size") * op.integer("size");
  Sums y(op.out("y"));
  for (const Tap& tap : taps_of(square_windows(op, x, op.in("y")))) {
    y.add(tap.output, x[tap.input] / area);
  }
  y.overwrite();
}

void avg_pool_backward(Operands& op) {
  const Input g = op.in("g");
  const int area = op.integer("size") * op.integer("size");
  Sums dx(op.out("dx"));
  for (const Tap& tap : taps_of(square_windows(op, op.in("dx"), g))) {
    dx.add(tap.input, g[tap.output] / area);
  }
  dx.accumulate();
}

}  // namespace

void add_window_formulas(Formulas& formulas) {
  formulas["CONV2D_FORWARD"] = [](Operands& op) {
    const Convolution conv = one_plane(op.in("x"), op.in("k"), op.in("y"));
    convolve(conv, op.in("x"), op.in("k"), op.out("y")).overwrite();
  };
  formulas["CONV2D_BACKWARD_INPUT"] = [](Operands& op) {
    const Convolution conv = one_plane(op.in("dx"), op.in("k"), op.in("g"));
    add_input_gradient(conv, op.in("g"), op.in("k"), op.out("dx"));
  };
  formulas["CONV2D_BACKWARD_KERNEL"] = [](Operands& op) {
    const Convolution conv = one_plane(op.in("x"), op.in("dk"), op.in("g"));
    add_weight_gradient(conv, op.in("x"), op.in("g"), op.out("dk"));
  };
  formulas["CONV2D_MULTI_FORWARD"] = multi_forward;
  formulas["CONV2D_MULTI_BACKWARD_INPUT"] = [](Operands& op) {
    const Convolution conv = many_planes(op, op.in("dx"), op.in("g"));
    add_input_gradient(conv, op.in("g"), op.in("w"), op.out("dx"));
  };
  formulas["CONV2D_MULTI_BACKWARD_WEIGHT"] = multi_backward_weight;
  formulas["IM2COL"] = im2col;
  formulas["COL2IM"] = col2im;
  formulas["MAX_POOL_1D_FORWARD"] = [](Operands& op) {
    max_pool(op, taps_along({op.in("x").size(), op.in("y").size(), op.integer("size"),
                             op.integer("stride")}));
  };
  formulas["MAX_POOL_2D_FORWARD"] = [](Operands& op) {
    max_pool(op, taps_of(square_windows(op, op.in("x"), op.in("y"))));
  };
  formulas["AVG_POOL_2D_FORWARD"] = avg_pool_forward;
  formulas["AVG_POOL_2D_BACKWARD"] = avg_pool_backward;
}

}  // namespace capstan::test::model
