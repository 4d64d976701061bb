package capstan;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import org.junit.jupiter.api.Test;

final class LinearAlgebraTest extends Fixture {
  private final Tensor a = floats(1, 2, 3, 4).reshape(2, 2);

  @Test
  void numbersAndEnumsReachTheirPlaces() {
    assertHolds(a.gemm(a, a, 0.1, 2, MatrixOp.TRANSPOSE), 3, 5.4f, 7.4f, 10);
    assertHolds(a.gemm(a, MatrixOp.NONE, MatrixOp.ADJOINT), 5, 11, 11, 25);
    assertHolds(a.trsm(floats(3, 4), false, true), 1, 1);
    assertHolds(a.matrixNorm(MatrixNorm.MINUS_INFINITY), 3);
    assertHolds(a.matrixNorm(MatrixNorm.NUCLEAR), (float) Math.sqrt(34));
    assertHolds(floats(1, 2).mseLoss(floats(0, 0), Reduction.SUM), 5);
  }

  @Test
  void aFactorKeepsThePrecisionOfTheResult() {
    assertEquals(0.1, executor.tensor(new int[] {1}).scal(0.1).doubleValue());
    assertArrayEquals(
        new double[] {1.1}, executor.tensor(new double[] {1}).axpy(0.1, floats(1)).toDoubleArray());
  }

  @Test
  void factorsAreKeptAndClosedTogether() {
    Tensor.LuFactor factors;
    try (var scope = Scope.open()) {
      factors = scope.keep(a.luFactor());
    }
    assertHolds(factors.luSolve(floats(4, 6), MatrixOp.TRANSPOSE), 1, 1);
    factors.close();
    assertFalse(factors.lu().isOpen() || factors.pivots().isOpen());
  }

  @Test
  void failuresHaveTheirOwnStatuses() {
    assertFails(Status.SINGULAR, () -> floats(2, 4, 3, 6).reshape(2, 2).solve(floats(1, 1)));
    assertFails(Status.NOT_POSITIVE_DEFINITE, a::cholesky);
    assertFails(Status.NOT_FINITE, () -> a.divide(0).svd());
  }

  @Test
  void providersCanBeChosen() {
    assertEquals("capstan", executor.providerOf(Op.SOLVE, a, a));
    try (var other = Executor.builder().backend("cpu").providers("-capstan", "-lapack").build()) {
      Tensor b = other.eye(DType.FLOAT64, 2, 2);
      assertEquals("eigen", other.providerOf(Op.SOLVE, b, b));
    }
  }
}
