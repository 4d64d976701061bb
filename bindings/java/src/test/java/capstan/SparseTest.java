package capstan;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class SparseTest extends Fixture {
  private final SparseMatrix a =
      SparseMatrix.csr(floats(5, 7, 1), ints(2, 0, 2), ints(0, 2, 3), 2, 3);

  private Tensor ints(int... elements) {
    return executor.tensor(elements);
  }

  private static void assertIsTheExample(Tensor dense) {
    assertShape(dense, 2, 3);
    assertHolds(dense.astype(DType.FLOAT32), 7, 0, 5, 0, 0, 1);
  }

  @Test
  void aMatrixGoesThroughEachLayout() {
    assertEquals(List.of(2L, 3L, 3L), List.of(a.rows(), a.columns(), a.entries()));
    assertArrayEquals(new int[] {0, 2, 2}, a.toCsr().indices().toIntArray());
    SparseMatrix.Compressed csc = a.toCsc();
    SparseMatrix.Triplets each = a.toTriplets();
    for (SparseMatrix same :
        List.of(SparseMatrix.csc(csc.values(), csc.indices(), csc.offsets(), 2, 3),
            SparseMatrix.triplets(each.values(), each.rowIndices(), each.columnIndices(), 2, 3),
            SparseMatrix.fromDense(a.toDense()), a.transpose().conjugateTranspose())) {
      assertIsTheExample(same.toDense());
    }
    assertFails(
        Status.MALFORMED_SPARSE, () -> SparseMatrix.csr(floats(1), ints(3), ints(0, 1), 1, 3));
  }

  @Test
  void productsHaveGradients() {
    assertHolds(a.matmul(floats(1, 1, 2)), 17, 2);
    Tensor x = floats(1, 2);
    List<Tensor> found = executor.gradients(
        () -> a.withValues(a.values().multiply(2)).transpose().matmul(x).sum(), a.values(), x);
    assertHolds(found.get(0), 2, 2, 4);
    assertHolds(found.get(1), 24, 2);
  }

  @Test
  void eachSolverSolvesOrSaysWhyNot() {
    SparseMatrix square = SparseMatrix.fromDense(executor.tensor(new int[] {4, 1, 1, 3}, 2, 2));
    Tensor b = floats(6, 7);
    for (Solver solver : List.of(square.cg(), square.bicgstab(), square.gmres(5))) {
      Solver.Solution found = solver.preconditioner(Preconditioner.JACOBI).rtol(1e-12).solve(b);
      assertArrayEquals(new double[] {1, 2}, found.x().toDoubleArray(), 1e-10);
      assertEquals(2, found.iterations());
      assertTrue(found.converged() && found.relativeResidual() <= 1e-12);
      assertEquals(0, solver.solve(b, found.x()).iterations());
      assertFails(Status.NOT_CONVERGED, () -> solver.maxIterations(1).solve(b));
      Solver.Solution early = solver.allowUnconverged().solve(b);
      assertFalse(early.converged());
      assertTrue(solver.atol(1.01 * early.residual()).solve(b).converged());
    }
    assertThrows(IllegalArgumentException.class, () -> square.gmres(0));
  }

  @Test
  void matricesGoThroughMatrixMarketFiles(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("a.mtx");
    MatrixMarket.write(file, a, MarketField.INTEGER, MarketSymmetry.GENERAL);
    assertContains(Files.readString(file), "coordinate integer general");
    assertIsTheExample(MatrixMarket.readDense(executor, file));
    MatrixMarket.write(file, a.toDense());
    assertIsTheExample(MatrixMarket.readSparse(executor, file).toDense());
  }
}
