package capstan;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import capstan.raw.CApi;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.function.Function;

/**
 * A row-major array whose dtype and shape never change. An op that a {@link Tape} records gives a
 * <em>value</em> instead: a Tensor without elements, which lasts as long as its tape.
 *
 * <p>In an array, a complex element is two numbers. One given to {@code write} or {@code read} must
 * match the dtype.
 */
public final class Tensor extends TensorOps {
  private record Type(DType dtype, long[] shape) {}

  private static final int MOST_SHOWN = 100;

  private final Tape tape;
  private volatile Type type;

  Tensor(Executor executor, long id, Tape tape) {
    super(executor, id, tape);
    this.tape = tape;
  }

  /** The executor that owns it. */
  public Executor executor() {
    return owner();
  }

  /** The type of its elements. */
  public DType dtype() {
    return type().dtype();
  }

  /** Its extents. */
  public long[] shape() {
    return type().shape().clone();
  }

  /** The count of its axes. */
  public int rank() {
    return type().shape().length;
  }

  /** The count of its elements. */
  public long size() {
    return sizeOf(type().shape());
  }

  /** The number as it would be beside this tensor, as in {@code x.literal(1).subtract(x)}. */
  public Tensor literal(Number value) {
    return executor().literal(this, value);
  }

  /** A new tensor with the same elements. */
  public Tensor copy() {
    return astype(dtype());
  }

  /** Copies a tensor of the same dtype and shape over this one: now, or on each run of a tape. */
  public void assign(Tensor source) {
    Tape recording = executor().recording();
    turns().run(call -> {
      return CApi.capstan_assign(call.executor(), call.tapeOrNow(recording), call.stored(this),
          call.operand(recording, source));
    });
  }

  /** Overwrites a float32 or complex64 tensor. */
  public void write(float[] elements) {
    expectArrayOf(DType.FLOAT32).write(MemorySegment.ofArray(elements));
  }

  /** Overwrites a float64 or complex128 tensor. */
  public void write(double[] elements) {
    expectArrayOf(DType.FLOAT64).write(MemorySegment.ofArray(elements));
  }

  /** Overwrites an int32 tensor. */
  public void write(int[] elements) {
    expectArrayOf(DType.INT32).write(MemorySegment.ofArray(elements));
  }

  /** Overwrites an int64 tensor. */
  public void write(long[] elements) {
    expectArrayOf(DType.INT64).write(MemorySegment.ofArray(elements));
  }

  /** Overwrites a uint8 tensor. */
  public void write(byte[] elements) {
    expectArrayOf(DType.UINT8).write(MemorySegment.ofArray(elements));
  }

  /** Overwrites a bool tensor. */
  public void write(boolean[] elements) {
    expectArrayOf(DType.BOOL).write(bytesOf(elements));
  }

  /** Overwrites a tensor of any dtype with exactly its bytes, in native order. */
  public void write(MemorySegment elements) {
    long bytes = elements.byteSize();
    turns().run(call -> {
      long id = call.stored(this);
      if (!elements.isNative() && turns().copiesAtOnce()) {
        return CApi.capstan_tensor_write_critical(call.executor(), id, elements, bytes);
      }
      return CApi.capstan_tensor_write(call.executor(), id, call.offHeap(elements), bytes);
    });
  }

  /** Copies a float32 or complex64 tensor to an array of its size, and returns that. */
  public float[] read(float[] out) {
    expectArrayOf(DType.FLOAT32).read(MemorySegment.ofArray(out));
    return out;
  }

  /** Copies a float64 or complex128 tensor to an array of its size, and returns that. */
  public double[] read(double[] out) {
    expectArrayOf(DType.FLOAT64).read(MemorySegment.ofArray(out));
    return out;
  }

  /** Copies an int32 tensor to an array of its size, and returns that. */
  public int[] read(int[] out) {
    expectArrayOf(DType.INT32).read(MemorySegment.ofArray(out));
    return out;
  }

