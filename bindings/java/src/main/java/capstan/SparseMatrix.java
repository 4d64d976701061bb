package capstan;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import capstan.raw.CApi;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A matrix in compressed rows, whose positions never change.
 *
 * <p>The factories copy their tensors, sort the entries, and sum those at one position. Indices
 * count from 0, and integer values become float64.
 */
public final class SparseMatrix extends Resource {
  /**
   * Compressed rows, or likewise columns.
   *
   * @param values by row and then column
   * @param indices each value's column
   * @param offsets where each row starts, and then the end
   */
  public record Compressed(Tensor values, Tensor indices, Tensor offsets) {}

  /**
   * Entries one by one.
   *
   * @param values by row and then column
   * @param rowIndices each value's row
   * @param columnIndices each value's column
   */
  public record Triplets(Tensor values, Tensor rowIndices, Tensor columnIndices) {}

  /** The tape that its values belong to, if they were recorded. */
  private final Tape tape;
  private final long[] sizes;

  SparseMatrix(Executor executor, Tape tape, Call.Query create) {
    super(executor, executor.turns().create(create));
    this.tape = tape;
    sizes = turns().get(call -> call.numbers(3, (c, out) -> {
      return CApi.capstan_sparse_shape(c.executor(), c.id(this), out, at(out, 1), at(out, 2));
    }));
  }

  /** Row i has the values from offsets[i] up to offsets[i + 1], in the columns of the indices. */
  public static SparseMatrix csr(
      Tensor values, Tensor indices, Tensor offsets, long rows, long columns) {
    return create(CApi.SPARSE_CSR, values, indices, offsets, rows, columns);
  }

  /** The same, from compressed columns. */
  public static SparseMatrix csc(
      Tensor values, Tensor indices, Tensor offsets, long rows, long columns) {
    return create(CApi.SPARSE_CSC, values, indices, offsets, rows, columns);
  }

  /** From each value's row and column. */
  public static SparseMatrix triplets(
      Tensor values, Tensor rowIndices, Tensor columnIndices, long rows, long columns) {
    return create(CApi.SPARSE_TRIPLETS, values, rowIndices, columnIndices, rows, columns);
  }

  /** The elements of a dense matrix that are not zero. */
  public static SparseMatrix fromDense(Tensor dense) {
    return new SparseMatrix(dense.executor(), null,
        (call, out) -> CApi.capstan_sparse_from_dense(call.executor(), call.stored(dense), out));
  }

  /** The count of its rows. */
  public long rows() {
    return sizes[0];
  }

  /** The count of its columns. */
  public long columns() {
    return sizes[1];
  }

  /** How many entries it stores. */
  public long entries() {
    return sizes[2];
  }

  /** Its own values, by row and then column: to write to, or to take gradients for. */
  public Tensor values() {
    return result(tape, (c, out) -> CApi.capstan_sparse_values(c.executor(), c.id(this), out));
  }

  /** A matrix with the same positions and this tensor itself, not a copy, as its values. */
  public SparseMatrix withValues(Tensor values) {
    return new SparseMatrix(owner(), values.tape(), (call, out) -> {
      return CApi.capstan_sparse_with_values(call.executor(), call.id(this), call.id(values), out);
    });
  }

  /** Copies of what {@link #csr} takes. */
  public Compressed toCsr() {
    return compressed(CApi.SPARSE_CSR);
  }

  /** Copies of what {@link #csc} takes. */
  public Compressed toCsc() {
    return compressed(CApi.SPARSE_CSC);
  }

  /** Copies of what {@link #triplets} takes. */
  public Triplets toTriplets() {
    List<Tensor> arrays = arrays(CApi.SPARSE_TRIPLETS);
    return new Triplets(arrays.get(0), arrays.get(1), arrays.get(2));
  }

  /** With zeros where it has no entry. */
  public Tensor toDense() {
    Tape recording = owner().recording();
    return result(recording, (c, out) -> {
      return CApi.capstan_sparse_to_dense(c.executor(), c.tapeOrNow(recording), c.id(this), out);
    });
  }

  /** A copy, which a tape records like any other op. */
  public SparseMatrix transpose() {
    return transpose(false);
  }

  /** As {@link #transpose()}, with the values conjugated. */
  public SparseMatrix conjugateTranspose() {
    return transpose(true);
  }

  /** Times a vector, a matrix, or each matrix on the last two axes of x. */
  public Tensor matmul(Tensor x) {
    Tape recording = owner().recording();
    return result(recording, (call, out) -> {
      return CApi.capstan_sparse_multiply(call.executor(), call.tapeOrNow(recording), call.id(this),
          call.operand(recording, x), out);
    });
  }

  /** Starts the settings of conjugate gradients, for a Hermitian positive-definite matrix. */
  public Solver cg() {
    return new Solver(this, CApi.SOLVER_CG, 0);
  }

  /** Starts the settings of BiCGSTAB, for any square matrix. */
  public Solver bicgstab() {
    return new Solver(this, CApi.SOLVER_BICGSTAB, 0);
  }

  /** Starts the settings of GMRES, for any square matrix. It restarts every 20 iterations. */
  public Solver gmres() {
    return new Solver(this, CApi.SOLVER_GMRES, 0);
  }

  /** The same, restarting after so many iterations. */
  public Solver gmres(int restart) {
    if (restart < 1) throw new IllegalArgumentException("the restart must be at least 1");
    return new Solver(this, CApi.SOLVER_GMRES, restart);
  }

  @Override
  public String toString() {
    return "SparseMatrix(" + rows() + " x " + columns() + ", " + entries() + " entries)";
  }

  private static SparseMatrix create(
      int layout, Tensor values, Tensor first, Tensor second, long rows, long columns) {
    return new SparseMatrix(values.executor(), null, (call, out) -> {
      return CApi.capstan_sparse_create(call.executor(), layout, rows, columns, call.stored(values),
          call.stored(first), call.stored(second), out);
    });
  }

  private static MemorySegment at(MemorySegment numbers, int index) {
    return numbers.asSlice(index * JAVA_LONG.byteSize());
  }

  private Tensor result(Tape owningTape, Call.Query query) {
    return owner().newResults(owningTape, 1, query).getFirst();
  }

  private SparseMatrix transpose(boolean conjugate) {
    Tape recording = owner().recording();
    return new SparseMatrix(owner(), recording, (call, out) -> {
      return CApi.capstan_sparse_transpose(
          call.executor(), call.tapeOrNow(recording), call.id(this), conjugate, out);
    });
  }

  private List<Tensor> arrays(int layout) {
    return owner().newResults(null, 3, (call, out) -> {
      return CApi.capstan_sparse_arrays(
          call.executor(), call.id(this), layout, out, at(out, 1), at(out, 2));
    });
  }

  private Compressed compressed(int layout) {
    List<Tensor> arrays = arrays(layout);
    return new Compressed(arrays.get(0), arrays.get(1), arrays.get(2));
  }
}
