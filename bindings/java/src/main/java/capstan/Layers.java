package capstan;

import capstan.raw.CApi;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/**
 * Makes an executor's layers. Parameters are float32, with PyTorch's names, layouts and initial
 * distributions, and the short forms have PyTorch's defaults. Sequences are batch first.
 */
public final class Layers extends OpLayers {
  private static final double NORM_EPS = 1e-5;

  /** A size along each axis of an image. */
  public record Pair(long height, long width) {
    /** The same along both. */
    public static Pair of(long size) {
      return new Pair(size, size);
    }
  }

  Layers(Executor executor) {
    super(executor);
  }

  /** Feeds each layer's first result to the next. They are named "0", "1" and so on. */
  public Layer sequential(Layer... layers) {
    return sequential(List.of(layers), null);
  }

  /** The same with your names. */
  public Layer sequential(SequencedMap<String, Layer> layers) {
    return sequential(List.copyOf(layers.values()), List.copyOf(layers.keySet()));
  }

  /**
   * A model whose forward pass you write. The layers that it calls are saved, frozen and trained
   * under these names. It can go inside another, or inside a sequential.
   */
  public Layer module(Map<String, Layer> layers, UnaryOperator<Tensor> forward) {
    // Sorted, since Map.of's order changes from run to run, and the sum for clipping would too.
    var sorted = new TreeMap<>(layers);
    List<Layer> parts = List.copyOf(sorted.values());
    var inJava = new Layer.JavaForward(Objects.requireNonNull(forward), parts);
    return gather(parts, List.copyOf(sorted.keySet()), inJava);
  }

  /** [..., inputs] to [..., outputs], with a bias. */
  public Layer linear(long inputs, long outputs) {
    return linear(inputs, outputs, true);
  }

  /** [..., inputs] to [..., outputs]. */
  public Layer linear(long inputs, long outputs, boolean bias) {
    return layer((c, out) -> CApi.capstan_layer_linear(c.executor(), inputs, outputs, bias, out));
  }

  /** [batch, inputs, length] to [batch, outputs, length'], with a bias and no padding. */
  public Layer conv1d(long inputs, long outputs, long kernel) {
    return conv1d(inputs, outputs, kernel, 1, 0, 1, 1, true);
  }

  /** [batch, inputs, length] to [batch, outputs, length']. */
  public Layer conv1d(long inputs, long outputs, long kernel, long stride, long padding,
      long dilation, long groups, boolean bias) {
    return layer((call, out) -> {
      return CApi.capstan_layer_conv1d(
          call.executor(), inputs, outputs, kernel, stride, padding, dilation, groups, bias, out);
    });
  }

  /** A convolution of images by a square kernel, with a bias and no padding. */
  public Layer conv2d(long inputs, long outputs, long kernel) {
    return conv2d(inputs, outputs, kernel, 1, 0);
  }

  /** A convolution of images by a square kernel, with a bias. */
  public Layer conv2d(long inputs, long outputs, long kernel, long stride, long padding) {
    return conv2d(
        inputs, outputs, Pair.of(kernel), Pair.of(stride), Pair.of(padding), Pair.of(1), 1, true);
  }

  /** [batch, inputs, height, width] to [batch, outputs, height', width']. */
  public Layer conv2d(long inputs, long outputs, Pair kernel, Pair stride, Pair padding,
      Pair dilation, long groups, boolean bias) {
    return layer((call, out) -> {
      return CApi.capstan_layer_conv2d(call.executor(), inputs, outputs, pair(call, kernel),
          pair(call, stride), pair(call, padding), pair(call, dilation), groups, bias, out);
    });
  }

  /** Integer ids [...] to [..., width]. */
  public Layer embedding(long count, long width) {
    return layer((call, out) -> CApi.capstan_layer_embedding(call.executor(), count, width, out));
  }

  /** Normalises each channel of [batch, channels, ...]. */
  public Layer batchNorm(long channels) {
    return batchNorm(channels, NORM_EPS, 0.1);
  }

