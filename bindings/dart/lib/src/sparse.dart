import 'dart:ffi';

import 'apply.dart';
import 'exception.dart';
import 'executor.dart';
import 'frame.dart';
import 'generated/c_api.dart' as c;
import 'generated/enums.dart';
import 'tape.dart';
import 'tensor.dart';

/// A matrix in compressed rows, whose positions never change.
///
/// The constructors copy their tensors, sort the entries, and sum those at one
/// position. Indices count from 0, and integer values become float64.
final class SparseMatrix extends ExecutorResource {
  /// Row `i` has the [values] from `offsets[i]` up to `offsets[i + 1]`, each in
  /// the column that [indices] gives.
  SparseMatrix.csr(
    Tensor values,
    Tensor indices,
    Tensor offsets, {
    required int rows,
    required int columns,
  }) : this._create(
         c.capstanSparseCsr,
         rows,
         columns,
         values,
         indices,
         offsets,
       );

  /// The same, from compressed columns.
  SparseMatrix.csc(
    Tensor values,
    Tensor indices,
    Tensor offsets, {
    required int rows,
    required int columns,
  }) : this._create(
         c.capstanSparseCsc,
         rows,
         columns,
         values,
         indices,
         offsets,
       );

  /// From each value's row and column.
  SparseMatrix.triplets(
    Tensor values,
    Tensor rowIndices,
    Tensor columnIndices, {
    required int rows,
    required int columns,
  }) : this._create(
         c.capstanSparseTriplets,
         rows,
         columns,
         values,
         rowIndices,
         columnIndices,
       );

  /// The elements of [dense] that are not zero.
  SparseMatrix.fromDense(Tensor dense)
    : this._(
        dense.executor,
        (_, e, out) => c.capstanSparseFromDense(e, dense.handle, out),
      );

  /// Reads a Matrix Market file of either format, as float64 or complex128.
  SparseMatrix.readMatrixMarket(String path, {Executor? executor})
    : this._(
        executor,
        (frame, e, out) =>
            c.capstanSparseReadMatrixMarket(e, frame.string(path), out),
      );

  SparseMatrix._create(
    int layout,
    int rows,
    int columns,
    Tensor values,
    Tensor first,
    Tensor second,
  ) : this._(
        values.executor,
        (_, e, out) => c.capstanSparseCreate(
          e,
          layout,
          rows,
          columns,
          values.handle,
          operandHandle(first, values.executor),
          operandHandle(second, values.executor),
          out,
        ),
      );

  SparseMatrix._(super.executor, super.create, [this._tape]);

  /// The tape that its values belong to, if they were recorded.
  final Tape? _tape;

  late final List<int> _sizes = framed((frame) {
    final out = frame<Int64>(3);
    check(c.capstanSparseShape(executor.handle, handle, out, out + 1, out + 2));
    return out.asTypedList(3).toList();
  });

  int get rows => _sizes[0];
  int get columns => _sizes[1];

  /// How many entries it stores.
  int get entries => _sizes[2];

  /// Its own values, by row and then column: to write to, or to take gradients
  /// for.
  Tensor get values => Tensor.adopt(
    executor,
    callForInt((_, out) => c.capstanSparseValues(executor.handle, handle, out)),
    tape: _tape,
  );

  /// A matrix with the same positions and [values] itself, not a copy.
  SparseMatrix withValues(Tensor values) => SparseMatrix._(
    executor,
    (_, e, out) => c.capstanSparseWithValues(
      e,
      handle,
      operandHandle(values, executor),
      out,
    ),
    values.tape,
  );

  /// Copies of what [SparseMatrix.csr] takes.
  ({Tensor values, Tensor indices, Tensor offsets}) toCsr() =>
      _compressed(c.capstanSparseCsr);

  /// Copies of what [SparseMatrix.csc] takes.
  ({Tensor values, Tensor indices, Tensor offsets}) toCsc() =>
      _compressed(c.capstanSparseCsc);

  /// Copies of what [SparseMatrix.triplets] takes.
  ({Tensor values, Tensor rowIndices, Tensor columnIndices}) toTriplets() {
    final [values, first, second] = _arrays(c.capstanSparseTriplets);
    return (values: values, rowIndices: first, columnIndices: second);
  }

  Tensor toDense() => produce(
    executor,
    1,
    (_, tape, out) =>
        c.capstanSparseToDense(executor.handle, tape, handle, out),
  ).single;

  /// A copy, which a tape records like any other op.
  SparseMatrix transpose({bool conjugate = false}) => SparseMatrix._(
    executor,
    (_, e, out) => c.capstanSparseTranspose(
      e,
      recordingHandle(executor),
      handle,
      conjugate,
      out,
    ),
    recordingTape,
  );

