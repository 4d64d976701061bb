import 'apply.dart';
import 'exception.dart';
import 'executor.dart';
import 'generated/c_api.dart' as c;
import 'layer.dart';
import 'tape.dart';
import 'tensor.dart';

/// Trains a layer and those inside it, by PyTorch's formulas.
sealed class Optimizer extends ExecutorResource {
  Optimizer._(this.model, Create create) : super(model.executor, create);

  /// The layer that it trains.
  final Layer model;

  /// Applies from the next step, on recorded tapes and running fits too.
  void setLearningRate(double rate) =>
      check(c.capstanOptimizerSetLearningRate(executor.handle, handle, rate));

  /// Bounds the gradients' joint 2-norm in the steps that are recorded from now
  /// on. Null turns that off.
  void setClipNorm(double? maxNorm) => check(
    c.capstanOptimizerSetClipNorm(executor.handle, handle, maxNorm ?? 0),
  );

  /// Records one step: the gradients of [loss], and the parameters' updates.
  void minimize(Tensor loss) {
    if (recordingTape == null) {
      throw StateError('Call minimize inside Tape.record, with its loss');
    }
    check(
      c.capstanOptimizerMinimize(
        executor.handle,
        recordingHandle(executor),
        handle,
        operandHandle(loss, executor),
      ),
    );
  }
}

/// Stochastic gradient descent.
final class Sgd extends Optimizer {
  Sgd(
    Layer model, {
    required double learningRate,
    double momentum = 0,
    bool nesterov = false,
    double weightDecay = 0,
  }) : super._(
         model,
         (_, e, out) => c.capstanOptimizerSgd(
           e,
           model.handle,
           learningRate,
           momentum,
           nesterov,
           weightDecay,
           out,
         ),
       );
}

/// Adam, or AdamW if `decoupled`.
final class Adam extends Optimizer {
  Adam(
    Layer model, {
    double learningRate = 1e-3,
    double beta1 = 0.9,
    double beta2 = 0.999,
    double eps = 1e-8,
    double weightDecay = 0,
    bool decoupled = false,
  }) : super._(
         model,
         (_, e, out) => c.capstanOptimizerAdam(
           e,
           model.handle,
           learningRate,
           beta1,
           beta2,
           eps,
           weightDecay,
           decoupled,
           out,
         ),
       );
}
