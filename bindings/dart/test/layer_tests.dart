import 'package:capstan/capstan.dart';

import 'harness.dart';

final class _Residual extends Module {
  _Residual() : super({'inner': Linear(2, 2)});

  @override
  Tensor call(Tensor x) => x + this['inner'](x);
}

void layerTests() {
  test('a module runs its own forward pass, however deep it lies', () {
    final x = randomNormal([3, 2]);
    final model = scope(
      () => Sequential([
        Sequential([_Residual()]),
        OpLayer.tanh(),
      ]),
    );
    final state = model.state;
    expect([...state.keys], ['0.0.inner.bias', '0.0.inner.weight']);
    final [bias, weight] = [...state.values];
    final expected = (x + x.matmul(weight.matrixTranspose()) + bias).tanh();
    expect(model(x), expected, within: 1e-6);
    expectThrows<ArgumentError>(() => model.forward([x, x]), 'one input');
    expectThrows<ArgumentError>(() => _Residual()['outer'], '"outer"');
  });

  test('a module trains on a tape, and fit refuses it', () {
    final x = randomNormal([8, 2]), model = Sequential([_Residual()]);
    final sgd = Sgd(model, learningRate: 0.3);
    final step = Tape()..record(() => sgd.minimize(mseLoss(model(x), -x)));
    for (var i = 0; i < 500; i++) {
      step.run();
    }
    expect(model(x), -x, within: 1e-3);
    expectThrows<UnsupportedError>(() => sgd.fit(x, x, loss: .mse), 'Tape');
  });

  test('each layer takes its settings', () {
    for (final (layer, input, output, tensors)
        in <(Layer, List<int>, List<int>, int)>[
          (Linear(3, 5, bias: false), [2, 3], [2, 5], 1),
          (
            Conv1d(4, 6, 3, stride: 2, padding: 1, dilation: 3, groups: 2),
            [1, 4, 20],
            [1, 6, 8],
            2,
          ),
          (
            Conv2d(
              1,
              2,
              (3, 2),
              stride: (2, 1),
              padding: (0, 2),
              dilation: (1, 3),
            ),
            [1, 1, 9, 9],
            [1, 2, 4, 10],
            2,
          ),
          (BatchNorm(3), [4, 3], [4, 3], 5),
          (LayerNorm(3), [4, 3], [4, 3], 2),
          (RmsNorm(3), [4, 3], [4, 3], 1),
          (
            Lstm(3, 4, layers: 2, bidirectional: true),
            [2, 5, 3],
            [2, 5, 8],
            16,
          ),
          (Gru(3, 4), [2, 5, 3], [2, 5, 4], 4),
          (MultiheadAttention(4, 2), [2, 5, 4], [2, 5, 4], 4),
          (
            TransformerEncoderLayer(4, 2, 8, activation: .gelu),
            [2, 5, 4],
            [2, 5, 4],
            12,
          ),
          (OpLayer.maxPool2d(2, 3), [1, 1, 6, 6], [1, 1, 3, 2], 0),
          (OpLayer.flatten(), [2, 3, 4], [2, 12], 0),
        ]) {
      expect(
        [layer(randomNormal(input)).shape, layer.state.length],
        [output, tensors],
      );
    }
    final embedding = Embedding(5, 3);
    expect(embedding(Tensor(4)), embedding.state['weight']![4]);
    expectThrows<RangeError>(() => Gru(1, 1, layers: (1 << 32) + 1));
  });

  test('a recurrent layer goes on from its state', () {
    final x = randomNormal([1, 2, 3]);
    final [first, second] = x.split(1, [1, 1]);
    final lstm = Lstm(3, 4), gru = Gru(3, 4);
    final (y: _, :h, :c) = lstm.withState(first);
    expect(
      lstm.withState(second, h: h, c: c).c,
      lstm.withState(x).c,
      within: 1e-5,
    );
    expect(
      gru.withState(second, h: gru.withState(first).h).h,
      gru.withState(x).h,
      within: 1e-5,
    );
  });

  test('a mask reaches attention', () {
    final x = randomNormal([1, 3, 4]), mask = tril(full([3, 3], value: 1)) > 0;
    T seeded<T>(T Function() make) {
      Executor.current.seed(1);
      return make();
    }

    expect(
      seeded(() => MultiheadAttention(4, 2))(x, mask: mask),
      seeded(() => MultiheadAttention(4, 2, causal: true))(x),
      within: 1e-5,
    );
    expect(
      seeded(() => TransformerEncoderLayer(4, 2, 8, dropout: 0))(x, mask: mask),
      seeded(() => TransformerEncoderLayer(4, 2, 8, dropout: 0, causal: true))(
        x,
      ),
      within: 1e-5,
    );
  });

  test('the mode reaches inner layers', () {
    final model = Sequential([Dropout(0.5)]), x = full([100], value: 1);
    expect((model..eval())(x), x);
    expect((model..train())(x).min(), [0]);
  });

  test('a recorded step trains what is not frozen, at the current rate', () {
    final model = Sequential.named({'head': Linear(1, 1)});
    final offset = Tensor([0.0]);
    model
      ..addParameter('offset', offset)
      ..freeze()
      ..unfreeze('offset');
    final bias = model.state['head.bias']!, biasBefore = bias.toDouble();
    final sgd = Sgd(model, learningRate: 1)..setClipNorm(2);
    final tape = Tape()
      ..record(() => sgd.minimize((model(Tensor([1.0])) + offset * 10).sum()));
    tape.run();
    sgd.setLearningRate(0.25);
    tape.run();
    expect(
      [offset, bias.toDouble()],
      [
        [-2.5],
        biasBefore,
      ],
      within: 1e-5,
    );
    expectThrows<StateError>(() => sgd.minimize(offset), 'Tape.record');
  });

  test('the optimisers take their settings', () {
    double afterTwoSteps(Optimizer Function(Layer) make) {
      final w = Tensor([1.0]);
      final optimizer = make(Sequential([])..addParameter('w', w));
      Tape()
        ..record(() => optimizer.minimize(w.sum()))
        ..run()
        ..run();
      return w.toDouble();
    }

    expect(
      afterTwoSteps((it) => Sgd(it, learningRate: 0.1, momentum: 0.5)),
      0.75,
      within: 1e-6,
    );
    expect(
      afterTwoSteps(
        (it) => Adam(it, learningRate: 0.1, weightDecay: 1, decoupled: true),
      ),
      0.62,
      within: 1e-6,
    );
  });
}
