import capstan.CapstanException;
import capstan.DType;
import capstan.Executor;
import capstan.MatrixMarket;
import capstan.Preconditioner;
import capstan.Solver;
import capstan.SparseMatrix;
import capstan.Tensor;
import java.nio.file.Path;
import java.util.List;

/** Solves a sparse system, or fits a linear model, from Matrix Market files to another. */
public final class SolveAndFit {
  private static final List<String> COMMANDS = List.of("cg", "bicgstab", "gmres", "fit");

  private SolveAndFit() {}

  /** The arguments are a command, the files of A and b, and where to write x. */
  public static void main(String[] arguments) {
    if (arguments.length != 4 || !COMMANDS.contains(arguments[0])) {
      System.err.println("usage: SolveAndFit " + String.join("|", COMMANDS) + " A.mtx b.mtx x.mtx");
      System.exit(2);
    }
    try (var executor = Executor.create()) {
      Path a = Path.of(arguments[1]);
      Tensor b = MatrixMarket.readDense(executor, Path.of(arguments[2]));
      Tensor x = arguments[0].equals("fit")
          ? fit(MatrixMarket.readDense(executor, a), b)
          : solve(arguments[0], MatrixMarket.readSparse(executor, a), b);
      MatrixMarket.write(Path.of(arguments[3]), x);
    } catch (CapstanException error) {
      System.err.println(error.getMessage());
      System.exit(1);
    }
  }

  private static Tensor solve(String method, SparseMatrix a, Tensor b) {
    Solver solver = switch (method) {
      // Only a positive-definite matrix is sure to have no zero on its diagonal.
      case "cg" -> a.cg().preconditioner(Preconditioner.JACOBI);
      case "bicgstab" -> a.bicgstab();
      default -> a.gmres();
    };
    Solver.Solution found = solver.rtol(1e-10).solve(b);
    System.out.printf("%d unknowns, %d iterations, relative residual %.1e%n", a.columns(),
        found.iterations(), found.relativeResidual());
    return found.x();
  }

  /** Gives the intercept, and then a coefficient for each column of the samples. */
  private static Tensor fit(Tensor samples, Tensor targets) {
    long count = samples.shape()[0];
    Tensor ones = samples.executor().full(DType.FLOAT64, new long[] {count, 1}, 1);
    Tensor design = Tensor.concat(List.of(ones, samples), 1);
    // By SVD, so columns that depend on one another share their weight.
    var found = design.lstsq(targets);
    System.out.printf("rank %d of %d, root-mean-square error %.4g%n", found.rank().longValue(),
        design.shape()[1], found.residuals().mean().divide(count).sqrt().doubleValue());
    return found.x();
  }
}
