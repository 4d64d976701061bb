import 'dart:typed_data';

import 'package:capstan/capstan.dart';

import 'harness.dart';

void tensorTests() {
  test('values choose the dtype and the shape', () {
    for (final (values, dtype, shape) in <(Object, DType, List<int>)>[
      (2.5, .float32, []),
      ([1, 2.5], .float32, [2]),
      (
        [
          [1, 2, 3],
          [4, 5, 6],
        ],
        .int64,
        [2, 3],
      ),
      ([true, false], .bool, [2]),
      ([(real: 1.0, imag: -2.0)], .complex64, [1]),
      ([<int>[], <int>[]], .float32, [2, 0]),
      (Float64List.fromList([0.1]), .float64, [1]),
      (Int32List.fromList([-7]), .int32, [1]),
      (Uint8List.fromList([255]), .uint8, [1]),
      (Int16List.fromList([-300]), .int64, [1]),
    ]) {
      final tensor = Tensor(values);
      expect([tensor.dtype, tensor.shape], [dtype, shape]);
      expect(tensor, values is List ? values : [values]);
    }
  });

  test('a dtype converts from full precision', () {
    expect(Tensor(0.1, dtype: .float64).toDouble(), 0.1);
    expect(Tensor(0x7fffffffffffffff).toInt(), 0x7fffffffffffffff);
    for (final dtype in DType.values) {
      final tensor = Tensor([0, 1], dtype: dtype);
      expect(tensor.view<TypedData>().lengthInBytes, 2 * dtype.bytesPerElement);
      expect(Tensor.zeros([3], dtype: dtype).toList().length, 3);
    }
    expect(Tensor([1.5, -2], dtype: .bfloat16), [1.5, -2]);
    expect(Tensor([1.9, -1.9]).toInt32List(), [1, -1]);
  });

  test('a copy keeps its elements when the original changes', () {
    final original = Tensor([1, 2]), copy = original.copy();
    original.assign(original * 2);
    expect(copy.dtype, DType.int64);
    expect(copy, [1, 2]);
  });

  test('values that are no array are refused', () {
    expectThrows<ArgumentError>(
      () => Tensor([
        [1],
        [2, 3],
      ]),
      'shape',
    );
    expectThrows<ArgumentError>(
      () => Tensor([
        1,
        [2],
      ]),
      'shape',
    );
    expectThrows<ArgumentError>(() => Tensor(['1']), 'Not a number');
    final endless = <Object>[];
    expectThrows<ArgumentError>(() => Tensor(endless..add(endless)));
    expectRefusal(
      .shapeMismatch,
      () => Tensor([1, 2, 3], shape: [2, 2]),
      '3 elements',
    );
    expectRefusal(.shapeMismatch, () => Tensor(Float32List(0), shape: [2]));
    expectRefusal(.limitExceeded, () => Tensor.zeros(List.filled(9, 1)));
  });

  test('part of a typed list crosses both ways', () {
    final list = Float32List.fromList([0, 1, 2, 3, 4]);
    final tensor = Tensor(Float32List.sublistView(list, 1, 3));
    expect(tensor, [1, 2]);
    tensor.write(Float32List.sublistView(list, 3));
    tensor.readInto(Float32List.sublistView(list, 1, 3));
    expect(list, [0, 3, 4, 3, 4]);
    tensor.write(ByteData(8)..setFloat32(4, 9, Endian.host));
    expect(tensor, [0, 9]);
  });

  test('a large copy is its own, and counts against no executor', () {
    final tensor = arange(0, 5e6, dtype: .int32);
    final before = tensor.executor.bytesInUse;
    final copy = tensor.toInt32List()..[1] = -1;
    expect(tensor.executor.bytesInUse, before);
    expect(tensor[1], [1]);
    tensor.executor.dispose();
    expect([copy.length, copy[1], copy.last], [5e6, -1, 5e6 - 1]);
  });

  test('a list of the wrong type, size or mutability is refused', () {
    final tensor = Tensor([1.0, 2.0]), list = Float32List(2);
    expectThrows<ArgumentError>(() => tensor.write(Int32List(2)), 'float32');
    expectThrows<ArgumentError>(tensor.view<Float64List>, 'float32');
    expectRefusal(.shapeMismatch, () => tensor.readInto(Float32List(3)));
    expectThrows<UnsupportedError>(
      () => tensor.readInto(list.asUnmodifiableView()),
    );
    expect(list, [0, 0]);
    expectThrows<UnsupportedError>(() => tensor.shape[0] = 5);
    expectThrows<StateError>(tensor.toDouble, 'not one number');
  });

  test('a view shares memory, and outlives its executor', () {
    final tensor = Tensor([1.0, 2.0]);
    final view = tensor.view<Float32List>()..[0] = 5;
    expect(tensor, [5, 2]);
    tensor.assign(tensor + 1);
    tensor.executor.dispose();
    expect(view, [6, 3]);
    expect(Tensor.zeros([0]).view<Float32List>().length, 0);
  });

  test('a tensor describes itself in any state', () {
    final tensor = Tensor([
      [1, 2],
    ]);
    expect('$tensor', 'Tensor(int64[1, 2], [[1, 2]])');
    expect('${Tensor.zeros([1000])}', 'Tensor(float32[1000])');
    expect('${Tape().record(() => -tensor)}', 'Tensor(int64[1, 2], on a tape)');
    expect('${tensor..dispose()}', 'Tensor(int64[1, 2], disposed)');
  });
}
