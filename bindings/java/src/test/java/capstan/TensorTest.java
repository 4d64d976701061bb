package capstan;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

final class TensorTest extends Fixture {
  @Test
  void eachKindOfArrayComesBack() {
    float[] floats = {1.5f, Float.NaN};
    double[] doubles = {Math.PI, -0.0};
    int[] ints = {Integer.MIN_VALUE, 7};
    long[] longs = {Long.MAX_VALUE, -1};
    byte[] bytes = {-1, 3};
    boolean[] booleans = {true, false};
    assertArrayEquals(floats, executor.tensor(floats).toFloatArray());
    assertArrayEquals(doubles, executor.tensor(doubles).toDoubleArray());
    assertArrayEquals(ints, executor.tensor(ints).toIntArray());
    assertArrayEquals(longs, executor.tensor(longs).toLongArray());
    assertArrayEquals(bytes, executor.tensor(bytes).toByteArray());
    assertArrayEquals(booleans, executor.tensor(booleans).toBooleanArray());
    assertEquals(258, executor.tensor(bytes).sum().longValue());
  }

  @Test
  void aNewArrayConvertsTheElements() {
    Tensor x = floats(1.5f, 0);
    assertArrayEquals(new int[] {1, 0}, x.toIntArray());
    assertArrayEquals(new boolean[] {true, false}, x.toBooleanArray());
    assertArrayEquals(new double[] {1.5, 3, 0, 4}, x.complex(floats(3, 4)).toDoubleArray());
    executor.tape().record(() -> assertArrayEquals(new long[] {1, 0}, x.toLongArray()));
  }

  @Test
  void aCopyKeepsItsElementsWhenTheOriginalChanges() {
    Tensor original = executor.tensor(new int[] {1, 2});
    Tensor copy = original.copy();
    original.write(new int[] {3, 4});
    assertArrayEquals(new int[] {1, 2}, copy.toIntArray());
  }

  @Test
  void itDescribesItself() {
    Tensor x = executor.tensor(new int[6], 2, 3);
    x.shape()[0] = 9;
    assertEquals("Tensor(INT32[2, 3], [0, 0, 0, 0, 0, 0])", x.toString());
    assertEquals("Tensor(FLOAT32[1], [0.1])", floats(0.1f).toString());
    assertEquals("Tensor(FLOAT32[101])", floats(new float[101]).toString());
    executor.tape().record(() -> assertEquals("Tensor(INT32[2, 3])", x.abs().toString()));
    assertEquals(2, x.rank());
    assertEquals(6, x.size());
    assertHolds(executor.tensor(new float[0], 0, 3));
  }

  @Test
  void segmentsCrossOnAndOffTheHeap() {
    Tensor x = executor.zeros(DType.FLOAT32, 2);
    x.write(MemorySegment.ofArray(new float[] {1, 2, 3}).asSlice(Float.BYTES));
    try (var arena = Arena.ofConfined()) {
      MemorySegment out = x.read(arena.allocate(JAVA_FLOAT, 2));
      assertHolds(executor.tensor(DType.FLOAT32, out, 2), 2, 3);
      assertThrows(IllegalArgumentException.class, () -> x.read(out.asReadOnly()));
    }
  }

  @Test
  void aComplexElementIsTwoNumbers() {
    Tensor z = floats(1, 2).complex(floats(3, 4));
    assertHolds(z, 1, 3, 2, 4);
    z.write(new float[] {0, 1, 0, 2});
    assertHolds(z.imag(), 1, 2);
  }

  @Test
  void anArrayOfTheWrongTypeOrSizeIsRefused() {
    Tensor x = floats(1, 2);
    assertThrows(IllegalArgumentException.class, () -> x.write(new int[2]));
    assertThrows(IllegalArgumentException.class, () -> x.read(new int[2]));
    assertThrows(IllegalStateException.class, x::doubleValue);
    assertFails(Status.SHAPE_MISMATCH, () -> x.read(new float[1]));
    assertEquals("0 elements do not fit the shape [2]",
        assertFails(Status.SHAPE_MISMATCH, () -> executor.tensor(new float[0], 2)));
    assertHolds(x, 1, 2);
  }

  @Test
  void aViewSharesMemoryAndOutlivesItsExecutorButNotItsArena() {
    Tensor x = floats(1, 2);
    MemorySegment view;
    try (var arena = Arena.ofConfined()) {
      view = x.view(arena);
      view.setAtIndex(JAVA_FLOAT, 0, 5);
      x.assign(x.multiply(2));
      executor.close();
      assertArrayEquals(new float[] {10, 4}, view.toArray(JAVA_FLOAT));
      assertThrows(IndexOutOfBoundsException.class, () -> view.getAtIndex(JAVA_FLOAT, 2));
    }
    assertThrows(IllegalStateException.class, () -> view.get(JAVA_FLOAT, 0));
  }

  @Test
  void aViewInAClosedArenaHoldsNothing() {
    Arena closed = Arena.ofConfined();
    closed.close();
    long before = executor.bytesInUse();
    try (Tensor x = executor.tensor(new float[1000])) {
      assertThrows(IllegalStateException.class, () -> x.view(closed));
    }
    assertEquals(before, executor.bytesInUse());
  }
}