  /** Copies an int64 tensor to an array of its size, and returns that. */
  public long[] read(long[] out) {
    expectArrayOf(DType.INT64).read(MemorySegment.ofArray(out));
    return out;
  }

  /** Copies a uint8 tensor to an array of its size, and returns that. */
  public byte[] read(byte[] out) {
    expectArrayOf(DType.UINT8).read(MemorySegment.ofArray(out));
    return out;
  }

  /** Copies a tensor of any dtype to a segment of exactly its bytes, and returns that. */
  public MemorySegment read(MemorySegment out) {
    if (out.isReadOnly()) throw new IllegalArgumentException("the segment is read-only");
    long bytes = out.byteSize();
    return turns().get(call -> {
      long id = call.stored(this);
      if (out.isNative()) {
        call.check(CApi.capstan_tensor_read(call.executor(), id, out, bytes));
      } else if (turns().copiesAtOnce()) {
        call.check(CApi.capstan_tensor_read_critical(call.executor(), id, out, bytes));
      } else {
        MemorySegment staged = call.allocate(bytes);
        call.check(CApi.capstan_tensor_read(call.executor(), id, staged, bytes));
        out.copyFrom(staged);
      }
      return out;
    });
  }

  /** A flat copy. This and its kin convert the elements as {@link #astype} does. */
  public float[] toFloatArray() {
    DType wanted = isComplex() ? DType.COMPLEX64 : DType.FLOAT32;
    return converted(wanted, x -> x.read(new float[x.arrayLength()]));
  }

  /** A flat copy. */
  public double[] toDoubleArray() {
    DType wanted = isComplex() ? DType.COMPLEX128 : DType.FLOAT64;
    return converted(wanted, x -> x.read(new double[x.arrayLength()]));
  }

  /** A flat copy. */
  public int[] toIntArray() {
    return converted(DType.INT32, x -> x.read(new int[x.arrayLength()]));
  }

  /** A flat copy. */
  public long[] toLongArray() {
    return converted(DType.INT64, x -> x.read(new long[x.arrayLength()]));
  }

  /** A flat copy as uint8, in which the byte -1 is 255. */
  public byte[] toByteArray() {
    return converted(DType.UINT8, x -> x.read(new byte[x.arrayLength()]));
  }

  /** Whether each element is non-zero. */
  public boolean[] toBooleanArray() {
    var bytes = new byte[Math.toIntExact(size())];
    converted(DType.BOOL, x -> x.read(MemorySegment.ofArray(bytes)));
    var elements = new boolean[bytes.length];
    for (int i = 0; i < bytes.length; i++) elements[i] = bytes[i] != 0;
    return elements;
  }

  /** Its one element, converted as by {@link #astype}. */
  public double doubleValue() {
    // A loss is read at each step, and needs no op.
    if (dtype() == DType.FLOAT32) return only(DType.FLOAT32, Tensor::toFloatArray)[0];
    return only(DType.FLOAT64, Tensor::toDoubleArray)[0];
  }

  /** Its one element, converted as by {@link #astype}. */
  public long longValue() {
    return only(DType.INT64, Tensor::toLongArray)[0];
  }

  /** Whether its one element is non-zero. */
  public boolean booleanValue() {
    return only(DType.BOOL, Tensor::toBooleanArray)[0];
  }

  /**
   * The tensor's own memory, to read or write between calls on its executor. It is valid for as
   * long as the arena is, even if the tensor or the executor is closed first.
   */
  @SuppressWarnings("restricted")
  public MemorySegment view(Arena arena) {
    return turns().get(call -> {
      MemorySegment data = call.allocate(ADDRESS.byteSize());
      MemorySegment bytes = call.allocate(Long.BYTES);
      long id = call.stored(this);
      long hold = call.numbers(
          1, (c, out) -> CApi.capstan_tensor_hold_memory(c.executor(), id, data, bytes, out))[0];
      try {
        return data.get(ADDRESS, 0)
            .reinterpret(bytes.get(JAVA_LONG, 0), arena, _ -> CApi.capstan_release_memory(hold));
      } catch (RuntimeException unusableArena) {
        CApi.capstan_release_memory(hold);
        throw unusableArena;
      }
    });
  }

