package capstan;

import capstan.raw.CApi;
import capstan.raw.CApi.SolveOptions;
import capstan.raw.CApi.SolveReport;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * The settings of an iterative solver for one {@link SparseMatrix}. It accepts x when the norm of
 * {@code b - A x} is at most the larger of {@code rtol |b|} and {@code atol}.
 */
public final class Solver {
  /**
   * What a solver found.
   *
   * @param x of b's shape
   * @param converged false only if that was {@linkplain #allowUnconverged allowed}
   * @param iterations across restarts
   * @param residual the 2-norm of {@code b - A x}
   * @param relativeResidual that over the norm of b
   */
  public record Solution(
      Tensor x, boolean converged, long iterations, double residual, double relativeResidual) {}

  private final SparseMatrix matrix;
  private final int method;
  private final int restart;
  private Preconditioner preconditioner = Preconditioner.NONE;
  private double rtol = 1e-5;
  private double atol;
  private long maxIterations;
  private boolean allowsUnconverged;

  Solver(SparseMatrix matrix, int method, int restart) {
    this.matrix = matrix;
    this.method = method;
    this.restart = restart;
  }

  /** By default there is none. */
  public Solver preconditioner(Preconditioner preconditioner) {
    this.preconditioner = Objects.requireNonNull(preconditioner);
    return this;
  }

  /** The relative tolerance, by default 1e-5. */
  public Solver rtol(double rtol) {
    this.rtol = rtol;
    return this;
  }

  /** The absolute tolerance, by default 0. */
  public Solver atol(double atol) {
    this.atol = atol;
    return this;
  }

  /** Across restarts. By default it is ten times the unknowns, and at least 100. */
  public Solver maxIterations(long count) {
    if (count < 1) throw new IllegalArgumentException("the iteration limit must be at least 1");
    maxIterations = count;
    return this;
  }

  /** Gives the last x where it would otherwise throw for not converging. */
  public Solver allowUnconverged() {
    allowsUnconverged = true;
    return this;
  }

  /** Solves {@code A x = b}, starting from zeros. */
  public Solution solve(Tensor b) {
    return solve(b, null);
  }

  /** The same, starting from a guess. */
  public Solution solve(Tensor b, Tensor guess) {
    Executor executor = matrix.owner();
    if (executor.recording() != null) {
      throw new IllegalStateException("a solver cannot be recorded on a tape");
    }
    MemorySegment figures = MemorySegment.ofArray(new long[SolveReport.BYTES / Long.BYTES]);
    Tensor x = executor.newTensor((call, out) -> {
      MemorySegment report = call.allocate(SolveReport.BYTES);
      SolveReport.size(report, SolveReport.BYTES);
      int status = CApi.capstan_sparse_solve(
          call.executor(), call.id(matrix), call.stored(b), options(call, guess), report, out);
      figures.copyFrom(report);
      return status;
    });
    return new Solution(x, SolveReport.converged(figures) != 0, SolveReport.iterations(figures),
        SolveReport.residual(figures), SolveReport.relativeResidual(figures));
  }

  private MemorySegment options(Call call, Tensor guess) {
    MemorySegment options = call.allocate(SolveOptions.BYTES);
    SolveOptions.size(options, SolveOptions.BYTES);
    SolveOptions.solver(options, method);
    SolveOptions.preconditioner(options, preconditioner.code());
    SolveOptions.restart(options, restart);
    SolveOptions.guess(options, guess == null ? 0 : call.stored(guess));
    SolveOptions.maxIterations(options, maxIterations);
    SolveOptions.rtol(options, rtol);
    SolveOptions.atol(options, atol);
    SolveOptions.allowUnconverged(options, allowsUnconverged ? 1 : 0);
    return options;
  }
}
