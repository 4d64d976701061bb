package capstan;

import capstan.raw.CApi;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;

/** Gathers an op's operands for the generated methods, and applies it. */
final class OpCall {
  private static final long[] NO_INTEGERS = {};
  private static final double[] NO_REALS = {};
  private static final int FLOATING_WIDTH = 4;

  private final Op op;
  /** Each is a Tensor, a Number or null. */
  private final List<Object> inputs = new ArrayList<>();
  private long[] integers = NO_INTEGERS;
  private double[] reals = NO_REALS;
  private Executor executor;
  private boolean widensIntegers;

  OpCall(Op op) {
    this.op = op;
  }

  OpCall on(Executor executor) {
    this.executor = executor;
    return this;
  }

  OpCall input(Object input) {
    return optionalInput(Objects.requireNonNull(input, "an input of the op is null"));
  }

  OpCall optionalInput(Object input) {
    if (input instanceof Tensor tensor) executor = tensor.executor();
    inputs.add(input);
    return this;
  }

  OpCall inputs(List<Tensor> tensors) {
    if (tensors.isEmpty()) throw new IllegalArgumentException(op + " needs at least one tensor");
    tensors.forEach(this::input);
    return this;
  }

  OpCall integers(long... values) {
    integers = Arrays.copyOf(integers, integers.length + values.length);
    System.arraycopy(values, 0, integers, integers.length - values.length, values.length);
    return this;
  }

  OpCall integer(long value) {
    return integers(value);
  }

  OpCall integer(boolean flag) {
    return integers(flag ? 1 : 0);
  }

  OpCall integer(DType dtype) {
    return integers(dtype.code());
  }

  OpCall real(double value) {
    reals = Arrays.copyOf(reals, reals.length + 1);
    reals[reals.length - 1] = value;
    return this;
  }

  /** The op computes on integers in float64, so a number beside them must keep its precision. */
  OpCall widenIntegers() {
    widensIntegers = true;
    return this;
  }

  Tensor result() {
    return results(1).getFirst();
  }

  <R> R results(int count, Function<List<Tensor>, R> gather) {
    return gather.apply(results(count));
  }

  /** One result for each index on an axis of the input. The library refuses a bad axis or count. */
  List<Tensor> resultsAlongAxis() {
    long axis = integers[0];
    long[] shape = ((Tensor) inputs.getFirst()).shape();
    boolean exists = -shape.length <= axis && axis < shape.length;
    long count = exists ? shape[Math.floorMod(axis, shape.length)] : 0;
    return results((int) Math.min(count, CApi.MAX_LIST_LENGTH));
  }

  List<Tensor> results(int count) {
    var tensors = new Tensor[inputs.size()];
    try {
      for (int i = 0; i < tensors.length; i++) {
        Object input = inputs.get(i);
        tensors[i] = input instanceof Number number ? literal(number) : (Tensor) input;
      }
      return apply(tensors, count);
    } finally {
      for (int i = 0; i < tensors.length; i++) {
        if (tensors[i] != null && inputs.get(i) instanceof Number) tensors[i].close();
      }
    }
  }

  Layer layer() {
    return Layer.create(executor, 1, (call, out) -> {
      return CApi.capstan_layer_op(call.executor(), op.code(), call.longs(integers),
          integers.length, call.doubles(reals), reals.length, out);
    });
  }

  /** A number takes the dtype of the widest tensor. */
  private Tensor literal(Number number) {
    Tensor beside = null;
    for (Object input : inputs) {
      if (input instanceof Tensor tensor && (beside == null || width(tensor) > width(beside))) {
        beside = tensor;
      }
    }
    if (widensIntegers && width(beside) < FLOATING_WIDTH) {
      return executor.tensor(
          DType.FLOAT64, MemorySegment.ofArray(new double[] {number.doubleValue()}));
    }
    return beside.literal(number);
  }

  private static int width(Tensor tensor) {
    return switch (tensor.dtype()) {
      case BOOL -> 0;
      case UINT8 -> 1;
      case INT32 -> 2;
      case INT64 -> 3;
      case FLOAT16, BFLOAT16 -> FLOATING_WIDTH;
      case FLOAT32, COMPLEX64 -> FLOATING_WIDTH + 1;
      case FLOAT64, COMPLEX128 -> FLOATING_WIDTH + 2;
    };
  }

  private List<Tensor> apply(Tensor[] tensors, int count) {
    Tape tape = executor.recording();
    return executor.newResults(tape, count, (call, out) -> {
      return CApi.capstan_apply(call.executor(), call.tapeOrNow(tape), op.code(),
          call.operands(tape, tensors), tensors.length, call.longs(integers), integers.length,
          call.doubles(reals), reals.length, out, count);
    });
  }
}
