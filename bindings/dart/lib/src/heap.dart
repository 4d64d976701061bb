// The C runtime's heap, since dart:ffi has no allocator of its own.
import 'dart:ffi';
import 'dart:typed_data';

final _process = DynamicLibrary.process();
final _malloc = _process
    .lookupFunction<
      Pointer<Uint8> Function(Size),
      Pointer<Uint8> Function(int)
    >('malloc');
final _freeAddress = _process.lookup<NativeFinalizerFunction>('free');
final _free = _freeAddress.asFunction<void Function(Pointer<Void>)>();
final _madvise = _process
    .lookupFunction<
      Int Function(UintPtr, Size, Int),
      int Function(int, int, int)
    >('madvise');

Pointer<Uint8> _allocate(int bytes) {
  final memory = _malloc(bytes);
  return memory == nullptr ? throw const OutOfMemoryError() : memory;
}

/// Memory for a large list, which is not cleared and goes with its last view.
///
/// Dart would map small pages afresh for each, which is several times slower.
ByteBuffer largeBuffer(int bytes) {
  const hugePage = 2 << 20, useHugePages = 14; // Linux's MADV_HUGEPAGE
  final memory = _allocate(bytes);
  final start = (memory.address + hugePage - 1) & -hugePage;
  final end = (memory.address + bytes) & -hugePage;
  if (start < end) _madvise(start, end - start, useHugePages);
  return memory.asTypedList(bytes, finalizer: _freeAddress).buffer;
}

/// Native memory that is not cleared. At the latest, it goes with its isolate.
final class Block implements Finalizable {
  Block(int bytes) : memory = _allocate(bytes) {
    _finalizer.attach(this, memory.cast(), detach: this);
  }

  static final _finalizer = NativeFinalizer(_freeAddress);

  final Pointer<Uint8> memory;

  void free() {
    _finalizer.detach(this);
    _free(memory.cast());
  }
}
