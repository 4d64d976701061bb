// How Dart's lists and numbers correspond to a tensor's elements.
import 'dart:typed_data';

import 'generated/enums.dart';

/// A complex number.
typedef Complex = ({double real, double imag});

/// A flat array, with the dtype and the shape to read it in.
typedef Elements = ({TypedData data, DType dtype, List<int> shape});

/// The dtype of the typed list that holds elements of [dtype], if there is one.
DType _storage(DType dtype) => switch (dtype) {
  DType.complex64 => DType.float32,
  DType.complex128 => DType.float64,
  DType.bool => DType.uint8,
  _ => dtype,
};

DType? _dtypeOf(Object data) => switch (data) {
  Float32List() => DType.float32,
  Float64List() => DType.float64,
  Int32List() => DType.int32,
  Int64List() => DType.int64,
  Uint8List() || Uint8ClampedList() => DType.uint8,
  _ => null,
};

/// The bytes of [data], which must be a [ByteData] or the list for [dtype].
Uint8List bytesOf(TypedData data, DType dtype) {
  final matches = switch (dtype) {
    DType.float16 || DType.bfloat16 => data is Uint16List,
    _ => _dtypeOf(data) == _storage(dtype),
  };
  if (!matches && data is! ByteData) {
    throw ArgumentError('A ${data.runtimeType} does not hold ${dtype.name}');
  }
  return Uint8List.sublistView(data);
}

/// The typed list of [dtype] over all of [buffer].
TypedData listOver(ByteBuffer buffer, DType dtype) => switch (dtype) {
  DType.float32 || DType.complex64 => buffer.asFloat32List(),
  DType.float64 || DType.complex128 => buffer.asFloat64List(),
  DType.int32 => buffer.asInt32List(),
  DType.int64 => buffer.asInt64List(),
  DType.uint8 || DType.bool => buffer.asUint8List(),
  DType.float16 || DType.bfloat16 => buffer.asUint16List(),
};

/// A typed list as it is, or a number or nested lists at full precision.
Elements flattened(Object values) {
  if (_dtypeOf(values) case final dtype?) {
    final shape = [(values as List<num>).length];
    return (data: values as TypedData, dtype: dtype, shape: shape);
  }
  final shape = <int>[];
  for (Object? level = values; level is List; level = level.firstOrNull) {
    if (shape.length > _deepest) throw ArgumentError('The lists never end');
    shape.add(level.length);
  }
  final leaves = <Object?>[];
  void gather(Object? level, int axis) {
    if (axis == shape.length && level is! List) return leaves.add(level);
    if (axis == shape.length || level is! List || level.length != shape[axis]) {
      throw ArgumentError('The lists do not all fit the shape $shape');
    }
    for (final item in level) {
      gather(item, axis + 1);
    }
  }

  gather(values, 0);
  final (data, dtype) = packed(leaves);
  return (data: data, dtype: dtype, shape: shape);
}

// Well past the library's limit, which it reports itself.
const _deepest = 64;

/// Numbers of any kind in the widest dtype of the highest kind among them.
(TypedData, DType) packed(List<Object?> numbers) {
  if (numbers.isEmpty) return (Float64List(0), DType.float64);
  if (numbers.every((it) => it is bool)) {
    final bits = [for (final it in numbers) it == true ? 1 : 0];
    return (Uint8List.fromList(bits), DType.bool);
  }
  if (numbers.every((it) => it is int)) {
    return (Int64List.fromList(numbers.cast()), DType.int64);
  }
  if (numbers.every((it) => it is num)) {
    final reals = [for (final it in numbers) (it as num).toDouble()];
    return (Float64List.fromList(reals), DType.float64);
  }
  final parts = [
    for (final it in numbers)
      ...switch (it) {
        num() => [it.toDouble(), 0.0],
        (:final num real, :final num imag) => [
          real.toDouble(),
          imag.toDouble(),
        ],
        _ => throw ArgumentError.value(it, null, 'Not a number'),
      },
  ];
  return (Float64List.fromList(parts), DType.complex128);
}

/// Row-major [leaves] as nested lists, or the one leaf at rank 0.
Object nested(List<Object> leaves, List<int> shape) {
  var next = 0;
  Object level(int axis) => axis == shape.length
      ? leaves[next++]
      : [for (var i = 0; i < shape[axis]; i++) level(axis + 1)];
  return level(0);
}
