import capstan.Executor;
import capstan.Layer;
import capstan.Layers;
import capstan.Loss;
import capstan.MatrixMarket;
import capstan.Optimizer;
import capstan.Scope;
import capstan.SparseMatrix;
import capstan.Tape;
import capstan.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;

/** The program that suite_languages.py describes, in Java. */
record Timings(Executor executor, Path path, Map<String, Tensor> operands) {
  private static final double BATCH_SECONDS = 1e-4;
  private static final int MIN_SAMPLES = 5;

  public static void main(String[] arguments) throws Exception {
    double start = now();
    try (var executor = Executor.create()) {
      double first = executor.tensor(new float[] {1, 2, 3}).sum().doubleValue();
      double elapsed = now() - start;
      System.out.println("start-up " + elapsed + " " + first);
    }
    for (String workload : List.of(arguments).subList(2, arguments.length)) {
      try (var executor = Executor.create()) {
        String name = workload.split("/")[0];
        Path path = Path.of(arguments[1], workload);
        var timings = new Timings(executor, path, executor.readArchive(path).toMap());
        Callable<?> call = timings.prepare(name);
        double total = timings.checksum(call.call());
        double time = medianSeconds(call, name.equals("dropped"), Double.parseDouble(arguments[0]));
        System.out.println(workload + " " + time + " " + total);
      }
    }
  }

  private static double now() {
    return System.nanoTime() * 1e-9;
  }

  private static double medianSeconds(Callable<?> call, boolean drops, double seconds)
      throws Exception {
    List<Double> times = new ArrayList<>();
    double end = now() + seconds;
    for (int calls = 1; times.size() < MIN_SAMPLES || now() < end;) {
      double start = now();
      for (int i = 0; i < calls; i++) {
        if (call.call() instanceof Tensor result && !drops) result.close();
      }
      double elapsed = now() - start;
      times.add(elapsed / calls);
      if (elapsed < BATCH_SECONDS) calls *= 2;
    }
    times.sort(null);
    return times.get(times.size() / 2);
  }

  private double checksum(Object result) {
    return switch (result) {
      case Double number -> number;
      case float[] array -> checksum(executor.tensor(array));
      case Tensor tensor -> tensor.abs().sum().doubleValue();
      case null, default -> 0;
    };
  }

  private Callable<?> prepare(String name) {
    if (operands.containsKey("0.weight")) return prepareModel(name);
    if (operands.containsKey("x")) return prepareSparse(name);
    Tensor a = operands.get("a"), b = operands.get("b");
    float[] array = name.equals("from-array") ? a.toFloatArray() : null;
    return switch (name) {
      case "from-array" -> () -> executor.tensor(array);
      case "to-array" -> a::toFloatArray;
      case "pointwise", "dropped" -> () -> a.multiply(b);
      case "reduction" -> () -> a.sum(0);
      case "matmul" -> () -> a.matmul(b);
      case "take" -> () -> a.take(b);
      case "solve" -> () -> a.solve(b);
      case "cholesky" -> a::cholesky;
      default -> throw new IllegalArgumentException(name);
    };
  }

  private Callable<?> prepareModel(String name) {
    long[] first = operands.get("0.weight").shape();
    long outputs = operands.get("2.bias").size();
    Layers nn = executor.layers();
    Layer model =
        nn.sequential(nn.linear(first[1], first[0]), nn.relu(), nn.linear(first[0], outputs));
    model.restore(executor.readArchive(path), true);
    Tensor a = operands.get("a"), b = operands.get("b");
    switch (name) {
      case "load":
        return Executors.callable(() -> model.load(path));
      case "save":
        return Executors.callable(() -> model.save(Path.of(path + ".out")));
      case "predict":
        return () -> model.forward(a);
      case "first-step":
        return () -> {
          try (var _ = Scope.open()) {
            return recordStep(model, a, b).call();
          }
        };
      case "fit":
        Optimizer adam = Optimizer.adam(model, 1e-3);
        return () -> adam.fit(a, b, Loss.MSE).shuffle(false).run().loss();
      default:
        Callable<?> run = recordStep(model, a, b);
        float[] batch = a.toFloatArray(), targets = b.toFloatArray();
        return () -> {
          a.write(batch);
          b.write(targets);
          return run.call();
        };
    }
  }

  private Callable<?> recordStep(Layer model, Tensor x, Tensor y) {
    Optimizer adam = Optimizer.adam(model, 1e-3);
    Tape tape = executor.tape();
    Tensor loss = tape.record(() -> adam.minimize(model.forward(x).mseLoss(y)));
    return () -> {
      tape.run();
      return loss.doubleValue();
    };
  }

  private Callable<?> prepareSparse(String name) {
    Tensor x = operands.get("x");
    SparseMatrix matrix = build(x.size());
    return switch (name) {
      case "triplets" -> () -> valuesOf(build(x.size()));
      case "spmv" -> () -> matrix.matmul(x);
      case "cg" -> () -> matrix.cg().solve(x).x();
      case "market" -> () -> valuesOf(MatrixMarket.readSparse(executor, Path.of(path + ".mtx")));
      default -> throw new IllegalArgumentException(name);
    };
  }

  private SparseMatrix build(long n) {
    return SparseMatrix.triplets(operands.get("a"), operands.get("b"), operands.get("c"), n, n);
  }

  private static Tensor valuesOf(SparseMatrix matrix) {
    try (matrix) {
      return matrix.values();
    }
  }
}
