import 'dart:ffi';

import 'executor.dart';
import 'generated/c_api.dart' as c;
import 'layer.dart';
import 'resource.dart';
import 'tensor.dart';

/// Whether the library can run [layer] without calling any Dart.
bool runsNatively(Layer layer) => switch (layer) {
  Module() => false,
  Sequential() => layer._runInDart.isEmpty,
  _ => true,
};

/// Feeds each layer's first result to the next.
final class Sequential extends Layer {
  /// The layers are named `0`, `1` and so on.
  Sequential(List<Layer> layers)
    : this.named({for (final (i, layer) in layers.indexed) '$i': layer});

  Sequential.named(Map<String, Layer> layers)
    : _runInDart = layers.values.every(runsNatively) ? [] : [...layers.values],
      super(layers.values.firstOrNull?.executor, _gather(layers));

  // All of its layers, unless the library can run them by itself.
  final List<Layer> _runInDart;

  @override
  Iterable<Resource> get parts => _runInDart;

  @override
  List<Tensor> forward(List<Tensor?> inputs, {int results = 1}) {
    if (_runInDart.isEmpty) return super.forward(inputs, results: results);
    final x = _onlyInput(inputs, results);
    return [_runInDart.fold(x, (x, layer) => layer(x))];
  }
}

/// A model whose forward pass you write: give it its layers by name, and
/// override [call]. It can go inside another, or inside a [Sequential].
abstract base class Module extends Layer {
  Module(Map<String, Layer> layers)
    : layers = Map.unmodifiable(layers),
      super(layers.values.firstOrNull?.executor, _gather(layers));

  final Map<String, Layer> layers;

  /// One of its [layers]. It throws if there is none of that name.
  Layer operator [](String name) =>
      layers[name] ??
      (throw ArgumentError('$runtimeType has no layer "$name"'));

  @override
  Tensor call(Tensor x) =>
      throw UnimplementedError('$runtimeType does not override call');

  @override
  Iterable<Resource> get parts => layers.values;

  @override
  List<Tensor> forward(List<Tensor?> inputs, {int results = 1}) => [
    call(_onlyInput(inputs, results)),
  ];
}

Tensor _onlyInput(List<Tensor?> inputs, int results) {
  if (inputs case [final x?] when results == 1) return x;
  throw ArgumentError('This layer takes one input, and gives one result');
}

Create _gather(Map<String, Layer> layers) => (frame, e, out) {
  final names = frame<Pointer<Char>>(layers.length);
  for (final (i, name) in layers.keys.indexed) {
    names[i] = frame.string(name);
  }
  final handles = frame.handles([...layers.values]);
  return c.capstanLayerSequential(e, handles, names, layers.length, out);
};
