import 'dart:ffi';
import 'dart:typed_data';

import 'apply.dart';
import 'elements.dart';
import 'exception.dart';
import 'executor.dart';
import 'finalizer.dart';
import 'frame.dart';
import 'generated/c_api.dart' as c;
import 'generated/enums.dart';
import 'generated/ops.dart' as ops;
import 'heap.dart';
import 'resource.dart';
import 'tape.dart';

/// A row-major array, whose dtype and shape never change.
///
/// The right side of an operator is a tensor or a number. `==` is identity;
/// `equal` compares elements.
final class Tensor extends Resource {
  /// Copies [values]: a number, nested lists of numbers, or a typed list.
  ///
  /// A typed list that has a dtype keeps it. Otherwise `double`s give float32,
  /// `int`s int64, `bool`s bool and [Complex] numbers complex64. A [dtype]
  /// converts as `astype` does, and a [shape] replaces the lists' own.
  factory Tensor(
    Object values, {
    List<int>? shape,
    DType? dtype,
    Executor? executor,
  }) {
    final given = flattened(values);
    final count = given.data.lengthInBytes ~/ given.dtype.bytesPerElement;
    if (shape != null && shape.fold(1, (a, b) => a * b) != count) {
      // The library would speak of bytes, and of the dtype before conversion.
      throw CapstanException(
        Status.shapeMismatch,
        '$count elements do not fit the shape $shape',
      );
    }
    final copy = Tensor.fromBytes(
      given.data,
      given.dtype,
      shape ?? given.shape,
      executor: executor,
    );
    dtype ??= switch (given.dtype) {
      DType.float64 when values is! Float64List => DType.float32,
      DType.complex128 => DType.complex64,
      final same => same,
    };
    if (dtype == copy.dtype) return copy;
    try {
      return copy._convertedNow(dtype);
    } finally {
      copy.dispose();
    }
  }

  /// Copies the bytes of [data] as they are, whatever its own type.
  factory Tensor.fromBytes(
    TypedData data,
    DType dtype,
    List<int> shape, {
    Executor? executor,
  }) {
    final owner = executor ?? Executor.current;
    // The library takes no bytes at a null address to mean zeros, so an empty
    // list must have a real address.
    final length = data.lengthInBytes;
    final bytes = length == 0 ? Uint8List(1) : Uint8List.sublistView(data);
    final handle = callForInt(
      (frame, out) => c.capstanTensorCreateLeaf(
        owner.handle,
        dtype.code,
        frame.ints(shape),
        shape.length,
        bytes.address.cast(),
        length,
        out,
      ),
    );
    return Tensor.adopt(owner, handle);
  }

  /// A tensor to write to. Unlike `full`, this is never recorded.
  factory Tensor.zeros(
    List<int> shape, {
    DType dtype = DType.float32,
    Executor? executor,
  }) {
    final owner = executor ?? Executor.current;
    final handle = callForInt(
      (frame, out) => c.capstanTensorCreate(
        owner.handle,
        dtype.code,
        frame.ints(shape),
        shape.length,
        nullptr,
        0,
        out,
      ),
    );
    return Tensor.adopt(owner, handle);
  }

  /// Takes over a handle from the C API: a tensor's, or a value's of [tape].
  factory Tensor.adopt(Executor executor, int handle, {Tape? tape}) => framed((
    frame,
  ) {
    final owner = executor.handle;
    final code = frame<Int32>(), rank = frame<Int32>();
    final extents = frame<Int64>(c.capstanMaxRank);
    check(c.capstanTensorDtype(owner, handle, code));
    check(c.capstanTensorShape(owner, handle, extents, c.capstanMaxRank, rank));
    final shape = Int64List(rank.value);
    var size = 1;
    for (var axis = 0; axis < shape.length; axis++) {
      size *= shape[axis] = extents[axis];
    }
    final dtype = DType.fromCode(code.value);
    return Tensor._(handle, executor, tape, dtype, shape, size);
  });

