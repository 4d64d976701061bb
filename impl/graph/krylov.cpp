#include "graph/krylov.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/error.h"

namespace capstan {
namespace {

using Number = std::complex<double>;
using Ending = Cycle::Ending;

Value dot(const Value& a, const Value& b) { return call("dot", {a, b}, {1}); }
Value real_dot(const Value& a, const Value& b) { return call("real", {dot(a, b)}); }

// a / b, or 0 where a method breaks down, so that what it has found so far survives.
Value quotient(const Value& a, const Value& b) {
  const Value zero = constant(b, 0);
  return where(call("equal", {b, zero}), zero, a / b);
}

// A recording, with the problem's operators.
class KrylovTape : public Recording {
 public:
  explicit KrylovTape(const KrylovProblem& problem, bool replayed = true)
      : Recording(problem.session, replayed), problem_(problem) {}

  Value times_matrix(const Value& x) {
    return multiply(*this, *problem_.matrix.structure, read(problem_.matrix.values), x, false);
  }
  Value preconditioned(const Value& x) {
    return problem_.inverse_diagonal.buffer ? x * read(problem_.inverse_diagonal) : x;
  }
  // One tensor for all that the host must see of a run, so that it is one copy from a device.
  TypedTensor keep_reals(const Values& reals) { return keep(call("stack", reals)); }

 private:
  const KrylovProblem& problem_;
};

template <size_t kCount>
std::array<double, kCount> read_reals(const TypedTensor& tensor) {
  std::array<double, kCount> reals{};
  if (tensor.type.dtype == DType::kFloat64) {
    tensor.buffer->read(reals.data());
  } else {
    std::ranges::copy(elements_of<float>(tensor), reals.begin());
  }
  return reals;
}

class ConjugateGradients final : public KrylovMethod {
 public:
  explicit ConjugateGradients(const KrylovProblem& problem)
      : start_(problem, false), step_(problem) {
    const Value first = start_.preconditioned(start_.read(problem.residual));
    const TypedTensor direction = start_.keep(first);
    const TypedTensor alignment = start_.keep(real_dot(start_.read(problem.residual), first));

    const Value p = step_.read(direction);
    const Value rho = step_.read(alignment);
    const Value q = step_.times_matrix(p);
    const Value curvature = real_dot(p, q);
    const Value alpha = rho / curvature;
    const Value r = axpy(-alpha, q, step_.read(problem.residual));
    const Value z = step_.preconditioned(r);
    const Value next_rho = real_dot(r, z);
    report_ = step_.keep_reals({real_dot(r, r), curvature, rho});
    step_.assign(problem.residual, r);
    step_.assign(problem.correction, axpy(alpha, p, step_.read(problem.correction)));
    step_.assign(direction, axpy(next_rho / rho, p, z));
    step_.assign(alignment, next_rho);
  }

  Cycle run(double goal, int64_t limit) override {
    start_.run();
    for (int64_t done = 1;; ++done) {
      step_.run();
      const auto [squared_norm, curvature, rho] = read_reals<3>(report_);
      if (curvature <= 0 || rho <= 0) {
        fail(Status::kNotPositiveDefinite,
             "the matrix is not positive definite, which CG needs: use BiCGSTAB or GMRES");
      }
      if (!std::isfinite(squared_norm)) return {done, Ending::kOverflow};
      if (std::sqrt(squared_norm) <= goal || done == limit) return {done};
    }
  }

