import 'dart:ffi';

import 'executor.dart';
import 'frame.dart';
import 'generated/c_api.dart' as c;
import 'generated/enums.dart';
import 'layer.dart';
import 'tensor.dart';

/// `[..., inputs]` to `[..., outputs]`.
final class Linear extends Layer {
  Linear(int inputs, int outputs, {bool bias = true, Executor? executor})
    : super(
        executor,
        (_, e, out) => c.capstanLayerLinear(e, inputs, outputs, bias, out),
      );
}

/// `[batch, inputs, length]` to `[batch, outputs, length']`.
final class Conv1d extends Layer {
  Conv1d(
    int inputs,
    int outputs,
    int kernel, {
    int stride = 1,
    int padding = 0,
    int dilation = 1,
    int groups = 1,
    bool bias = true,
    Executor? executor,
  }) : super(
         executor,
         (_, e, out) => c.capstanLayerConv1d(
           e,
           inputs,
           outputs,
           kernel,
           stride,
           padding,
           dilation,
           groups,
           bias,
           out,
         ),
       );
}

/// `[batch, inputs, height, width]` to `[batch, outputs, height', width']`.
/// Each pair has the height first.
final class Conv2d extends Layer {
  Conv2d(
    int inputs,
    int outputs,
    (int, int) kernel, {
    (int, int) stride = (1, 1),
    (int, int) padding = (0, 0),
    (int, int) dilation = (1, 1),
    int groups = 1,
    bool bias = true,
    Executor? executor,
  }) : super(executor, (frame, e, out) {
         Pointer<Int64> pair((int, int) it) => frame.ints([it.$1, it.$2]);
         return c.capstanLayerConv2d(
           e,
           inputs,
           outputs,
           pair(kernel),
           pair(stride),
           pair(padding),
           pair(dilation),
           groups,
           bias,
           out,
         );
       });
}

/// Integer ids `[...]` to `[..., width]`.
final class Embedding extends Layer {
  Embedding(int count, int width, {Executor? executor})
    : super(
        executor,
        (_, e, out) => c.capstanLayerEmbedding(e, count, width, out),
      );
}

/// Normalises each channel of `[batch, channels, ...]`.
final class BatchNorm extends Layer {
  BatchNorm(
    int channels, {
    double eps = 1e-5,
    double momentum = 0.1,
    Executor? executor,
  }) : super(
         executor,
         (_, e, out) =>
             c.capstanLayerBatchNorm(e, channels, eps, momentum, out),
       );
}

/// Normalises the last axis by its mean and variance.
final class LayerNorm extends Layer {
  LayerNorm(int width, {double eps = 1e-5, Executor? executor})
    : super(
        executor,
        (_, e, out) => c.capstanLayerLayerNorm(e, width, eps, out),
      );
}

/// Normalises the last axis by its root mean square.
final class RmsNorm extends Layer {
  RmsNorm(int width, {double eps = 1e-6, Executor? executor})
    : super(executor, (_, e, out) => c.capstanLayerRmsNorm(e, width, eps, out));
}

/// Zeroes elements at random in train mode, and does nothing in eval mode.
final class Dropout extends Layer {
  Dropout(double rate, {Executor? executor})
    : super(executor, (_, e, out) => c.capstanLayerDropout(e, rate, out));
}

/// `[batch, steps, inputs]` to `[batch, steps, directions * hidden]`.
final class Lstm extends Layer {
  Lstm(
    int inputs,
    int hidden, {
    int layers = 1,
    bool bidirectional = false,
    Executor? executor,
  }) : super(
         executor,
         (_, e, out) => c.capstanLayerLstm(
           e,
           inputs,
           hidden,
           checkedInt32(layers, 'layers'),
           bidirectional,
           out,
         ),
       );

  /// Also takes and gives its state, each `[layers * directions, batch, hidden]`.
  ({Tensor y, Tensor h, Tensor c}) withState(Tensor x, {Tensor? h, Tensor? c}) {
    final results = forward([x, h, c], results: 3);
    return (y: results[0], h: results[1], c: results[2]);
  }
}

/// `[batch, steps, inputs]` to `[batch, steps, directions * hidden]`.
final class Gru extends Layer {
  Gru(
    int inputs,
    int hidden, {
    int layers = 1,
    bool bidirectional = false,
    Executor? executor,
  }) : super(
         executor,
         (_, e, out) => c.capstanLayerGru(
           e,
           inputs,
           hidden,
           checkedInt32(layers, 'layers'),
           bidirectional,
           out,
         ),
       );

  /// Also takes and gives its state, `[layers * directions, batch, hidden]`.
  ({Tensor y, Tensor h}) withState(Tensor x, {Tensor? h}) {
    final results = forward([x, h], results: 2);
    return (y: results[0], h: results[1]);
  }
}

/// Attention over `[..., steps, width]`.
final class MultiheadAttention extends Layer {
  MultiheadAttention(
    int width,
    int heads, {
    double dropout = 0,
    bool causal = false,
    Executor? executor,
  }) : super(
         executor,
         (_, e, out) =>
             c.capstanLayerAttention(e, width, heads, dropout, causal, out),
       );

  /// [key] defaults to the query [x], and [value] to the key. A boolean [mask]
  /// is true where a query may look.
  @override
  Tensor call(Tensor x, {Tensor? key, Tensor? value, Tensor? mask}) =>
      forward([x, key, value, mask]).first;
}

/// One layer of a transformer's encoder, over `[..., steps, width]`.
final class TransformerEncoderLayer extends Layer {
  TransformerEncoderLayer(
    int width,
    int heads,
    int hidden, {
    double dropout = 0.1,
    Op activation = Op.relu,
    bool normFirst = false,
    bool causal = false,
    Executor? executor,
  }) : super(
         executor,
         (_, e, out) => c.capstanLayerEncoder(
           e,
           width,
           heads,
           hidden,
           dropout,
           activation.code,
           normFirst,
           causal,
           out,
         ),
       );

  /// A boolean [mask] is true where a query may look.
  @override
  Tensor call(Tensor x, {Tensor? mask}) => forward([x, mask]).first;
}
