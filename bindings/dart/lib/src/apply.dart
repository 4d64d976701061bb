import 'dart:ffi';

import 'elements.dart';
import 'exception.dart';
import 'executor.dart';
import 'finalizer.dart';
import 'frame.dart';
import 'generated/c_api.dart' as c;
import 'generated/enums.dart';
import 'tape.dart';
import 'tensor.dart';

/// Runs an op, or records it if a tape is recording. Each input is a tensor, a
/// number, or null if it is left out.
///
/// A number takes the dtype of the widest tensor. An op that [widensIntegers]
/// computes on them in float64, so a number beside them keeps its precision.
List<Tensor> applyOp(
  Op op,
  List<Object?> inputs,
  List<int> ints,
  List<double> floats, {
  int results = 1,
  bool widensIntegers = false,
  Executor? executor,
}) {
  Tensor? beside;
  for (final input in inputs) {
    if (input is Tensor && (beside == null || _width(input) > _width(beside))) {
      beside = input;
    }
  }
  final owner = executor ?? beside?.executor ?? Executor.current;
  final literals = <int>[];
  int literal(Object number) {
    final isExact = widensIntegers && _width(beside!) < _floatingWidth;
    final (data, dtype) = packed([
      isExact && number is int ? number.toDouble() : number,
    ]);
    final handle = callForInt(
      (frame, out) => isExact
          ? c.capstanTensorCreate(
              owner.handle,
              dtype.code,
              nullptr,
              0,
              frame.bytes(data),
              data.lengthInBytes,
              out,
            )
          : c.capstanTensorLiteral(
              owner.handle,
              beside?.handle ?? 0,
              dtype.code,
              frame.bytes(data),
              out,
            ),
    );
    literals.add(handle);
    return handle;
  }

  try {
    return produce(owner, results, (frame, tape, out) {
      frame.keep(inputs);
      final handles = frame<Int64>(inputs.length);
      for (var i = 0; i < inputs.length; i++) {
        handles[i] = switch (inputs[i]) {
          null => 0,
          final Tensor tensor => operandHandle(tensor, owner),
          final number => literal(number),
        };
      }
      return c.capstanApply(
        owner.handle,
        tape,
        op.code,
        handles,
        inputs.length,
        frame.ints(ints),
        ints.length,
        frame.doubles(floats),
        floats.length,
        out,
        results,
      );
    });
  } finally {
    literals.forEach(freeHandle);
  }
}

const _floatingWidth = 4;

int _width(Tensor tensor) => switch (tensor.dtype) {
  DType.bool => 0,
  DType.uint8 => 1,
  DType.int32 => 2,
  DType.int64 => 3,
  DType.float16 || DType.bfloat16 => _floatingWidth,
  DType.float32 || DType.complex64 => _floatingWidth + 1,
  DType.float64 || DType.complex128 => _floatingWidth + 2,
};

/// The handle of an input. The library would call either mistake only an
/// invalid handle.
int operandHandle(Tensor tensor, Executor executor) {
  final handle = tensor.handle;
  if (!identical(tensor.executor, executor)) {
    throw ArgumentError('The tensor belongs to another executor');
  }
  if (tensor.tape != null && !identical(tensor.tape, recordingTape)) {
    throw StateError(
      'This is a value of a tape that is not recording. '
      'Tape.keep gives a tensor that each run fills with it.',
    );
  }
  return handle;
}

/// Makes a call that gives [count] tensors, or values of the recording tape.
List<Tensor> produce(
  Executor executor,
  int count,
  int Function(Frame frame, int tape, Pointer<Int64> out) call,
) => framed((frame) {
  final out = frame<Int64>(
    RangeError.checkValueInInterval(
      count,
      0,
      c.capstanMaxListLength,
      'results',
    ),
  );
  check(call(frame, recordingHandle(executor), out));
  return [
    for (var i = 0; i < count; i++)
      Tensor.adopt(executor, out[i], tape: recordingTape),
  ];
});
