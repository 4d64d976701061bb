// The program that suite_languages.py describes, in Dart.
import 'dart:typed_data';

import 'package:capstan/capstan.dart';

typedef Call = Object? Function();
typedef Operands = Map<String, Tensor>;

const batchSeconds = 1e-4, minSamples = 5;
final clock = Stopwatch();
double now() => clock.elapsedTicks / clock.frequency;

Future<void> main(List<String> arguments) async {
  clock.start();
  final first = Tensor([1.0, 2.0, 3.0]).sum().toDouble();
  print('start-up ${now()} $first');
  final [seconds, folder, ...workloads] = arguments;
  for (final workload in workloads) {
    final executor = Executor.current = Executor();
    final name = workload.split('/').first;
    final call = prepare(name, '$folder/$workload');
    final total = checksum(await Future.sync(call));
    final time = await medianSeconds(
      name == 'dropped' ? call : () => disposed(call()),
      double.parse(seconds),
    );
    print('$workload $time $total');
    executor.dispose();
  }
}

Object? disposed(Object? result) =>
    result is Tensor ? (result..dispose()) : result;

double checksum(Object? result) => switch (result) {
  double() => result,
  Float32List() => checksum(Tensor(result)),
  Tensor() => result.abs().sum().toDouble(),
  _ => 0,
};

Future<double> medianSeconds(Call call, double seconds) async {
  final times = <double>[], end = now() + seconds;
  for (var calls = 1; times.length < minSamples || now() < end;) {
    final start = now();
    for (var i = 0; i < calls; i++) {
      if (call() case final Future<Object?> unfinished) await unfinished;
    }
    final elapsed = now() - start;
    times.add(elapsed / calls);
    if (elapsed < batchSeconds) calls *= 2;
  }
  return (times..sort())[times.length ~/ 2];
}

Call prepare(String name, String path) {
  final operands = loadSafetensors(path);
  if (operands.containsKey('0.weight')) {
    return prepareModel(name, path, operands);
  }
  if (operands.containsKey('x')) return prepareSparse(name, path, operands);
  final a = operands['a']!, b = operands['b'] ?? a, array = a.toFloat32List();
  return <String, Call>{
    'from-array': () => Tensor(array),
    'to-array': a.toFloat32List,
    'pointwise': () => a * b,
    'dropped': () => a * b,
    'reduction': () => a.sum(axes: [0]),
    'matmul': () => a.matmul(b),
    'take': () => a.take(b),
    'solve': () => a.solve(b),
    'cholesky': a.cholesky,
  }[name]!;
}

Call prepareModel(String name, String path, Operands operands) {
  final [hidden, inputs] = operands['0.weight']!.shape;
  final model = Sequential([
    Linear(inputs, hidden),
    OpLayer.relu(),
    Linear(hidden, operands['2.bias']!.size),
  ])..load(path, allowExtra: true);
  if (name == 'load') return () => model..load(path);
  if (name == 'save') return () => model..save('$path.out');
  final a = operands['a']!, b = operands['b']!;
  if (name == 'predict') return () => model(a);
  if (name == 'first-step') {
    return () => scope(() => recordStep(model, a, b)());
  }
  if (name == 'fit') {
    final adam = Adam(model);
    return () async =>
        (await adam.fit(a, b, loss: .mse, shuffle: false).last).loss;
  }
  final run = recordStep(model, a, b);
  final batch = a.toFloat32List(), targets = b.toFloat32List();
  return () {
    a.write(batch);
    b.write(targets);
    return run();
  };
}

Call recordStep(Layer model, Tensor x, Tensor y) {
  final adam = Adam(model), tape = Tape();
  final loss = tape.record(() {
    final value = mseLoss(model(x), y);
    adam.minimize(value);
    return tape.keep(value);
  });
  return () {
    tape.run();
    return loss.toDouble();
  };
}

Call prepareSparse(String name, String path, Operands operands) {
  final [a, b, c, x] = [for (final key in 'abcx'.split('')) operands[key]!];
  SparseMatrix build() => .triplets(a, b, c, rows: x.size, columns: x.size);
  Tensor valuesOf(SparseMatrix matrix) {
    final values = matrix.values;
    matrix.dispose();
    return values;
  }

  final matrix = build();
  return <String, Call>{
    'triplets': () => valuesOf(build()),
    'spmv': () => matrix.matmul(x),
    'cg': () => matrix.solve(x, solver: .cg).x,
    'market': () => valuesOf(.readMatrixMarket('$path.mtx')),
  }[name]!;
}
