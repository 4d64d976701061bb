import 'dart:ffi';
import 'dart:math' as math;

import 'exception.dart';
import 'frame.dart';
import 'generated/c_api.dart' as c;
import 'generated/enums.dart';
import 'library.dart';
import 'resource.dart';
import 'tape.dart';
import 'tensor.dart';

/// Runs ops on one back end, and owns tensors, layers and the like. Disposing
/// it disposes them all.
final class Executor extends Resource {
  /// [backend] is `auto`, `cpu`, `opencl`, `cuda`, or a plug-in's name or
  /// absolute path. By default it is `CAPSTAN_BACKEND`, or else `auto`.
  ///
  /// [device] is a place in that back end's list. [threads] defaults to one a
  /// core, and [memoryLimit] bounds [bytesInUse]. [queue] is a `cudaStream_t`
  /// or an in-order `cl_command_queue` of your own. [providers] lists the only
  /// libraries that may do linear algebra, as `eigen`, or those that may not,
  /// as `-lapack`.
  Executor({
    String? backend,
    int device = 0,
    int? threads,
    int? memoryLimit,
    Pointer<Void>? queue,
    List<String>? providers,
  }) : super(
         bytes: _typicalBytes,
         callForInt((frame, out) {
           startLibrary();
           final options = frame<c.CapstanExecutorOptions>();
           options.ref
             ..size = sizeOf<c.CapstanExecutorOptions>()
             ..device = checkedInt32(device, 'device')
             ..threads = checkedInt32(threads ?? 0, 'threads')
             ..debug = 0
             ..memoryLimit = memoryLimit ?? 0
             ..backend = frame.string(backend)
             ..queue = queue ?? nullptr
             ..providers = frame.string(providers?.join(','));
           return c.capstanExecutorCreate(options, out);
         }),
       );

  // Its threads' stacks and workspaces, which the library does not count.
  static const _typicalBytes = 1 << 20;
  static Executor? _default;

  /// The executor of whatever is made without naming one: that of the tape that
  /// is recording, or else this isolate's default, which is made on first use.
  static Executor get current {
    if (recordingTape case final tape?) return tape.executor;
    if (_default case final executor? when !executor.isDisposed) {
      return executor;
    }
    final made = Executor();
    leaveAllScopes(made);
    return _default = made;
  }

  /// Replaces this isolate's default, until [executor] is disposed.
  static set current(Executor executor) => _default = executor;

  /// The bytes of its tensors and of its tapes' temporaries.
  int get bytesInUse =>
      callForInt((_, out) => c.capstanBytesInUse(handle, out));

  /// One line, such as `backend=cpu target=avx2 threads=4`.
  String describe() =>
      callForString((_, out) => c.capstanDescribeExecutor(handle, out));

  /// Which provider would do the main work of [op] on [inputs]: `capstan`,
  /// `eigen`, `lapack` or this executor's back end. It runs nothing.
  String providerOf(Op op, List<Tensor?> inputs) => callForString(
    (frame, out) => c.capstanDescribeProvider(
      handle,
      op.code,
      frame.handles(inputs),
      inputs.length,
      out,
    ),
  );

  /// Restarts its random numbers, from which new layers draw their weights too.
  void seed(int seed) => check(c.capstanSetSeed(handle, seed));

  /// Waits for the work on its device, and throws if any of it failed.
  void synchronize() => check(c.capstanSynchronize(handle));

  /// Runs [body], and describes the time that each kernel took meanwhile.
  String profile(void Function() body) {
    check(c.capstanSetProfiling(handle, true));
    try {
      body();
      return callForString((_, out) => c.capstanDescribeProfile(handle, out));
    } finally {
      if (!isDisposed) c.capstanSetProfiling(handle, false);
    }
  }

  /// Its stream, queue or library handle, which it goes on owning.
  Pointer<Void> nativeHandle(NativeHandle kind) =>
      callForPointer((out) => c.capstanNativeHandle(handle, kind.code, out));
}

/// Frees every executor in the process, and so stops every fit.
///
/// Call it first in a Flutter app's `main`, to clear up after a hot restart.
void shutDown() {
  startLibrary();
  Executor._default?.dispose();
  check(c.capstanShutDown());
}

/// A call that makes an object on an executor, and returns a status.
typedef Create = int Function(Frame frame, int executor, Pointer<Int64> out);

/// A resource that one call makes on an executor.
abstract base class ExecutorResource extends Resource {
  ExecutorResource(Executor? executor, Create create)
    : this._measure(executor ?? Executor.current, create);

  ExecutorResource._measure(Executor executor, Create create)
    : this._adopt(
        executor,
        executor.bytesInUse,
        callForInt((frame, out) => create(frame, executor.handle, out)),
      );

  ExecutorResource._adopt(this.executor, int bytesBefore, super.handle)
    : super(
        owner: executor,
        bytes: math.max(0, executor.bytesInUse - bytesBefore),
      );

  final Executor executor;
}