  /// Times a vector, a matrix, or each matrix on the last two axes of [x].
  Tensor matmul(Tensor x) => produce(
    executor,
    1,
    (_, tape, out) => c.capstanSparseMultiply(
      executor.handle,
      tape,
      handle,
      operandHandle(x, executor),
      out,
    ),
  ).single;

  /// Solves `A x = b`, until `|b - A x| <= max(rtol |b|, atol)`.
  ///
  /// If it cannot get there it throws, or with [allowUnconverged] gives its last
  /// x. [maxIterations] counts across restarts, and by default is ten times the
  /// unknowns. [restart] is for GMRES.
  Solution solve(
    Tensor b, {
    required Solver solver,
    Preconditioner preconditioner = Preconditioner.none,
    Tensor? guess,
    double rtol = 1e-5,
    double atol = 0,
    int? maxIterations,
    int restart = 20,
    bool allowUnconverged = false,
  }) => framed((frame) {
    if (recordingTape != null) {
      throw StateError('A solver cannot be recorded on a tape');
    }
    final options = frame<c.CapstanSolveOptions>();
    options.ref
      ..size = sizeOf<c.CapstanSolveOptions>()
      ..solver = solver.code
      ..preconditioner = preconditioner.code
      ..restart = checkedInt32(_positive(restart, 'restart'), 'restart')
      ..guess = guess == null ? 0 : operandHandle(guess, executor)
      ..maxIterations = maxIterations == null
          ? 0
          : _positive(maxIterations, 'maxIterations')
      ..rtol = rtol
      ..atol = atol
      ..allowUnconverged = allowUnconverged ? 1 : 0;
    final report = frame<c.CapstanSolveReport>()
      ..ref.size = sizeOf<c.CapstanSolveReport>();
    final x = callForInt(
      (_, out) => c.capstanSparseSolve(
        executor.handle,
        handle,
        operandHandle(b, executor),
        options,
        report,
        out,
      ),
    );
    return (
      x: Tensor.adopt(executor, x),
      converged: report.ref.converged != 0,
      iterations: report.ref.iterations,
      residual: report.ref.residual,
      relativeResidual: report.ref.relativeResidual,
    );
  });

  /// Replaces the file in one step, in the coordinate format. The matrix must
  /// have the [field] and the [symmetry].
  void writeMatrixMarket(
    String path, {
    MarketField field = MarketField.auto,
    MarketSymmetry symmetry = MarketSymmetry.general,
  }) => callChecked(
    (frame) => c.capstanSparseWriteMatrixMarket(
      executor.handle,
      handle,
      frame.string(path),
      field.code,
      symmetry.code,
    ),
  );

  @override
  String toString() => isDisposed
      ? 'SparseMatrix(disposed)'
      : 'SparseMatrix($rows x $columns, $entries entries)';

  ({Tensor values, Tensor indices, Tensor offsets}) _compressed(int layout) {
    final [values, first, second] = _arrays(layout);
    return (values: values, indices: first, offsets: second);
  }

  List<Tensor> _arrays(int layout) => framed((frame) {
    final out = frame<Int64>(3), owner = executor.handle;
    check(c.capstanSparseArrays(owner, handle, layout, out, out + 1, out + 2));
    return [for (var i = 0; i < 3; i++) Tensor.adopt(executor, out[i])];
  });
}

/// `residual` is the 2-norm of `b - A x`, and `relativeResidual` is that over
/// the norm of `b`.
typedef Solution = ({
  Tensor x,
  bool converged,
  int iterations,
  double residual,
  double relativeResidual,
});

/// Reads a Matrix Market file of either format as a dense matrix.
Tensor readMatrixMarket(String path, {Executor? executor}) {
  final owner = executor ?? Executor.current;
  final handle = callForInt(
    (frame, out) =>
        c.capstanTensorReadMatrixMarket(owner.handle, frame.string(path), out),
  );
  return Tensor.adopt(owner, handle);
}

/// As [SparseMatrix.writeMatrixMarket], for a dense matrix in the array format.
void writeMatrixMarket(
  String path,
  Tensor matrix, {
  MarketField field = MarketField.auto,
  MarketSymmetry symmetry = MarketSymmetry.general,
}) => callChecked(
  (frame) => c.capstanTensorWriteMatrixMarket(
    matrix.executor.handle,
    matrix.handle,
    frame.string(path),
    field.code,
    symmetry.code,
  ),
);

/// The library would take 0 for its default.
int _positive(int count, String name) =>
    count > 0 ? count : throw RangeError.range(count, 1, null, name);
