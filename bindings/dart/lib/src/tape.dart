import 'apply.dart';
import 'exception.dart';
import 'executor.dart';
import 'frame.dart';
import 'generated/c_api.dart' as c;
import 'tensor.dart';

/// The tape whose [Tape.record] is under way in this isolate.
Tape? get recordingTape => _recording;
Tape? _recording;

/// What the C API takes as the tape of a call on [executor].
int recordingHandle(Executor executor) {
  final tape = _recording;
  if (tape == null) return c.capstanNow;
  if (identical(tape.executor, executor)) return tape.handle;
  throw ArgumentError('The tape that is recording belongs to another executor');
}

/// Runs [body] with ops going to [tape], or running at once if that is null.
T withRecording<T>(Tape? tape, T Function() body) {
  final outer = _recording;
  _recording = tape;
  try {
    return body();
  } finally {
    _recording = outer;
  }
}

/// Ops that are recorded once, compiled together, and run many times.
final class Tape extends ExecutorResource {
  Tape({Executor? executor})
    : super(executor, (_, executor, out) => c.capstanTapeCreate(executor, out));

  Tape._once(Executor? executor)
    : super(
        executor,
        (_, executor, out) => c.capstanTapeCreateOnce(executor, out),
      );

  /// Records the ops, layers, assignments and launches of [body] instead of
  /// running them. Their results are *values*, with a dtype and a shape but no
  /// elements. Each run reads the tensors that they name afresh.
  T record<T>(T Function() body) {
    final result = withRecording(this, body);
    if (result is Future) {
      throw ArgumentError('The body of a recording must be synchronous');
    }
    return result;
  }

  /// A new tensor that each run fills with [value]. It holds zeros until then.
  Tensor keep(Tensor value) => Tensor.adopt(
    executor,
    callForInt(
      (_, out) => c.capstanTapeKeep(executor.handle, handle, value.handle, out),
    ),
  );

  /// Records the gradient of the one-element [loss] with respect to each of
  /// [inputs]. They are values: keep them, or compute with them.
  List<Tensor> gradients(Tensor loss, List<Tensor> inputs) => record(
    () => produce(
      executor,
      inputs.length,
      (frame, tape, out) => c.capstanTapeGradients(
        executor.handle,
        tape,
        loss.handle,
        frame.handles(inputs),
        inputs.length,
        out,
      ),
    ),
  );

  /// Runs what its kept values and its assignments need.
  void run() => check(c.capstanTapeRun(executor.handle, handle));

  /// The kernels that it compiles to.
  String describe() => callForString(
    (_, out) => c.capstanTapeDescribe(executor.handle, handle, out),
  );
}

/// The one-element result of [loss], and its gradient for each of [inputs].
///
/// Each call records afresh, so a [Tape] of your own is quicker in a loop.
/// While one is recording, this adds to it and gives values.
({Tensor value, List<Tensor> gradients}) valueAndGradients(
  Tensor Function() loss,
  List<Tensor> inputs,
) {
  if (_recording case final tape?) {
    final value = loss();
    return (value: value, gradients: tape.gradients(value, inputs));
  }
  final tape = Tape._once(inputs.firstOrNull?.executor);
  try {
    final recorded = tape.record(() => valueAndGradients(loss, inputs));
    final value = tape.keep(recorded.value);
    final gradients = recorded.gradients.map(tape.keep).toList();
    tape.run();
    return (value: value, gradients: gradients);
  } finally {
    tape.dispose();
  }
}