  Tensor._(
    super.handle,
    this.executor,
    this.tape,
    this.dtype,
    this._shape,
    this.size,
  ) : super(
        owner: tape ?? executor,
        bytes: tape == null ? size * dtype.bytesPerElement : 0,
      );

  final Executor executor;

  /// The tape that this is a value of. A value has no elements to read.
  final Tape? tape;

  final DType dtype;

  /// The number of elements.
  final int size;

  final Int64List _shape;

  List<int> get shape => _shape.asUnmodifiableView();

  int get rank => _shape.length;

  /// The length of [axis], which counts from the end if it is negative.
  int extent(int axis) {
    RangeError.checkValueInInterval(axis, -rank, rank - 1, 'axis');
    return _shape[axis % rank];
  }

  /// Its CUDA pointer, its `cl_mem` or its address, valid while it lives.
  Pointer<Void> get devicePointer => callForPointer(
    (out) => c.capstanTensorDevicePointer(executor.handle, _stored, out),
  );

  // Elements in and out.

  /// Overwrites it at once from a list of the type that [view] gives, or from
  /// a [ByteData].
  void write(TypedData data) {
    final bytes = bytesOf(data, dtype);
    check(
      c.capstanTensorWriteLeaf(
        executor.handle,
        _stored,
        bytes.address.cast(),
        bytes.length,
      ),
    );
  }

  /// Copies it into a list of the type that [view] gives, or a [ByteData].
  void readInto(TypedData out) {
    final bytes = bytesOf(out, dtype);
    // Throws for an unmodifiable list, which native code would not notice.
    if (bytes.isNotEmpty) bytes[0] = bytes[0];
    check(
      c.capstanTensorReadLeaf(
        executor.handle,
        _stored,
        bytes.address.cast(),
        bytes.length,
      ),
    );
  }

  /// Its own memory, without a copy: a change to either shows in the other. The
  /// list stays valid after the tensor and its executor are disposed.
  ///
  /// [T] is the typed list of its dtype. Complex numbers are pairs of floats,
  /// bools are a [Uint8List] of 0 and 1, and 16-bit floats a [Uint16List]. Do
  /// not touch a view while a fit uses the tensor.
  T view<T extends TypedData>() => framed((frame) {
    final memory = frame<Pointer<Void>>();
    final bytes = frame<Int64>(), hold = frame<Int64>();
    check(
      c.capstanTensorHoldMemory(executor.handle, _stored, memory, bytes, hold),
    );
    final held = memory.value.cast<Uint8>().asTypedList(
      bytes.value,
      finalizer: finalizeAddress,
      token: Pointer.fromAddress(hold.value),
    );
    final list = listOver(held.buffer, dtype);
    if (list is T) return list;
    throw ArgumentError('A $T does not hold ${dtype.name}');
  });

  /// A flat copy. This and its kin convert the elements as `astype` does.
  Float32List toFloat32List() => _flatCopy(DType.float32, Float32List.new);

  Float64List toFloat64List() => _flatCopy(DType.float64, Float64List.new);

  Int32List toInt32List() => _flatCopy(DType.int32, Int32List.new);

  Int64List toInt64List() => _flatCopy(DType.int64, Int64List.new);

  Uint8List toUint8List() => _flatCopy(DType.uint8, Uint8List.new);

  /// Nested lists of `double`, `int`, `bool` or [Complex]. At rank 0 it is a
  /// list of the one element.
  List<Object> toList() =>
      nested(_leaves(), rank == 0 ? const [1] : _shape) as List<Object>;

  /// Its only element.
  double toDouble() => dtype == DType.float32
      ? _single(dtype, Float32List(1)).first
      : _single(DType.float64, Float64List(1)).first;

  /// Its only element, truncated.
  int toInt() => _single(DType.int64, Int64List(1)).first;

  /// Whether its only element is not zero.
  bool toBool() => _single(DType.bool, Uint8List(1)).first != 0;

