// timm's ResNet-18, with its names, so that its safetensors load as they are.
import 'package:capstan/capstan.dart';

Layer _conv(int inputs, int outputs, int size, int stride) => Conv2d(
  inputs,
  outputs,
  (size, size),
  stride: (stride, stride),
  padding: (size ~/ 2, size ~/ 2),
  bias: false,
);

final class _Block extends Module {
  _Block(int inputs, int outputs, int stride)
    : super({
        'conv1': _conv(inputs, outputs, 3, stride),
        'bn1': BatchNorm(outputs),
        'conv2': _conv(outputs, outputs, 3, 1),
        'bn2': BatchNorm(outputs),
        if (stride > 1)
          'downsample': Sequential([
            _conv(inputs, outputs, 1, stride),
            BatchNorm(outputs),
          ]),
      });

  @override
  Tensor call(Tensor x) {
    final y = this['bn1'](this['conv1'](x)).relu();
    final shortcut = layers['downsample']?.call(x) ?? x;
    return (this['bn2'](this['conv2'](y)) + shortcut).relu();
  }
}

const featureCount = 512;

/// All but the head: images `[n, 3, 224, 224]` to `[n, featureCount]`.
Map<String, Layer> backboneLayers() => {
  'conv1': _conv(3, 64, 7, 2),
  'bn1': BatchNorm(64),
  'act1': OpLayer.relu(),
  'maxpool': OpLayer.maxPool2d(
    3,
    3,
    strideH: 2,
    strideW: 2,
    paddingH: 1,
    paddingW: 1,
  ),
  for (final (i, width) in [64, 128, 256, featureCount].indexed)
    'layer${i + 1}': Sequential([
      i == 0 ? _Block(width, width, 1) : _Block(width ~/ 2, width, 2),
      _Block(width, width, 1),
    ]),
  'global_pool': OpLayer.mean(axes: [2, 3]),
};

/// Grey bytes `[n, side, side]` as the input that ImageNet's weights expect.
Tensor prepare(Tensor images) {
  const size = 224;
  final side = images.extent(1);
  // Bilinear: a new pixel weighs the old ones by how near their centres are.
  final centres = (arange(0.5, size + 0.5) * (side / size) - 0.5)
      .clip(min: 0, max: side - 1)
      .expandDims(axis: 1);
  final weights = (-(centres - arange(0, side.toDouble())).abs() + 1).relu();
  final grey = weights.matmul(images / 255).matmul(weights.matrixTranspose());
  final mean = Tensor([0.485, 0.456, 0.406], shape: [3, 1, 1]);
  final deviation = Tensor([0.229, 0.224, 0.225], shape: [3, 1, 1]);
  return (grey.expandDims(axis: 1) - mean) / deviation;
}

/// Runs [model] on the images, and tells [onProgress] how many are done.
Tensor applyTo(Tensor images, Layer model, {void Function(int)? onProgress}) =>
    scope(() {
      const size = 5;
      final count = images.extent(0);
      // A tape has one shape, so a short last batch repeats its last image.
      final places = arange(0, size.toDouble(), dtype: .int64);
      // On one tape, each batch norm, residual and ReLU joins its convolution.
      final tape = Tape();
      final result = tape.record(() {
        final batch = images.take(places.clip(max: count - 1));
        places.assign(places + size);
        return tape.keep(model(prepare(batch)));
      });
      final results = <Tensor>[];
      for (var start = 0; start < count; start += size) {
        tape.run();
        results.add(result.copy());
        onProgress?.call((start + size).clamp(0, count));
      }
      return concat(results).slice([0, count, 1]);
    });
