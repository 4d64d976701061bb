// Each cycle of a method solves for the residual that is left, scaled to a norm of 1. Only the
// residual that is worked out from x itself decides whether x is accepted.
#include "graph/solver.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "base/error.h"
#include "graph/krylov.h"

namespace capstan {
namespace {

using Ending = Cycle::Ending;

constexpr std::array<std::string_view, 3> kSolverNames{"CG", "BiCGSTAB", "GMRES"};

void check_arguments(const SparseStructure& structure, const Type& b, const TypedTensor* guess,
                     const SolverSettings& settings) {
  const int64_t n = structure.rows();
  if (structure.cols() != n)
    fail(Status::kShapeMismatch, "the matrix is {} x {} but must be square", n, structure.cols());
  const auto expect_vector = [&](std::string_view name, const Type& type) {
    if (type.shape == Dims{n} || type.shape == Dims{n, 1}) return;
    fail(Status::kShapeMismatch, "{} is {} but must be a vector or a column of {}", name,
         type.to_string(), n);
  };
  expect_vector("b", b);
  if (guess != nullptr) expect_vector("the guess", guess->type);
  within("the restart", settings.restart, 0);
  within("the iteration limit", settings.max_iterations, 0, INT64_MAX);
  for (const double tolerance : {settings.rtol, settings.atol}) {
    if (std::isfinite(tolerance) && tolerance >= 0) continue;
    fail(Status::kOutOfRange, "a tolerance is {} but must be finite, and not negative", tolerance);
  }
}

TypedTensor as_vector(Session& session, const TypedTensor& x, DType dtype) {
  return run_at_once(session, x, [&](Recording& /*recording*/, const Value& given) {
    return astype(reshape(given, {x.type.elements()}), dtype);
  });
}

double finite_norm(Session& session, std::string_view name, const TypedTensor& x) {
  const double norm = read_number(session.apply(array_op("nrm2"), std::array{&x}, {})[0]).real();
  if (std::isfinite(norm)) return norm;
  fail(Status::kNotFinite, "{} holds NaN or infinity, or its norm overflows", name);
}

// x over a real number, by parts, since a complex division is slow and may square it.
Value over(const Value& x, const Value& divisor) {
  if (kind_of(x.dtype()) != Kind::kComplex) return x / divisor;
  return call("complex", {call("real", {x}) / divisor, call("imag", {x}) / divisor});
}

// Only a matrix of extreme scale is worth a scaled copy.
double scale_for(double norm) { return norm == 0 || std::abs(std::log2(norm)) <= 20 ? 1 : norm; }

TypedTensor normalized(Session& session, const TypedTensor& x) {
  return run_at_once(session, x, [](Recording& /*recording*/, const Value& given) {
    return over(given, call("nrm2", {given}));
  });
}

[[noreturn]] void refuse_diagonal(int64_t row) {
  fail(Status::kInvalidArgument,
       "the Jacobi preconditioner divides by the diagonal, which in row {} is zero or too small",
       row);
}

TypedTensor diagonal_places(Session& session, SparseStructure& structure) {
  TypedTensor tensor = session.allocate({DType::kInt32, {structure.rows()}});
  const std::span<const int32_t> offsets = elements_of<int32_t>(structure.row_offsets());
  const std::span<const int32_t> columns = elements_of<int32_t>(structure.entry_columns());
  const std::span<int32_t> places = memory_of<int32_t>(tensor);
  for (int32_t row = 0; row < structure.rows(); ++row) {
    const auto end = columns.begin() + offsets[row + 1];
    const auto found = std::lower_bound(columns.begin() + offsets[row], end, row);
    if (found == end || *found != row) refuse_diagonal(row);
    places[row] = static_cast<int32_t>(found - columns.begin());
  }
  return tensor;
}

TypedTensor inverse_diagonal(Session& session, const SparseMatrix& matrix) {
  Recording recording(session, false);
  const Value places = recording.read(diagonal_places(session, *matrix.structure));
  const Value inverse = call("reciprocal", {values_at(recording.read(matrix.values), places)});
  const TypedTensor is_finite = recording.keep(call("isfinite", {inverse}));
  TypedTensor result = recording.keep(inverse);
  recording.run();
  const std::span<const uint8_t> flags = elements_of<uint8_t>(is_finite);
  if (const auto bad = std::ranges::find(flags, 0); bad != flags.end())
    refuse_diagonal(bad - flags.begin());
  return result;
}

// Holds x, and alternates between measuring its residual and correcting it.
class Refinement {
 public:
  Refinement(Session& session, const SparseMatrix& matrix, double scale, const TypedTensor& b,
             const TypedTensor& x, bool uses_jacobi)
      : scale_(scale),
        problem_{
            session,
            {matrix.structure, scale == 1 ? matrix.values : normalized(session, matrix.values)},
            {},
            session.zeros(b.type),
            session.zeros(b.type)},
        step_(session.zeros({b.type.dtype, {}})),
        advance_(session, false) {
    if (uses_jacobi) problem_.inverse_diagonal = inverse_diagonal(session, problem_.matrix);
    const Value moved =
        axpy(advance_.read(step_), advance_.read(problem_.correction), advance_.read(x));
    const Value residual = advance_.read(b) - multiply(advance_, *matrix.structure,
                                                       advance_.read(matrix.values), moved, false);
    const Value norm = call("nrm2", {residual});
    norm_ = advance_.keep(norm);
    advance_.assign(x, moved);
    advance_.assign(problem_.residual, over(residual, norm));
    advance_.assign(problem_.correction, full(advance_.graph(), b.type, 0));
  }

