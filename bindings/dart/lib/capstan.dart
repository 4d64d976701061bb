/// Tensors, gradients and neural networks.
///
/// Some ops share a name with a function of `dart:math`, such as `max` and
/// `sqrt`. To use both, import one of the libraries with a prefix.
library;

export 'src/archive.dart';
export 'src/containers.dart' show Module, Sequential;
export 'src/devices.dart';
export 'src/elements.dart' show Complex;
export 'src/exception.dart' show CapstanException;
export 'src/executor.dart' show Executor, shutDown;
export 'src/fit.dart';
export 'src/generated/enums.dart';
export 'src/generated/op_layer.dart';
export 'src/generated/ops.dart';
export 'src/generated/tensor_ops.dart';
export 'src/kernel.dart';
export 'src/layer.dart';
export 'src/layers.dart';
export 'src/library.dart' show libraryVersion, setLogLevel;
export 'src/optimizer.dart';
export 'src/resource.dart' show Resource, scope, scopeAsync;
export 'src/sparse.dart';
export 'src/tape.dart' show Tape, valueAndGradients;
export 'src/tensor.dart';
