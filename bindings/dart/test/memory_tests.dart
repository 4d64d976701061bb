import 'dart:async';
import 'dart:io';
import 'dart:math' as math;
import 'dart:typed_data';

import 'package:capstan/capstan.dart';

import 'harness.dart';

const megabyte = 1 << 20;

void memoryTests() {
  test('use after dispose throws, and a second dispose does not', () {
    final x = Tensor([1.0]), layer = Linear(1, 1);
    x
      ..dispose()
      ..dispose();
    expectThrows<StateError>(() => x + 1, 'Tensor has been disposed');
    expectThrows<StateError>(x.toDouble, 'disposed');
    layer.executor.dispose();
    expectThrows<StateError>(layer.eval, 'Executor has been disposed');
    expect(Tensor(1) + 1, [2]);
  });

  test('a scope frees all but what it returns or lets escape', () {
    late Tensor temporary, escaped;
    final outside = Tensor([1.0]);
    final before = Executor.current.bytesInUse;
    scope(() {
      final returned = scope(() {
        temporary = Tensor.zeros([1000]);
        escaped = (outside + 1)..escape();
        return {
          'sums': [outside + 2, outside],
        };
      });
      expect(
        [temporary.isDisposed, escaped, returned['sums']],
        [
          true,
          [2],
          [
            [3],
            [1],
          ],
        ],
      );
    });
    expect(
      [escaped.isDisposed, outside],
      [
        true,
        [1],
      ],
    );
    expect(Executor.current.bytesInUse, before);
  });

  test('a scope spares what is in the records that it returns', () {
    final w = Tensor([3.0]),
        a = SparseMatrix.fromDense(Tensor([2.0], shape: [1, 1]));
    final (:value, :gradients) = scope(() => valueAndGradients(w.square, [w]));
    expect(
      [value, gradients.single],
      [
        [9],
        [6],
      ],
    );
    final (csr, triplets, (solution, sum)) = scope(
      () => (a.toCsr(), a.toTriplets(), (a.solve(w, solver: .cg), w + 1)),
    );
    expect(csr.offsets, [0, 1]);
    expect(triplets.values, [2]);
    expect(solution.x + sum, [5.5]);
  });

  test('a scope spares the owners of what it returns, and the default', () {
    expect(scope(() => Tensor([1], executor: Executor())), [1]);
    Executor.current.dispose();
    late Executor made;
    scope(() => (made = Executor.current).seed(0));
    expect(made.isDisposed, false);
  });

  test('a scope ends however its body does', () {
    late Tensor made;
    expectThrows<RangeError>(() => scope(() => (made = Tensor([1]))[1]));
    expect(made.isDisposed, true);
    expectThrows<ArgumentError>(() => scope(() async {}), 'scopeAsync');
  });

  test('an asynchronous scope frees only its own', () async {
    final gate = Completer<void>(), afterwards = Completer<Tensor>();
    late Tensor inside;
    final result = scopeAsync(() async {
      await gate.future;
      Timer.run(() => afterwards.complete(Tensor(3)));
      return (inside = Tensor(1)) + 1;
    });
    final meanwhile = Tensor(5);
    gate.complete();
    expect(
      [await result, inside.isDisposed, meanwhile],
      [
        [2],
        true,
        [5],
      ],
    );
    expect(await afterwards.future, [3]);
  });

  for (final (elements, ops) in [
    (16, 100000),
    (10000, 20000),
    (megabyte, 500),
  ]) {
    test('$ops undisposed results of $elements elements do not pile up', () {
      final x = Tensor.zeros([elements]);
      var peak = 0;
      scope(() {
        for (var i = 0; i < ops; i++) {
          x + 1;
          peak = math.max(peak, x.executor.bytesInUse);
        }
      });
      expectBelow(peak, ops * elements * 4 / 3);
    });
  }

  test('a long synchronous loop leaves nothing behind on the Dart heap', () {
    final x = Tensor.zeros([16]);
    int residentAfter(int ops) {
      for (var i = 0; i < ops; i++) {
        x + x;
      }
      return ProcessInfo.currentRss;
    }

    final warm = residentAfter(200000);
    expectBelow(residentAfter(800000) - warm, 40 * megabyte);
  });

  test('the collector frees an idle program\'s garbage, and no more', () async {
    // The executor keeps the state of its generator from its first use on.
    Linear(9, 9).dispose();
    final kept = [for (var i = 0; i < 5000; i++) Tensor(i)];
    final before = Executor.current.bytesInUse;
    void makeGarbage() => [
      Tensor.zeros([10]),
      Tensor.zeros([megabyte]),
      Linear(9, 9),
    ];
    makeGarbage();
    await collectGarbageUntil(() => Executor.current.bytesInUse <= before);
    expect(stack(kept), arange(0, 5000));
  });

  test('part of a view keeps the memory of a collected tensor', () async {
    late WeakReference<Tensor> tensor;
    Float32List part() {
      final sevens = full([10 * megabyte], value: 7);
      tensor = WeakReference(sevens);
      return Float32List.sublistView(sevens.view<Float32List>(), 5, 7);
    }

    final view = part();
    await collectGarbageUntil(() => tensor.target == null);
    Executor.current.dispose();
    expect(view, [7, 7]);
  });
}
