package capstan;

import java.util.List;

/**
 * An object of the native library. It is freed by {@link #close}, its {@link Scope} or its {@link
 * Executor}, or else once it is unreachable. Using it afterwards throws IllegalStateException.
 */
public abstract class Resource implements AutoCloseable {
  private final Executor owner;
  private final long id;
  private final Handle handle;

  /** An executor has no owner, and a tape's value is not freed by itself but with the tape. */
  Resource(Executor owner, long id, boolean needsFreeing) {
    this.owner = owner;
    this.id = id;
    handle = needsFreeing ? new Handle(this, id) : null;
  }

  Resource(Executor owner, long id) {
    this(owner, id, true);
  }

  /** Whether it can still be used. */
  public boolean isOpen() {
    return (handle == null || !handle.isFreed()) && (owner == null || owner.isOpen());
  }

  /** Frees it, if it is open. What a tape, a layer or a view still uses lives on for them. */
  @Override
  public final void close() {
    if (handle != null) handle.free();
  }

  /** Its handle for {@link capstan.raw.CApi}, valid while this object is open and reachable. */
  public final long rawHandle() {
    return openId();
  }

  final long openId() {
    if (isOpen()) return id;
    boolean wentWithOwner = owner != null && !owner.isOpen();
    throw new IllegalStateException(
        "the " + kind() + (wentWithOwner ? "'s executor" : "") + " has been closed");
  }

  final Executor owner() {
    return owner;
  }

  final Handle handle() {
    return handle;
  }

  Turns turns() {
    return owner.turns();
  }

  /** The other objects that it needs, which a scope keeps along with it. */
  List<? extends Resource> parts() {
    return List.of();
  }

  String kind() {
    return getClass().getSimpleName();
  }
}