  const KrylovProblem& problem() const { return problem_; }

  // Adds the correction for a residual of that norm to x, and returns the new residual's norm.
  double advance(double norm) {
    write_number(step_, norm / scale_);
    advance_.run();
    return read_number(norm_).real();
  }

 private:
  double scale_;
  KrylovProblem problem_;
  TypedTensor step_;
  TypedTensor norm_;
  Recording advance_;
};

std::unique_ptr<KrylovMethod> method_for(const KrylovProblem& problem,
                                         const SolverSettings& settings) {
  constexpr int64_t kUsualRestart = 20;
  if (settings.solver == Solver::kCg) return conjugate_gradients(problem);
  if (settings.solver == Solver::kBiCgStab) return bicgstab(problem);
  return gmres(problem, std::min(settings.restart > 0 ? settings.restart : kUsualRestart,
                                 problem.matrix.structure->rows()));
}

// Returns why it stopped short of the tolerance, or nothing if it did not.
std::string_view iterate(Refinement& refinement, const SolverSettings& settings, double tolerance,
                         Solution& solution) {
  const KrylovProblem& problem = refinement.problem();
  const int64_t limit = settings.max_iterations > 0
                            ? settings.max_iterations
                            : std::max<int64_t>(100, 10 * problem.matrix.structure->rows());
  const std::unique_ptr<KrylovMethod> method = method_for(problem, settings);
  double& norm = solution.residual;
  norm = refinement.advance(0);
  std::string_view trouble;
  while (true) {
    if (!std::isfinite(norm)) fail(Status::kNotFinite, "x or its residual overflows");
    if (norm <= tolerance) return {};
    if (solution.iterations == limit) return "it reached the iteration limit";
    if (!trouble.empty()) return trouble;
    // An estimate that has fallen by more than the precision says nothing more about x.
    const Cycle cycle =
        method->run(std::max(tolerance / norm, problem.epsilon()), limit - solution.iterations);
    solution.iterations += cycle.iterations;
    if (cycle.ending == Ending::kOverflow) return "it diverged";
    const double before = std::exchange(norm, refinement.advance(norm));
    if (norm < before * (1 - 16 * problem.epsilon())) continue;
    if (cycle.ending == Ending::kDone) trouble = "the residual stopped falling";
    // A restart cures BiCGSTAB's breakdown, unless that came at once.
    if (cycle.ending == Ending::kBreakdown &&
        (cycle.iterations == 1 || settings.solver != Solver::kBiCgStab)) {
      trouble = "it broke down";
    }
  }
}

}  // namespace

Solution solve(Session& session, const SparseMatrix& matrix, const TypedTensor& b,
               const TypedTensor* guess, const SolverSettings& settings) {
  check_arguments(*matrix.structure, b.type, guess, settings);
  DType dtype = promote(matrix.values.type.dtype, b.type.dtype);
  if (guess != nullptr) dtype = promote(dtype, guess->type.dtype);
  expect_kind(dtype, kFloating);
  const SparseMatrix a{matrix.structure, matrix.values.type.dtype == dtype
                                             ? matrix.values
                                             : session.copy(matrix.values, dtype)};
  const TypedTensor right = as_vector(session, b, dtype);
  const TypedTensor x =
      guess != nullptr ? as_vector(session, *guess, dtype) : session.zeros(right.type);
  const double scale = scale_for(finite_norm(session, "the matrix", a.values));
  const double size = finite_norm(session, "b", right);
  if (guess != nullptr) finite_norm(session, "the guess", x);
  if (size == 0) return {session.zeros({dtype, b.type.shape})};

  Solution solution{{{dtype, b.type.shape}, x.buffer}};
  Refinement refinement(session, a, scale, right, x, settings.uses_jacobi);
  const double tolerance = std::max(settings.rtol * size, settings.atol);
  const std::string_view trouble = iterate(refinement, settings, tolerance, solution);
  solution.relative_residual = solution.residual / size;
  solution.converged = trouble.empty();
  if (solution.converged || settings.allows_unconverged) return solution;
  fail(Status::kNotConverged,
       "{} did not converge: {}. After {} iteration(s) in {}, the residual is {:.3g} ({:.3g} of "
       "b's norm) but must be at most {:.3g}",
       kSolverNames[static_cast<size_t>(settings.solver)], trouble, solution.iterations,
       name_of(dtype), solution.residual, solution.relative_residual, tolerance);
}

}  // namespace capstan