  /// A new tensor with the same elements.
  Tensor copy() => ops.astype(this, dtype);

  /// Copies [source] over it: now, or if a tape is recording, on each run.
  void assign(Tensor source) => check(
    c.capstanAssign(
      executor.handle,
      recordingHandle(executor),
      _stored,
      operandHandle(source, executor),
    ),
  );

  // Operators. Dart's `~/` and `%` round otherwise than the library does, so
  // those are left to `floorDivide` and `remainder`.

  Tensor operator +(Object other) => ops.add(this, other);
  Tensor operator -(Object other) => ops.subtract(this, other);
  Tensor operator *(Object other) => ops.multiply(this, other);
  Tensor operator /(Object other) => ops.divide(this, other);
  Tensor operator -() => ops.negative(this);
  Tensor operator <(Object other) => ops.less(this, other);
  Tensor operator <=(Object other) => ops.lessEqual(this, other);
  Tensor operator >(Object other) => ops.greater(this, other);
  Tensor operator >=(Object other) => ops.greaterEqual(this, other);
  Tensor operator &(Object other) => ops.bitwiseAnd(this, other);
  Tensor operator |(Object other) => ops.bitwiseOr(this, other);
  Tensor operator ^(Object other) => ops.bitwiseXor(this, other);
  Tensor operator ~() => ops.bitwiseInvert(this);
  Tensor operator <<(Object other) => ops.bitwiseLeftShift(this, other);
  Tensor operator >>(Object other) => ops.bitwiseRightShift(this, other);

  /// A copy of one slice of the first axis. A negative index counts back.
  Tensor operator [](int index) {
    RangeError.checkValueInInterval(index, -extent(0), extent(0) - 1, 'index');
    final position = Tensor(index, executor: executor);
    try {
      return ops.take(this, position);
    } finally {
      position.dispose();
    }
  }

  @override
  String toString() {
    const mostShown = 100;
    final contents = isDisposed
        ? ', disposed'
        : tape != null
        ? ', on a tape'
        : size == 0 || size > mostShown
        ? ''
        : ', ${nested(_leaves(), _shape)}';
    return 'Tensor(${dtype.name}$_shape$contents)';
  }

  /// Its handle, where a tape's value will not do.
  int get _stored {
    if (tape == null) return handle;
    throw StateError(
      'A value of a tape has no elements. '
      'Tape.keep gives a tensor that each run fills with it.',
    );
  }

  Tensor _convertedNow(DType wanted) =>
      withRecording(null, () => ops.astype(this, wanted));

  T _flatCopy<T extends TypedData>(DType wanted, T Function(int) newList) {
    const largeBytes = 1 << 20;
    final bytes = size * wanted.bytesPerElement;
    return _copied(
      wanted,
      bytes < largeBytes
          ? newList(size)
          : listOver(largeBuffer(bytes), wanted) as T,
    );
  }

  T _copied<T extends TypedData>(DType wanted, T out) {
    final source = wanted == dtype ? this : _convertedNow(wanted);
    try {
      source.readInto(out);
      return out;
    } finally {
      if (!identical(source, this)) source.dispose();
    }
  }

  T _single<T extends TypedData>(DType wanted, T out) {
    if (size == 1) return _copied(wanted, out);
    throw StateError('A tensor of shape $_shape is not one number');
  }

  List<Object> _leaves() {
    switch (dtype) {
      case DType.bool:
        return [for (final bit in _copied(dtype, Uint8List(size))) bit != 0];
      case DType.uint8 || DType.int32 || DType.int64:
        return toInt64List();
      case DType.float16 || DType.bfloat16 || DType.float32 || DType.float64:
        return toFloat64List();
      case DType.complex64 || DType.complex128:
        final parts = _copied(DType.complex128, Float64List(2 * size));
        return [
          for (var i = 0; i < size; i++)
            (real: parts[2 * i], imag: parts[2 * i + 1]),
        ];
    }
  }
}
