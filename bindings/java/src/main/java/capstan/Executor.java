package capstan;

import capstan.raw.CApi;
import capstan.raw.CApi.ExecutorOptions;
import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;

/**
 * Owns tensors, tapes and layers, and runs their work on one back end. Any thread may use it, and
 * calls take turns. Closing it closes all that it owns.
 *
 * <p>Each {@code tensor} method copies row-major elements. Without a shape, an array is a vector.
 */
public final class Executor extends CreationOps {
  private final ThreadLocal<Tape> recording = new ThreadLocal<>();
  private final Turns turns;

  private Executor(long id, boolean isOnCpu) {
    super(id);
    turns = new Turns(this, isOnCpu);
  }

  /** An executor as CAPSTAN_BACKEND and CAPSTAN_THREADS choose, by default on "auto". */
  public static Executor create() {
    return builder().build();
  }

  /** Starts the settings of an executor. */
  public static Builder builder() {
    return new Builder();
  }

  /** The settings of an executor. */
  public static final class Builder {
    private String backend;
    private String providers;
    private int device;
    private int threads;
    private long memoryLimit;
    private MemorySegment queue = MemorySegment.NULL;

    private Builder() {}

    /** "auto", "cpu", or a plug-in's name or absolute path. */
    public Builder backend(String backend) {
      this.backend = Objects.requireNonNull(backend);
      return this;
    }

    /** The device's place in {@link Capstan#devices}. */
    public Builder device(int device) {
      this.device = device;
      return this;
    }

    /** How many threads work on the CPU. */
    public Builder threads(int threads) {
      this.threads = threads;
      return this;
    }

    /** The most that {@link Executor#bytesInUse} may reach. */
    public Builder memoryLimit(long bytes) {
      memoryLimit = bytes;
      return this;
    }

    /** Your own cudaStream_t or in-order cl_command_queue, which must outlive the executor. */
    public Builder queue(MemorySegment queue) {
      this.queue = Objects.requireNonNull(queue);
      return this;
    }

    /** The only libraries that may do linear algebra, as "eigen", or not, as "-lapack". */
    public Builder providers(String... providers) {
      this.providers = String.join(",", providers);
      return this;
    }

    /** A new executor. */
    public Executor build() {
      try (var call = new Call()) {
        MemorySegment options = call.allocate(ExecutorOptions.BYTES);
        ExecutorOptions.size(options, ExecutorOptions.BYTES);
        ExecutorOptions.backend(options, call.stringOrNull(backend));
        ExecutorOptions.device(options, device);
        ExecutorOptions.threads(options, threads);
        ExecutorOptions.memoryLimit(options, memoryLimit);
        ExecutorOptions.queue(options, queue);
        ExecutorOptions.providers(options, call.stringOrNull(providers));
        long id = call.numbers(1, (_, out) -> CApi.capstan_executor_create(options, out))[0];
        String description = call.text((_, out) -> CApi.capstan_describe_executor(id, out));
        return new Executor(id, description.startsWith("backend=cpu "));
      }
    }
  }

  /** A float32 tensor. */
  public Tensor tensor(float[] elements, long... shape) {
    return tensor(DType.FLOAT32, MemorySegment.ofArray(elements), fitted(shape, elements.length));
  }

  /** A float64 tensor. */
  public Tensor tensor(double[] elements, long... shape) {
    return tensor(DType.FLOAT64, MemorySegment.ofArray(elements), fitted(shape, elements.length));
  }

  /** An int32 tensor. */
  public Tensor tensor(int[] elements, long... shape) {
    return tensor(DType.INT32, MemorySegment.ofArray(elements), fitted(shape, elements.length));
  }

  /** An int64 tensor. */
  public Tensor tensor(long[] elements, long... shape) {
    return tensor(DType.INT64, MemorySegment.ofArray(elements), fitted(shape, elements.length));
  }

  /** A uint8 tensor, in which the byte -1 is 255. */
  public Tensor tensor(byte[] elements, long... shape) {
    return tensor(DType.UINT8, MemorySegment.ofArray(elements), fitted(shape, elements.length));
  }

  /** A bool tensor. */
  public Tensor tensor(boolean[] elements, long... shape) {
    return tensor(DType.BOOL, Tensor.bytesOf(elements), fitted(shape, elements.length));
  }

  /** A tensor of any dtype, from exactly its bytes in native order. No shape means rank 0. */
  public Tensor tensor(DType dtype, MemorySegment elements, long... shape) {
    return newTensor((call, out) -> {
      MemorySegment extents = call.longs(shape);
      long bytes = elements.byteSize();
      if (!elements.isNative() && turns.copiesAtOnce()) {
        return CApi.capstan_tensor_create_critical(
            call.executor(), dtype.code(), extents, shape.length, elements, bytes, out);
      }
      return CApi.capstan_tensor_create(
          call.executor(), dtype.code(), extents, shape.length, call.offHeap(elements), bytes, out);
    });
  }

  /** A tensor of zeros. Unlike {@link #full}, it has memory even while a tape records. */
  public Tensor zeros(DType dtype, long... shape) {
    return tensor(dtype, MemorySegment.NULL, shape);
  }

  /** A tensor of rank 0: an int64 for a whole-number type, and otherwise a float32. */
  public Tensor scalar(Number value) {
    return literal(null, value);
  }

