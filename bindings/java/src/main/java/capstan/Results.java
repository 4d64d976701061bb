package capstan;

import java.util.List;

/** The record of an op that gives several tensors. Closing it closes them all. */
public interface Results extends AutoCloseable {
  /** The tensors, in order. */
  List<Tensor> tensors();

  @Override
  default void close() {
    tensors().forEach(Tensor::close);
  }
}