 private:
  KrylovTape start_;
  KrylovTape step_;
  TypedTensor report_;
};

// Van der Vorst's method, preconditioned on the right so that it sees the real residual.
class BiCgStab final : public KrylovMethod {
 public:
  explicit BiCgStab(const KrylovProblem& problem)
      : start_(problem, false), step_(problem), epsilon_(problem.epsilon()) {
    const Value first = start_.read(problem.residual);
    const TypedTensor shadow = start_.keep(first);
    const TypedTensor direction = start_.keep(first);
    const TypedTensor alignment = start_.keep(dot(first, first));

    const Value p = step_.read(direction);
    const Value rho = step_.read(alignment);
    const Value y = step_.preconditioned(p);
    const Value v = step_.times_matrix(y);
    const Value alpha = quotient(rho, dot(step_.read(shadow), v));
    const Value s = axpy(-alpha, v, step_.read(problem.residual));
    const Value z = step_.preconditioned(s);
    const Value t = step_.times_matrix(z);
    const Value omega = quotient(dot(t, s), dot(t, t));
    step_.assign(problem.correction,
                 axpy(omega, z, axpy(alpha, y, step_.read(problem.correction))));
    const Value r = axpy(-omega, t, s);
    const Value next_rho = dot(step_.read(shadow), r);
    const Value beta = quotient(next_rho, rho) * quotient(alpha, omega);
    report_ = step_.keep_reals({real_dot(r, r), call("abs", {next_rho}), call("abs", {beta})});
    step_.assign(problem.residual, r);
    step_.assign(direction, axpy(beta, axpy(-omega, v, p), r));
    step_.assign(alignment, next_rho);
  }

  Cycle run(double goal, int64_t limit) override {
    start_.run();
    for (int64_t done = 1;; ++done) {
      step_.run();
      const auto [squared_norm, rho, beta] = read_reals<3>(report_);
      const double norm = std::sqrt(squared_norm);
      if (!std::isfinite(norm)) return {done, Ending::kOverflow};
      if (norm <= goal || done == limit) return {done};
      if (beta == 0 || rho <= epsilon_ * epsilon_ * norm) return {done, Ending::kBreakdown};
    }
  }

 private:
  KrylovTape start_;
  KrylovTape step_;
  TypedTensor report_;
  double epsilon_;
};

// The least-squares problem on GMRES's Hessenberg matrix, kept triangular by Givens rotations.
class Hessenberg {
 public:
  size_t size() const { return triangle_.size(); }
  double residual() const { return std::abs(right_.back()); }

  // `below` is the element under the column's last. False, with no change, if the column depends
  // on the others.
  bool add(std::vector<Number> column, double below, double epsilon) {
    double norm = below;
    for (const Number& element : column) norm = std::hypot(norm, std::abs(element));
    for (size_t i = 0; i < size(); ++i) rotations_[i].apply(column[i], column[i + 1]);
    const double diagonal = std::hypot(std::abs(column.back()), below);
    if (diagonal <= epsilon * norm) return false;
    rotations_.push_back({column.back() / diagonal, below / diagonal});
    column.back() = diagonal;
    right_.emplace_back(0);
    rotations_.back().apply(right_[size()], right_[size() + 1]);
    triangle_.push_back(std::move(column));
    return true;
  }

  std::vector<Number> solve() const {
    std::vector<Number> y(right_.begin(), right_.end() - 1);
    for (size_t j = size(); j-- > 0;) {
      y[j] /= triangle_[j][j].real();
      for (size_t i = 0; i < j; ++i) y[i] -= triangle_[j][i] * y[j];
    }
    return y;
  }

 private:
  struct Rotation {
    Number cosine;
    double sine;

    void apply(Number& upper, Number& lower) const {
      const Number turned = std::conj(cosine) * upper + sine * lower;
      lower = cosine * lower - sine * upper;
      upper = turned;
    }
  };

  std::vector<std::vector<Number>> triangle_;  // by column
  std::vector<Rotation> rotations_;
  std::vector<Number> right_{1};
};

// With modified Gram-Schmidt, preconditioned on the right. Each tape is recorded on the first
// vector of the basis, and then run on whichever is needed.
class Gmres final : public KrylovMethod {
 public:
  Gmres(const KrylovProblem& problem, int64_t restart)
      : problem_(problem),
        restart_(restart),
        extend_(problem, false),
        project_(problem, false),
        normalize_(problem, false),
        combine_(problem, false),
        basis_{{problem.residual, problem.session.zeros({problem.dtype(), {}})}} {
    const auto& [vector, weight] = basis_[0];
    const TypedTensor candidate =
        extend_.keep(extend_.times_matrix(extend_.preconditioned(extend_.read(vector))));

    const Value overlap = dot(project_.read(vector), project_.read(candidate));
    project_.assign(candidate, axpy(-overlap, project_.read(vector), project_.read(candidate)));
    project_.assign(weight, overlap);

    const Value w = normalize_.read(candidate);
    const Value length = call("sqrt", {real_dot(w, w)});
    length_ = normalize_.keep(length);
    normalize_.assign(vector, w * astype(quotient(constant(length, 1), length), w.dtype()));

    combine_.assign(problem.correction,
                    axpy(combine_.read(weight), combine_.preconditioned(combine_.read(vector)),
                         combine_.read(problem.correction)));
  }

