package capstan;

import capstan.raw.CApi;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;

/** A model or a part of one, with its parameters. {@link Executor#layers} makes them. */
public final class Layer extends Resource {
  /** A forward pass that is written in Java, and the layers that it calls. */
  record JavaForward(UnaryOperator<Tensor> function, List<Layer> parts) {}

  private final int resultCount;
  /** Null if the library runs it. */
  private final JavaForward inJava;

  Layer(Executor executor, int resultCount, JavaForward inJava, Call.Query create) {
    super(executor, executor.turns().create(create));
    this.resultCount = resultCount;
    this.inJava = inJava;
  }

  /** Its first result: now, or as a value while a tape records. An optional input may be null. */
  public Tensor forward(Tensor... inputs) {
    return forward(inputs, 1).getFirst();
  }

  /** All its results, such as an LSTM's output and its two states. */
  public List<Tensor> forwardAll(Tensor... inputs) {
    return forward(inputs, resultCount);
  }

  /** Sets train mode, which layers start in, or eval mode, here and in all the layers inside. */
  public void setTraining(boolean training) {
    turns().run(call -> CApi.capstan_layer_set_training(call.executor(), call.id(this), training));
  }

  /** Freezes or thaws a parameter ("0.bias"), an inner layer ("0") or all (""), for later steps. */
  public void setFrozen(String name, boolean frozen) {
    turns().run(
        c -> CApi.capstan_layer_set_frozen(c.executor(), c.id(this), c.string(name), frozen));
  }

  /** Makes a real floating-point tensor a parameter, to be trained and saved with the others. */
  public void addParameter(String name, Tensor tensor) {
    turns().run(call -> {
      return CApi.capstan_layer_add_parameter(
          call.executor(), call.id(this), call.string(name), call.stored(tensor));
    });
  }

  /** Its own parameters and buffers, not copies, under names such as "0.weight". */
  public Archive state() {
    return owner().newArchive((c, out) -> CApi.capstan_layer_state(c.executor(), c.id(this), out));
  }

  /** Copies of its parameters and buffers. */
  public Archive checkpoint() {
    return checkpointWith(null);
  }

  /** Copies tensors back, or on any error none. The archive may have others if allowExtra. */
  public void restore(Archive checkpoint, boolean allowExtra) {
    restoreWith(null, checkpoint, allowExtra);
  }

  /** Writes a checkpoint as a safetensors file. */
  public void save(Path file) {
    try (Archive checkpoint = checkpoint()) {
      checkpoint.write(file);
    }
  }

  /** Restores a safetensors file that has just this layer's tensors. */
  public void load(Path file) {
    try (Archive checkpoint = owner().readArchive(file)) {
      restore(checkpoint, false);
    }
  }

  static Layer create(Executor executor, int resultCount, Call.Query query) {
    return new Layer(executor, resultCount, null, query);
  }

  boolean runsNatively() {
    return inJava == null;
  }

  @Override
  List<Layer> parts() {
    return runsNatively() ? List.of() : inJava.parts();
  }

  Archive checkpointWith(Optimizer optimizer) {
    return owner().newArchive((call, out) -> {
      return CApi.capstan_checkpoint_create(
          call.executor(), call.id(this), call.idOrZero(optimizer), out);
    });
  }

  void restoreWith(Optimizer optimizer, Archive checkpoint, boolean allowExtra) {
    turns().run(call -> {
      return CApi.capstan_checkpoint_restore(call.executor(), call.id(checkpoint), call.id(this),
          call.idOrZero(optimizer), allowExtra);
    });
  }

  private List<Tensor> forward(Tensor[] inputs, int count) {
    if (!runsNatively()) {
      openId();
      if (inputs.length != 1) throw new IllegalArgumentException("this layer takes one input");
      return List.of(inJava.function().apply(inputs[0]));
    }
    Tape tape = owner().recording();
    return owner().newResults(tape, count, (call, out) -> {
      return CApi.capstan_layer_forward(call.executor(), call.tapeOrNow(tape), call.id(this),
          call.operands(tape, inputs), inputs.length, out, count);
    });
  }
}
