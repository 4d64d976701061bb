import 'dart:async';
import 'dart:ffi';
import 'dart:isolate';

import 'containers.dart';
import 'exception.dart';
import 'frame.dart';
import 'generated/c_api.dart' as c;
import 'generated/enums.dart';
import 'optimizer.dart';
import 'resource.dart';
import 'tensor.dart';

/// What a fit minimises, as a mean over each batch.
enum Loss {
  mse(Op.mseLoss),
  l1(Op.l1Loss),

  /// Of logits, against integer classes or probabilities.
  crossEntropy(Op.crossEntropy),
  bceWithLogits(Op.bceWithLogits);

  const Loss(this._op);

  final Op _op;
}

/// How far a fit has come.
final class FitProgress {
  FitProgress._(c.CapstanProgress polled)
    : epochs = polled.epochs,
      steps = polled.steps,
      allSteps = polled.allSteps,
      loss = polled.loss,
      epochLoss = polled.epochLoss;

  /// The epochs and the steps that this fit has finished.
  final int epochs, steps;

  /// The steps that it will take unless it is cancelled.
  final int allSteps;

  /// The last step's loss.
  final double loss;

  /// The mean loss over the last step's epoch so far.
  final double epochLoss;

  /// From 0 to 1.
  double get fraction => allSteps == 0 ? 1 : steps / allSteps;

  @override
  String toString() =>
      'step $steps of $allSteps, loss ${epochLoss.toStringAsPrecision(4)}';
}

extension OptimizerFit on Optimizer {
  /// Trains its layer on the samples along the first axis of two tensors.
  ///
  /// Listening starts the fit in another isolate. The stream reports at most
  /// once an [interval], and once more at the end. Pausing it skips reports,
  /// but does not pause the fit.
  ///
  /// Cancelling stops the fit before its next step, and completes once it has
  /// stopped. The next fit on as many samples first finishes that epoch.
  Stream<FitProgress> fit(
    Tensor inputs,
    Tensor targets, {
    required Loss loss,
    int epochs = 1,
    int batchSize = 32,
    bool shuffle = true,
    Duration interval = const Duration(milliseconds: 100),
  }) {
    if (!runsNatively(model)) {
      throw UnsupportedError(
        'fit cannot run a forward pass that is written in Dart: '
        'record a step on a Tape',
      );
    }
    final reports = StreamController<FitProgress>();

    // As Finalizables, the optimiser and the tensors live until this ends.
    Future<void> run(_Monitor monitor) async {
      var reported = 0;
      final timer = Timer.periodic(interval, (_) {
        final progress = monitor.poll();
        if (reports.isPaused || progress.steps == reported) return;
        reported = progress.steps;
        if (progress.steps < progress.allSteps) reports.add(progress);
      });
      try {
        await _fitInAnotherIsolate((
          executor: executor.handle,
          optimizer: handle,
          inputs: inputs.handle,
          targets: targets.handle,
          monitor: monitor.handle,
          loss: loss._op,
          epochs: epochs,
          batchSize: batchSize,
          shuffle: shuffle,
        ));
        reports.add(monitor.poll());
      } catch (error, trace) {
        // Once cancelled, the stream drops this, as it should.
        reports.addError(error, trace);
      } finally {
        timer.cancel();
        monitor.dispose();
        unawaited(reports.close());
      }
    }

    reports.onListen = () {
      final monitor = _Monitor();
      final finished = run(monitor);
      reports.onCancel = () {
        if (!monitor.isDisposed) monitor.cancel();
        return finished;
      };
    };
    return reports.stream;
  }
}

typedef _Job = ({
  int executor,
  int optimizer,
  int inputs,
  int targets,
  int monitor,
  Op loss,
  int epochs,
  int batchSize,
  bool shuffle,
});

// At the top level, so that the closure captures nothing that cannot be sent.
Future<void> _fitInAnotherIsolate(_Job job) => Isolate.run(
  debugName: 'capstan fit',
  () => callChecked((frame) {
    final options = frame<c.CapstanFitOptions>();
    options.ref
      ..size = sizeOf<c.CapstanFitOptions>()
      ..loss = job.loss.code
      ..batchSize = job.batchSize
      ..epochs = job.epochs
      ..monitor = job.monitor
      ..shuffle = job.shuffle ? 1 : 0;
    return c.capstanFit(
      job.executor,
      job.optimizer,
      job.inputs,
      job.targets,
      options,
    );
  }),
);

/// Its calls never wait for a step.
final class _Monitor extends Resource {
  _Monitor() : super(callForInt((_, out) => c.capstanMonitorCreate(out))) {
    leaveAllScopes(this);
  }

  FitProgress poll() => framed((frame) {
    final progress = frame<c.CapstanProgress>();
    progress.ref.size = sizeOf<c.CapstanProgress>();
    check(c.capstanMonitorPoll(handle, progress));
    return FitProgress._(progress.ref);
  });

  void cancel() => check(c.capstanMonitorCancel(handle));
}