  /** Its CUDA pointer, cl_mem or address, valid while this tensor is open and reachable. */
  public MemorySegment devicePointer() {
    return MemorySegment.ofAddress(turns().number(
        (call,
            out) -> CApi.capstan_tensor_device_pointer(call.executor(), call.stored(this), out)));
  }

  @Override
  public boolean isOpen() {
    return tape == null ? super.isOpen() : tape.isOpen();
  }

  /** Its type and, if they are few, its elements in a row. */
  @Override
  public String toString() {
    if (!isOpen()) return "Tensor(closed)";
    boolean isShown = tape == null && size() <= MOST_SHOWN;
    return "Tensor(" + typeText() + (isShown ? ", " + elementsText() : "") + ")";
  }

  /** Null unless it is a value. */
  Tape tape() {
    return tape;
  }

  @Override
  String kind() {
    return tape == null ? super.kind() : "Tape of this value";
  }

  static long sizeOf(long[] shape) {
    long size = 1;
    for (long extent : shape) size *= extent;
    return size;
  }

  static MemorySegment bytesOf(boolean[] elements) {
    var bytes = new byte[elements.length];
    for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) (elements[i] ? 1 : 0);
    return MemorySegment.ofArray(bytes);
  }

  private Type type() {
    openId();
    if (type == null) type = turns().get(this::askType);
    return type;
  }

  private Type askType(Call call) {
    long id = call.id(this);
    MemorySegment dtype = call.allocate(Integer.BYTES);
    MemorySegment rank = call.allocate(Integer.BYTES);
    call.check(CApi.capstan_tensor_dtype(call.executor(), id, dtype));
    long[] extents = call.numbers(CApi.MAX_RANK,
        (c, out) -> CApi.capstan_tensor_shape(c.executor(), id, out, CApi.MAX_RANK, rank));
    return new Type(
        DType.of(dtype.get(JAVA_INT, 0)), Arrays.copyOf(extents, rank.get(JAVA_INT, 0)));
  }

  private String typeText() {
    return dtype() + Arrays.toString(shape());
  }

  private String elementsText() {
    return switch (dtype()) {
      case BOOL -> Arrays.toString(toBooleanArray());
      case UINT8, INT32, INT64 -> Arrays.toString(toLongArray());
      case FLOAT16, BFLOAT16, FLOAT32, COMPLEX64 -> Arrays.toString(toFloatArray());
      case FLOAT64, COMPLEX128 -> Arrays.toString(toDoubleArray());
    };
  }

  private boolean isComplex() {
    return itemType() != dtype();
  }

  /** The dtype of an array's items: a complex element is two of them. */
  private DType itemType() {
    if (dtype() == DType.COMPLEX64) return DType.FLOAT32;
    return dtype() == DType.COMPLEX128 ? DType.FLOAT64 : dtype();
  }

  private int arrayLength() {
    return Math.toIntExact(isComplex() ? 2 * size() : size());
  }

  private Tensor expectArrayOf(DType items) {
    if (itemType() == items) return this;
    throw new IllegalArgumentException(
        typeText() + " does not match an array of " + items + ": convert it with astype");
  }

  private <A> A only(DType wanted, Function<Tensor, A> toArray) {
    if (size() != 1) throw new IllegalStateException(typeText() + " is not one number");
    return converted(wanted, toArray);
  }

  private <A> A converted(DType wanted, Function<Tensor, A> toArray) {
    if (dtype() == wanted) return toArray.apply(this);
    try (Tensor copy = executor().withRecording(null, () -> astype(wanted))) {
      return toArray.apply(copy);
    }
  }
}
