package capstan;

import capstan.raw.CApi;
import java.nio.file.Path;

/** Trains a layer and all those inside it, with PyTorch's formulas and defaults. */
public final class Optimizer extends Resource {
  private static final double BETA1 = 0.9;
  private static final double BETA2 = 0.999;
  private static final double EPS = 1e-8;

  private final Layer model;

  private Optimizer(Layer model, Call.Query query) {
    super(model.owner(), model.turns().create(query));
    this.model = model;
  }

  /** Plain stochastic gradient descent. */
  public static Optimizer sgd(Layer model, double learningRate) {
    return sgd(model, learningRate, 0, false, 0);
  }

  /** Stochastic gradient descent with momentum and weight decay. */
  public static Optimizer sgd(
      Layer model, double learningRate, double momentum, boolean nesterov, double weightDecay) {
    return new Optimizer(model, (call, out) -> {
      return CApi.capstan_optimizer_sgd(
          call.executor(), call.id(model), learningRate, momentum, nesterov, weightDecay, out);
    });
  }

  /** Adam, without weight decay. */
  public static Optimizer adam(Layer model, double learningRate) {
    return adam(model, learningRate, BETA1, BETA2, EPS, 0, false);
  }

  /** Adam, with decoupled weight decay. */
  public static Optimizer adamW(Layer model, double learningRate, double weightDecay) {
    return adam(model, learningRate, BETA1, BETA2, EPS, weightDecay, true);
  }

  /** Adam with every setting, or AdamW if decoupled. */
  public static Optimizer adam(Layer model, double learningRate, double beta1, double beta2,
      double eps, double weightDecay, boolean decoupled) {
    return new Optimizer(model, (call, out) -> {
      return CApi.capstan_optimizer_adam(call.executor(), call.id(model), learningRate, beta1,
          beta2, eps, weightDecay, decoupled, out);
    });
  }

  /** Applies from the next step, on recorded tapes and in a running fit too. */
  public void setLearningRate(double rate) {
    turns().run(c -> CApi.capstan_optimizer_set_learning_rate(c.executor(), c.id(this), rate));
  }

  /** Limits the gradients' joint 2-norm in the steps recorded afterwards; 0 turns that off. */
  public void setClipNorm(double maxNorm) {
    turns().run(c -> CApi.capstan_optimizer_set_clip_norm(c.executor(), c.id(this), maxNorm));
  }

  /** Records a step on the tape whose value the loss is, and returns the loss. */
  public Tensor minimize(Tensor loss) {
    if (loss.tape() == null) {
      throw new IllegalArgumentException("the loss must be computed inside Tape.record");
    }
    turns().run(call -> {
      return CApi.capstan_optimizer_minimize(
          call.executor(), call.id(loss.tape()), call.id(this), call.id(loss));
    });
    return loss;
  }

  /** Sets up training on the samples along the first axis of two tensors: see {@link Fit#run}. */
  public Fit fit(Tensor inputs, Tensor targets, Loss loss) {
    if (!model.runsNatively()) {
      throw new UnsupportedOperationException(
          "fit cannot run a forward pass that is written in Java: record a step on a Tape");
    }
    return new Fit(this, inputs, targets, loss);
  }

  /** Copies of the model's tensors, this optimiser's state and the executor's random state. */
  public Archive checkpoint() {
    return model.checkpointWith(this);
  }

  /** Copies all of that back, or on any error nothing, so that training goes on bit for bit. */
  public void restore(Archive checkpoint) {
    model.restoreWith(this, checkpoint, false);
  }

  /** Writes a {@link #checkpoint} as a safetensors file. */
  public void save(Path file) {
    try (Archive checkpoint = checkpoint()) {
      checkpoint.write(file);
    }
  }

  /** Restores a file from {@link #save}. */
  public void load(Path file) {
    try (Archive checkpoint = owner().readArchive(file)) {
      restore(checkpoint);
    }
  }
}
