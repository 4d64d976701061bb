// Has the garbage collector free handles, and tells it what they cost.
import 'dart:async';
import 'dart:ffi';
import 'dart:math' as math;

import 'generated/c_api.dart' as c;

final finalizeAddress = Native.addressOf<NativeFinalizerFunction>(
  c.capstanFinalize,
);
final _finalizer = NativeFinalizer(finalizeAddress);

/// Frees any kind of handle. Only an executor's waits for a call under way.
void freeHandle(int handle) => c.capstanFinalize(Pointer.fromAddress(handle));

/// Frees a handle once its Dart object is unreachable.
final class Finalization {
  /// If the handle [isOwned], its owner's finaliser covers the isolate's end.
  Finalization(
    Finalizable object,
    this._handle,
    int bytes, {
    required bool isOwned,
  }) : _object = WeakReference(object),
       _bytes = _overheadBytes + bytes {
    if (isOwned && _bytes < _Nursery.largestBytes) {
      _Nursery.instance.add(this);
    } else {
      _attach();
    }
  }

  static const _overheadBytes = 256;

  final WeakReference<Finalizable> _object;
  final int _bytes;
  int _handle;
  bool _isAttached = false;

  void freeNow() {
    if (_isAttached) _finalizer.detach(this);
    freeHandle(_handle);
    _handle = 0;
  }

  /// The object, unless the handle has been freed, by now or by this call.
  Finalizable? _objectOrFree() {
    if (_handle == 0) return null;
    final object = _object.target;
    if (object == null) freeNow();
    return object;
  }

  void _attach() {
    final object = _objectOrFree();
    if (object == null) return;
    _finalizer.attach(
      object,
      Pointer.fromAddress(_handle),
      detach: this,
      externalSize: _bytes,
    );
    _isAttached = true;
  }
}

/// The objects, but for the largest, made since the event loop last turned.
///
/// A NativeFinalizer keeps a record of each object that it has finalised until
/// the loop turns, so a synchronous run of small ops would grow without bound.
/// These are therefore swept in batches, and only those that see the loop turn
/// are attached to the finaliser. One that is soon disposed then costs no
/// collection either.
final class _Nursery {
  static const batchBytes = 1 << 20, largestBytes = 32 << 20;
  static final instance = _Nursery();

  final _older = <Finalization>[], _newer = <Finalization>[];
  int _bytesUntilSweep = batchBytes;
  bool _awaitsTurn = false;

  void add(Finalization member) {
    if (_bytesUntilSweep <= 0) _sweep();
    _newer.add(member);
    _bytesUntilSweep -= member._bytes;
    if (_awaitsTurn) return;
    _awaitsTurn = true;
    Zone.root.createTimer(Duration.zero, _attachAll);
  }

  void _sweep() {
    final olderBytes = _sweepList(_older), newerBytes = _sweepList(_newer);
    if (newerBytes > 0) {
      // Garbage of the batch's size brings on the collection that it deserves.
      _finalizer.attach(_StandIn(), nullptr, externalSize: newerBytes);
    }
    _older.addAll(_newer);
    _newer.clear();
    // In proportion, so that sweeping takes constant time for each object.
    _bytesUntilSweep = math.max(batchBytes, (olderBytes + newerBytes) ~/ 4);
  }

  /// Returns the bytes of those that are left.
  static int _sweepList(List<Finalization> members) {
    members.removeWhere((member) => member._objectOrFree() == null);
    return members.fold(0, (bytes, member) => bytes + member._bytes);
  }

  void _attachAll() {
    for (final member in _older.followedBy(_newer)) {
      member._attach();
    }
    _older.clear();
    _newer.clear();
    _bytesUntilSweep = batchBytes;
    _awaitsTurn = false;
  }
}

final class _StandIn implements Finalizable {}
