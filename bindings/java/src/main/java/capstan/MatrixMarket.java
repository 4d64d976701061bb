package capstan;

import capstan.raw.CApi;
import java.nio.file.Path;

/**
 * Matrix Market files. Either reader takes either format, and gives float64 or complex128. A writer
 * replaces the file in one step.
 */
public final class MatrixMarket {
  private MatrixMarket() {}

  /** Reads a file as a sparse matrix. */
  public static SparseMatrix readSparse(Executor executor, Path file) {
    return new SparseMatrix(executor, null,
        (c, out) -> CApi.capstan_sparse_read_matrix_market(c.executor(), c.path(file), out));
  }

  /** Reads a file as a dense matrix. */
  public static Tensor readDense(Executor executor, Path file) {
    return executor.newTensor(
        (c, out) -> CApi.capstan_tensor_read_matrix_market(c.executor(), c.path(file), out));
  }

  /** Writes every entry, in the coordinate format. */
  public static void write(Path file, SparseMatrix matrix) {
    write(file, matrix, MarketField.AUTO, MarketSymmetry.GENERAL);
  }

  /** The same, for a matrix that has this field and this symmetry. */
  public static void write(
      Path file, SparseMatrix matrix, MarketField field, MarketSymmetry symmetry) {
    matrix.turns().run(call -> {
      return CApi.capstan_sparse_write_matrix_market(
          call.executor(), call.id(matrix), call.path(file), field.code(), symmetry.code());
    });
  }

  /** Writes every element, in the array format. */
  public static void write(Path file, Tensor matrix) {
    write(file, matrix, MarketField.AUTO, MarketSymmetry.GENERAL);
  }

  /** The same, for a matrix that has this field and this symmetry. */
  public static void write(Path file, Tensor matrix, MarketField field, MarketSymmetry symmetry) {
    matrix.turns().run(call -> {
      return CApi.capstan_tensor_write_matrix_market(
          call.executor(), call.stored(matrix), call.path(file), field.code(), symmetry.code());
    });
  }
}