  Cycle run(double goal, int64_t limit) override {
    Hessenberg hessenberg;
    Cycle cycle{0};
    while (cycle.iterations < std::min(limit, restart_) && hessenberg.residual() > goal) {
      std::vector<Number> column = next_column(cycle.iterations++);
      const double length = read_number(length_).real();
      if (!std::isfinite(length)) return {cycle.iterations, Ending::kOverflow};
      if (hessenberg.add(std::move(column), length, problem_.epsilon())) continue;
      cycle.ending = Ending::kBreakdown;
      break;
    }
    const std::vector<Number> weights = hessenberg.solve();
    for (size_t i = 0; i < weights.size(); ++i) {
      write_number(basis_[i].weight, weights[i]);
      run_on(combine_, i, true);
    }
    return cycle;
  }

 private:
  struct BasisVector {
    TypedTensor vector;
    TypedTensor weight;
  };

  void run_on(Recording& tape, size_t index, bool is_weighted) {
    tape.substitute(basis_[0].vector, basis_[index].vector);
    if (is_weighted) tape.substitute(basis_[0].weight, basis_[index].weight);
    tape.run();
  }

  // Makes the vector after `last`, and gives its overlaps with those before it.
  std::vector<Number> next_column(size_t last) {
    Session& session = problem_.session;
    if (basis_.size() == last + 1)
      basis_.push_back(
          {session.zeros(basis_[0].vector.type), session.zeros(basis_[0].weight.type)});
    run_on(extend_, last, false);
    for (size_t i = 0; i <= last; ++i) run_on(project_, i, true);
    run_on(normalize_, last + 1, false);
    std::vector<Number> column;
    for (size_t i = 0; i <= last; ++i) column.push_back(read_number(basis_[i].weight));
    return column;
  }

  const KrylovProblem& problem_;
  int64_t restart_;
  KrylovTape extend_;
  KrylovTape project_;
  KrylovTape normalize_;
  KrylovTape combine_;
  std::vector<BasisVector> basis_;
  TypedTensor length_;
};

}  // namespace

std::unique_ptr<KrylovMethod> conjugate_gradients(const KrylovProblem& problem) {
  return std::make_unique<ConjugateGradients>(problem);
}

std::unique_ptr<KrylovMethod> bicgstab(const KrylovProblem& problem) {
  return std::make_unique<BiCgStab>(problem);
}

std::unique_ptr<KrylovMethod> gmres(const KrylovProblem& problem, int64_t restart) {
  return std::make_unique<Gmres>(problem, restart);
}

// A real number is the first half of a complex one.
std::complex<double> read_number(const TypedTensor& tensor) {
  Number wide;
  std::complex<float> narrow;
  const bool is_wide = is_double_precision(tensor.type.dtype);
  is_wide ? tensor.buffer->read(&wide) : tensor.buffer->read(&narrow);
  return is_wide ? wide : Number(narrow);
}

void write_number(const TypedTensor& tensor, std::complex<double> number) {
  const std::complex<float> narrow(number);
  is_double_precision(tensor.type.dtype) ? tensor.buffer->write(&number)
                                         : tensor.buffer->write(&narrow);
}

Value axpy(const Value& alpha, const Value& x, const Value& y) {
  return call("axpy", {astype(alpha, x.dtype()), x, y});
}

}  // namespace capstan
