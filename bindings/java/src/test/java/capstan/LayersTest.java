package capstan;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

final class LayersTest extends Fixture {
  private Tensor random(long... shape) {
    return executor.randomNormal(DType.FLOAT32, shape);
  }

  @Test
  void convolutionsTakeTheirSettingsInOrder() {
    Layer conv = nn.conv2d(2, 4, new Layers.Pair(3, 1), new Layers.Pair(1, 2),
        new Layers.Pair(2, 0), Layers.Pair.of(1), 2, false);
    assertShape(conv.forward(random(1, 2, 8, 8)), 1, 4, 10, 4);
    assertEquals(List.of("weight"), conv.state().names());
    assertShape(nn.conv1d(2, 4, 3, 2, 1, 1, 1, true).forward(random(1, 2, 8)), 1, 4, 4);
    Layer cnn =
        nn.sequential(nn.conv2d(1, 4, 3), nn.batchNorm(4), nn.maxPool2d(2, 2), nn.flatten());
    assertShape(cnn.forward(random(2, 1, 8, 8)), 2, 36);
  }

  @Test
  void sequenceLayersGiveAllTheirResults() {
    Tensor x = nn.embedding(10, 4).forward(executor.tensor(new int[] {1, 2, 3}, 1, 3));
    List<Tensor> lstm = nn.lstm(4, 5, 3, true).forwardAll(x);
    assertShape(lstm.get(0), 1, 3, 10);
    assertShape(lstm.get(2), 6, 1, 5);
    assertShape(nn.gru(4, 5).forwardAll(nn.layerNorm(4).forward(x)).getLast(), 1, 1, 5);
    assertShape(nn.attention(4, 2).forward(x, random(1, 7, 4), null), 1, 3, 4);
    assertShape(nn.sequential(nn.encoder(4, 2, 8), nn.rmsNorm(4, 1e-6)).forward(x), 1, 3, 4);
  }

  @Test
  void dropoutFollowsTheMode() {
    Layer dropout = nn.dropout(0.5);
    Tensor ones = executor.full(DType.FLOAT32, new long[] {100}, 1);
    assertEquals(0, dropout.forward(ones).min().doubleValue());
    dropout.setTraining(false);
    assertTrue(dropout.forward(ones).equal(1).all().booleanValue());
  }

  @Test
  void aModuleRunsItsOwnForwardPassAndTrains() {
    Layer model;
    try (var scope = Scope.open()) {
      Layer inner = nn.linear(1, 1, false);
      inner.state().get("weight").write(new float[] {2});
      Layer residual = nn.module(Map.of("inner", inner), x -> x.add(inner.forward(x)));
      model = scope.keep(nn.sequential(residual, nn.relu()));
    }
    assertHolds(model.forward(floats(5)), 15);
    Optimizer sgd = Optimizer.sgd(model, 0.1);
    Tape tape = executor.tape();
    tape.record(() -> sgd.minimize(model.forward(floats(5)).sum()));
    tape.run();
    assertHolds(model.state().get("0.inner.weight"), 1.5f);
    assertThrows(IllegalArgumentException.class, () -> model.forward(floats(1), floats(1)));
    assertThrows(
        UnsupportedOperationException.class, () -> sgd.fit(floats(1), floats(1), Loss.MSE));
  }

  @Test
  void aRecordedStepTrainsAddedParametersAndSparesFrozenOnes() {
    var parts = new LinkedHashMap<String, Layer>();
    parts.put("head", nn.linear(1, 1));
    Layer model = nn.sequential(parts);
    Tensor offset = floats(0);
    model.addParameter("offset", offset);
    model.setFrozen("head", true);
    float[] bias = model.state().get("head.bias").toFloatArray();
    Optimizer sgd = Optimizer.sgd(model, 1);
    sgd.setClipNorm(0.5);
    Tape tape = executor.tape();
    tape.record(() -> sgd.minimize(model.forward(floats(1)).add(offset).sum()));
    tape.run();
    sgd.setLearningRate(2);
    tape.run();
    assertHolds(offset, -1.5f);
    assertHolds(model.state().get("head.bias"), bias);
    assertThrows(IllegalArgumentException.class, () -> sgd.minimize(offset));
  }
}
