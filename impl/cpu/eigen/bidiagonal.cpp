#include "cpu/eigen/bidiagonal.h"

#include <Eigen/Jacobi>
#include <cmath>
#include <limits>
#include <utility>

namespace capstan::cpu::eigen {
namespace {

using Eigen::Index;

// The rotation that takes (x, y) to (length, 0).
struct Rotation {
  Rotation(double x, double y)
      : length(std::hypot(x, y)),
        cosine(length > 0 ? x / length : 1),
        sine(length > 0 ? y / length : 0) {}

  void apply(double& x, double& y) const {
    const double turned = cosine * x + sine * y;
    y = cosine * y - sine * x;
    x = turned;
  }
  void apply(Eigen::MatrixXd& vectors, Index first, Index second) const {
    if (vectors.rows() > 0)
      vectors.applyOnTheRight(first, second, Eigen::JacobiRotation<double>(cosine, -sine));
  }

  double length;
  double cosine;
  double sine;
};

// With a zero on the diagonal, the element beside it can be rotated out along its row.
void clear_row(Bidiagonal& b, Index zero, Index last) {
  double stray = std::exchange(b.above[zero], 0);
  for (Index j = zero + 1; j <= last; ++j) {
    const Rotation rotation(b.diagonal[j], std::exchange(stray, 0));
    b.diagonal[j] = rotation.length;
    if (j < last) rotation.apply(b.above[j], stray);
    rotation.apply(b.u, j, zero);
  }
}

// Likewise up the last column.
void clear_column(Bidiagonal& b, Index first, Index last) {
  double stray = std::exchange(b.above[last - 1], 0);
  for (Index i = last - 1; i >= first; --i) {
    const Rotation rotation(b.diagonal[i], std::exchange(stray, 0));
    b.diagonal[i] = rotation.length;
    if (i > first) rotation.apply(b.above[i - 1], stray);
    rotation.apply(b.v, i, last);
  }
}

// Wilkinson's, from the last 2 x 2 block of the matrix's transpose times itself.
double shift_for(const Bidiagonal& b, Index first, Index last) {
  const auto square = [](double x) { return x * x; };
  const double upper =
      square(b.diagonal[last - 1]) + (last - 1 > first ? square(b.above[last - 2]) : 0);
  const double lower = square(b.diagonal[last]) + square(b.above[last - 1]);
  const double corner = b.diagonal[last - 1] * b.above[last - 1];
  const double gap = (upper - lower) / 2;
  return lower - square(corner) / (gap + std::copysign(std::hypot(gap, corner), gap));
}

void chase_bulge(Bidiagonal& b, Index first, Index last) {
  double kept = b.diagonal[first] * b.diagonal[first] - shift_for(b, first, last);
  double bulge = b.diagonal[first] * b.above[first];
  for (Index k = first; k < last; ++k) {
    const Rotation right(kept, std::exchange(bulge, 0));
    if (k > first) b.above[k - 1] = right.length;
    right.apply(b.diagonal[k], b.above[k]);
    right.apply(bulge, b.diagonal[k + 1]);
    right.apply(b.v, k, k + 1);
    const Rotation left(b.diagonal[k], std::exchange(bulge, 0));
    b.diagonal[k] = left.length;
    left.apply(b.above[k], b.diagonal[k + 1]);
    if (k + 1 < last) left.apply(bulge, b.above[k + 1]);
    left.apply(b.u, k, k + 1);
    kept = b.above[k];
  }
}

void put_in_order(Bidiagonal& b) {
  const Index n = b.diagonal.size();
  for (Index i = 0; i < n; ++i) {
    if (b.diagonal[i] < 0) b.v.col(i) *= -1;
    b.diagonal[i] = std::abs(b.diagonal[i]);
  }
  for (Index i = 0; i < n; ++i) {
    Index largest = 0;
    b.diagonal.tail(n - i).maxCoeff(&largest);
    std::swap(b.diagonal[i], b.diagonal[i + largest]);
    b.u.col(i).swap(b.u.col(i + largest));
    b.v.col(i).swap(b.v.col(i + largest));
  }
}

}  // namespace

bool Bidiagonal::diagonalise() {
  constexpr Index kStepsForEach = 60;  // three is usual
  const double noise = std::numeric_limits<double>::epsilon() / 2 *
                       (diagonal.cwiseAbs() + above.cwiseAbs()).maxCoeff();
  Index steps_left = kStepsForEach * diagonal.size();
  for (Index last = diagonal.size() - 1; last > 0;) {
    Index first = last;
    while (first > 0 && std::abs(above[first - 1]) > noise) --first;
    if (first > 0) above[first - 1] = 0;
    if (first == last) {
      --last;
      continue;
    }
    if (--steps_left < 0) return false;
    Index zero = last;
    while (zero >= first && std::abs(diagonal[zero]) > noise) --zero;
    if (zero < first) {
      chase_bulge(*this, first, last);
      continue;
    }
    diagonal[zero] = 0;
    zero == last ? clear_column(*this, first, last) : clear_row(*this, zero, last);
  }
  put_in_order(*this);
  return true;
}

}  // namespace capstan::cpu::eigen
