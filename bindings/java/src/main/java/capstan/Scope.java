package capstan;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Closes each {@link Resource} that its thread makes while it is the innermost open scope.
 *
 * {@snippet :
 * try (var scope = Scope.open()) {
 *   return scope.keep(x.matmul(w).add(b).relu());
 * }
 * }
 */
public final class Scope implements AutoCloseable {
  private static final ThreadLocal<Scope> INNERMOST = new ThreadLocal<>();

  private final Thread thread = Thread.currentThread();
  private final Scope outer = current();
  private final Set<Handle> handles = new LinkedHashSet<>();
  private boolean isClosed;

  private Scope() {}

  /** Starts a scope on this thread. */
  public static Scope open() {
    var scope = new Scope();
    INNERMOST.set(scope);
    return scope;
  }

  /** Lets the resource outlive this scope, by passing it to the enclosing one, if there is one. */
  public <R extends Resource> R keep(R resource) {
    expectOwnThread();
    resource.openId();
    Handle handle = resource.handle();
    if (handle != null && handle.scope() == this) handle.moveTo(outer);
    resource.parts().forEach(this::keep);
    return resource;
  }

  /** Keeps each of an op's results. */
  public <R extends Results> R keep(R results) {
    for (Tensor tensor : results.tensors()) keep(tensor);
    return results;
  }

  /** Closes any scopes left open inside it, and then its resources, the newest first. */
  @Override
  public void close() {
    expectOwnThread();
    if (isClosed) return;
    while (current() != this) current().close();
    isClosed = true;
    INNERMOST.set(outer);
    snapshot().reversed().forEach(Handle::free);
  }

  static Scope current() {
    return INNERMOST.get();
  }

  synchronized void add(Handle handle) {
    handles.add(handle);
  }

  synchronized void remove(Handle handle) {
    handles.remove(handle);
  }

  private synchronized List<Handle> snapshot() {
    return new ArrayList<>(handles);
  }

  private void expectOwnThread() {
    if (Thread.currentThread() != thread) {
      throw new WrongThreadException("a scope belongs to the thread that opened it");
    }
  }
}
