import 'package:capstan/capstan.dart';

import 'harness.dart';

void linearAlgebraTests() {
  Tensor matrix(List<num> elements) => Tensor(elements, shape: [2, 2]);

  test('linear algebra takes numbers and enums', () {
    final a = matrix([1, 2, 3, 4]), v = Tensor([1, 1]);
    expect(a.gemm(a, c: a, alpha: 0.1, beta: 2, opA: .transpose).reshape([4]), [
      3,
      5.4,
      7.4,
      10,
    ], within: 1e-14);
    expect(v.axpy(0.1, v), [1.1, 1.1]);
    expect(v.scal((real: 0.0, imag: 0.1))[0], [(real: 0.0, imag: 0.1)]);
    expect(v.astype(.float32).axpy(0.1, v.astype(.float64)), [1.1, 1.1]);
    expect(a.matrixNorm(norm: .minusInfinity), [3]);
    expect(a.cond(norm: .one), [21], within: 1e-12);
    expect(a.matrixNorm(norm: .nuclear), a.svdvals().sum(), within: 1e-12);
  });

  test('linear algebra results outlive their scope, and solve', () {
    final factors = scope(() => matrix([1, 2, 3, 4]).luFactor());
    expect(factors.luSolve(Tensor([4, 6]), opA: .transpose), [
      1,
      1,
    ], within: 1e-12);
    expect(matrix([4, 2, 2, 2]).cholesky().choleskySolve(Tensor([6, 4])), [
      1,
      1,
    ], within: 1e-12);
  });

  test('linear algebra failures have their own statuses', () {
    expectRefusal(.singular, () => matrix([2, 4, 3, 6]).solve(Tensor([1, 1])));
    expectRefusal(.notPositiveDefinite, matrix([1, 2, 2, 1]).cholesky);
    expectRefusal(.notFinite, matrix([1, 2, 2, double.nan]).svd);
  });

  test('linear algebra providers can be chosen', () {
    final a = matrix([1, 2, 3, 4]);
    expect(a.executor.providerOf(.solve, [a, a]), 'capstan');
    final other = Executor(backend: 'cpu', providers: ['-capstan', '-lapack']);
    final b = eye(2, 2, executor: other);
    expect(other.providerOf(.solve, [b, b]), 'eigen');
    other.dispose();
  });
}
