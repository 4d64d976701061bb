import 'dart:io';

import 'package:capstan/capstan.dart';

import 'harness.dart';

const _dense = [
  [7, 0, 5],
  [0, 0, 1],
];

SparseMatrix _example() => SparseMatrix.csr(
  Tensor([5.0, 7.0, 1.0]),
  Tensor([2, 0, 2]),
  Tensor([0, 2, 3]),
  rows: 2,
  columns: 3,
);

void sparseTests() {
  test('a sparse matrix goes through each layout', () {
    final a = _example();
    expect([a.rows, a.columns, a.entries], [2, 3, 3]);
    expect(a.toCsr().indices, [0, 2, 2]);
    final (:values, :indices, :offsets) = a.toCsc();
    final (values: each, :rowIndices, :columnIndices) = a.toTriplets();
    for (final same in [
      SparseMatrix.csc(values, indices, offsets, rows: 2, columns: 3),
      SparseMatrix.triplets(
        each,
        rowIndices,
        columnIndices,
        rows: 2,
        columns: 3,
      ),
      SparseMatrix.fromDense(Tensor(_dense)),
      a.transpose().transpose(conjugate: true),
    ]) {
      expect(same.toDense(), _dense);
    }
    expectRefusal(
      Status.malformedSparse,
      () => SparseMatrix.csr(values, indices, offsets, rows: 2, columns: 3),
      'offsets',
    );
  });

  test('sparse products have gradients', () {
    final a = _example(), x = Tensor([1.0, 2.0]);
    expect(a.matmul(Tensor([1.0, 1.0, 2.0])), [17, 2]);
    final (:value, :gradients) = valueAndGradients(
      () => a.withValues(a.values * 2).transpose().matmul(x).sum(),
      [a.values, x],
    );
    expect(value, [28]);
    expect(gradients, [
      [2, 2, 4],
      [24, 2],
    ]);
  });

  test('each sparse solver solves, or says why not', () {
    final a = SparseMatrix.fromDense(
      Tensor([
        [4, 1],
        [1, 3],
      ]),
    );
    final b = Tensor([6, 7]);
    for (final solver in Solver.values) {
      final found = a.solve(
        b,
        solver: solver,
        preconditioner: Preconditioner.jacobi,
        rtol: 1e-12,
      );
      expect(found.x, [1, 2], within: 1e-10);
      expect([found.converged, found.iterations], [true, 2]);
      expectBelow(found.relativeResidual, 1e-12);
      expect(a.solve(b, solver: solver, guess: found.x).iterations, 0);
      final early = a.solve(
        b,
        solver: solver,
        maxIterations: 1,
        allowUnconverged: true,
      );
      expect(early.converged, false);
      expectBelow(0, early.residual);
      expectRefusal(
        Status.notConverged,
        () => a.solve(b, solver: solver, maxIterations: 1),
      );
    }
    expectThrows<RangeError>(
      () => a.solve(b, solver: Solver.gmres, restart: 0),
    );
  });

  test('sparse and dense matrices go through Matrix Market files', () {
    final path = '${folder.path}/a.mtx';
    _example().writeMatrixMarket(path, field: MarketField.integer);
    expectMention(File(path).readAsStringSync(), 'coordinate integer general');
    expect(readMatrixMarket(path), _dense);
    writeMatrixMarket(path, Tensor(_dense));
    expect(SparseMatrix.readMatrixMarket(path).toDense(), _dense);
    expectThrows<CapstanException>(
      () => _example().writeMatrixMarket(
        path,
        symmetry: MarketSymmetry.symmetric,
      ),
    );
  });
}