  /** Normalises each channel of [batch, channels, ...]. */
  public Layer batchNorm(long channels, double eps, double momentum) {
    return layer(
        (c, out) -> CApi.capstan_layer_batch_norm(c.executor(), channels, eps, momentum, out));
  }

  /** Normalises the last axis by its mean and variance. */
  public Layer layerNorm(long width) {
    return layerNorm(width, NORM_EPS);
  }

  /** Normalises the last axis by its mean and variance. */
  public Layer layerNorm(long width, double eps) {
    return layer((call, out) -> CApi.capstan_layer_layer_norm(call.executor(), width, eps, out));
  }

  /** Normalises the last axis by its root mean square. */
  public Layer rmsNorm(long width, double eps) {
    return layer((call, out) -> CApi.capstan_layer_rms_norm(call.executor(), width, eps, out));
  }

  /** Zeroes elements at random in train mode, and does nothing in eval mode. */
  public Layer dropout(double rate) {
    return layer((call, out) -> CApi.capstan_layer_dropout(call.executor(), rate, out));
  }

  /** An LSTM of one layer and one direction. */
  public Layer lstm(long inputs, long hidden) {
    return lstm(inputs, hidden, 1, false);
  }

  /** x [batch, steps, inputs], and optionally h and c, to y [batch, steps, ...], h and c. */
  public Layer lstm(long inputs, long hidden, int layers, boolean bidirectional) {
    return Layer.create(executor, 3, (call, out) -> {
      return CApi.capstan_layer_lstm(call.executor(), inputs, hidden, layers, bidirectional, out);
    });
  }

  /** A GRU of one layer and one direction. */
  public Layer gru(long inputs, long hidden) {
    return gru(inputs, hidden, 1, false);
  }

  /** x [batch, steps, inputs], and optionally h, to y [batch, steps, ...] and h. */
  public Layer gru(long inputs, long hidden, int layers, boolean bidirectional) {
    return Layer.create(executor, 2, (call, out) -> {
      return CApi.capstan_layer_gru(call.executor(), inputs, hidden, layers, bidirectional, out);
    });
  }

  /** Multi-head attention, without dropout and not causal. */
  public Layer attention(long width, long heads) {
    return attention(width, heads, 0, false);
  }

  /**
   * A query [..., steps, width], and optionally a key, a value and a mask, to the query's shape.
   */
  public Layer attention(long width, long heads, double dropout, boolean causal) {
    return layer((call, out) -> {
      return CApi.capstan_layer_attention(call.executor(), width, heads, dropout, causal, out);
    });
  }

  /** A transformer encoder layer with ReLU, a dropout of 0.1, and each norm after its block. */
  public Layer encoder(long width, long heads, long hidden) {
    return encoder(width, heads, hidden, 0.1, Op.RELU, false, false);
  }

  /** A transformer encoder layer: x [..., steps, width], and optionally a mask, to x's shape. */
  public Layer encoder(long width, long heads, long hidden, double dropout, Op activation,
      boolean normFirst, boolean causal) {
    return layer((call, out) -> {
      return CApi.capstan_layer_encoder(call.executor(), width, heads, hidden, dropout,
          activation.code(), normFirst, causal, out);
    });
  }

  private Layer sequential(List<Layer> layers, List<String> names) {
    if (layers.stream().allMatch(Layer::runsNatively)) return gather(layers, names, null);
    UnaryOperator<Tensor> inTurn = x -> {
      for (Layer layer : layers) x = layer.forward(x);
      return x;
    };
    return gather(layers, names, new Layer.JavaForward(inTurn, layers));
  }

  private Layer gather(List<Layer> layers, List<String> names, Layer.JavaForward inJava) {
    return new Layer(executor, 1, inJava, (call, out) -> {
      MemorySegment ids = call.longs(layers.stream().mapToLong(call::id).toArray());
      MemorySegment keys = names == null ? MemorySegment.NULL : call.strings(names);
      return CApi.capstan_layer_sequential(call.executor(), ids, keys, layers.size(), out);
    });
  }

  private Layer layer(Call.Query query) {
    return Layer.create(executor, 1, query);
  }

  private static MemorySegment pair(Call call, Pair pair) {
    return call.longs(pair.height(), pair.width());
  }
}