  /** Restarts the random numbers of ops, new layers, dropout and shuffling. */
  public void setSeed(long seed) {
    turns.run(call -> CApi.capstan_set_seed(call.executor(), seed));
  }

  /** An empty tape. */
  public Tape tape() {
    return new Tape(this, turns.create((c, out) -> CApi.capstan_tape_create(c.executor(), out)));
  }

  /** The gradient of a one-element loss for each input, now. To repeat it, record a tape. */
  public List<Tensor> gradients(Supplier<Tensor> loss, Tensor... inputs) {
    long once = turns.create((c, out) -> CApi.capstan_tape_create_once(c.executor(), out));
    try (Tape tape = new Tape(this, once)) {
      List<Tensor> values = tape.gradients(tape.whileRecording(loss), inputs);
      List<Tensor> gradients = values.stream().map(tape::keep).toList();
      tape.run();
      return gradients;
    }
  }

  /** Makes this executor's layers. */
  public Layers layers() {
    return new Layers(this);
  }

  /** An empty archive. */
  public Archive archive() {
    return newArchive((call, out) -> CApi.capstan_archive_create(call.executor(), out));
  }

  /** Reads a safetensors file. */
  public Archive readArchive(Path file) {
    return newArchive(
        (call, out) -> CApi.capstan_archive_read_path(call.executor(), call.path(file), out));
  }

  /** Reads the bytes of a safetensors file, such as a resource's. */
  public Archive readArchive(MemorySegment file) {
    return newArchive((call, out) -> {
      return CApi.capstan_archive_read_memory(
          call.executor(), call.offHeap(file), file.byteSize(), out);
    });
  }

  /** Compiles kernels in the device's language. A failure's message holds the build log. */
  public KernelModule compile(String source) {
    long id = turns.create(
        (call, out) -> CApi.capstan_module_compile(call.executor(), call.string(source), out));
    return new KernelModule(this, id);
  }

  /** Waits for the device's work, and reports any fault in it. */
  public void synchronize() {
    turns.run(call -> CApi.capstan_synchronize(call.executor()));
  }

  /** The bytes of its tensors and temporaries. */
  public long bytesInUse() {
    return turns.number((call, out) -> CApi.capstan_bytes_in_use(call.executor(), out));
  }

  /** One of the driver's objects, which the executor goes on owning. */
  public MemorySegment nativeHandle(NativeHandle kind) {
    return MemorySegment.ofAddress(
        turns.number((call, out) -> CApi.capstan_native_handle(call.executor(), kind.code(), out)));
  }

  /** Starts timing each kernel from zero, or stops. */
  public void setProfiling(boolean enabled) {
    turns.run(call -> CApi.capstan_set_profiling(call.executor(), enabled));
  }

  /** The time that each kernel took while profiling. */
  public String profile() {
    return turns.text((call, out) -> CApi.capstan_describe_profile(call.executor(), out));
  }

  /** One line, such as "backend=cpu target=avx2 threads=4". */
  public String describe() {
    return turns.text((call, out) -> CApi.capstan_describe_executor(call.executor(), out));
  }

  /**
   * Which provider would do the op's main work on these tensors: "capstan", "eigen", "lapack" or
   * this executor's back end. It runs nothing.
   */
  public String providerOf(Op op, Tensor... inputs) {
    return turns.text((call, out) -> {
      return CApi.capstan_describe_provider(
          call.executor(), op.code(), call.operands(null, inputs), inputs.length, out);
    });
  }

  @Override
  Turns turns() {
    return turns;
  }

  /** The tape that this thread's ops go to, or null. */
  Tape recording() {
    return recording.get();
  }

  <T> T withRecording(Tape tape, Supplier<T> body) {
    Tape outer = recording.get();
    recording.set(tape);
    try {
      return body.get();
    } finally {
      recording.set(outer);
    }
  }

  Tensor literal(Tensor beside, Number value) {
    boolean isWhole = value instanceof Integer || value instanceof Long || value instanceof Short
        || value instanceof Byte || value instanceof BigInteger;
    int dtype = isWhole ? CApi.INT64 : CApi.FLOAT64;
    long whole = value instanceof BigInteger big ? big.longValueExact() : value.longValue();
    return newTensor((call, out) -> {
      MemorySegment number = isWhole ? call.longs(whole) : call.doubles(value.doubleValue());
      return CApi.capstan_tensor_literal(
          call.executor(), call.idOrZero(beside), dtype, number, out);
    });
  }

  Tensor newTensor(Call.Query query) {
    return new Tensor(this, turns.create(query), null);
  }

  /** Values of the tape, or without one tensors. */
  List<Tensor> newResults(Tape tape, int count, Call.Query query) {
    long[] ids = turns.create(count, query);
    var results = new Tensor[count];
    for (int i = 0; i < count; i++) results[i] = new Tensor(this, ids[i], tape);
    return List.of(results);
  }

  Archive newArchive(Call.Query query) {
    return new Archive(this, turns.create(query));
  }

  /** The library would speak of bytes. */
  private static long[] fitted(long[] shape, long length) {
    if (shape.length == 0) return new long[] {length};
    if (Tensor.sizeOf(shape) == length) return shape;
    throw new CapstanException(
        Status.SHAPE_MISMATCH, length + " elements do not fit the shape " + Arrays.toString(shape));
  }
}
