import 'dart:async';
import 'dart:ffi';

import 'finalizer.dart';
import 'generated/records.dart';
import 'sparse.dart' show Solution;

/// An object in the native library.
///
/// It is freed by [dispose], at the end of the [scope] that it was made in, or
/// else by the garbage collector. It cannot be sent to another isolate.
abstract base class Resource implements Finalizable {
  /// Takes over a handle from the C API, which holds about [bytes] of memory
  /// and goes when its [owner] does.
  Resource(this._handle, {Resource? owner, int bytes = 0}) : _owner = owner {
    _finalization = Finalization(this, _handle, bytes, isOwned: owner != null);
    _joinScope(_Scope.current);
  }

  late final Finalization _finalization;
  final Resource? _owner;
  int _handle;
  _Scope? _scope;

  /// Whether it, or the executor or tape that it belongs to, has been disposed.
  bool get isDisposed => _handle == 0 || (_owner?.isDisposed ?? false);

  /// Its handle, for `package:capstan/c_api.dart`.
  int get handle {
    if (!isDisposed) return _handle;
    var gone = this;
    while (gone._handle != 0) {
      gone = gone._owner!;
    }
    throw StateError(
      identical(gone, this)
          ? 'This $runtimeType has been disposed'
          : 'This $runtimeType was disposed with its ${gone.runtimeType}',
    );
  }

  /// Frees it now. What other objects still use of it lives on, and disposing
  /// it again does nothing.
  void dispose() {
    if (_handle == 0) return;
    _finalization.freeNow();
    _handle = 0;
  }

  /// The other objects that it uses, which a [scope] spares along with it.
  Iterable<Resource> get parts => const [];

  /// Lets it outlive the innermost [scope], as if that had returned it.
  void escape() => _leave(_Scope.current);

  void _leave(_Scope? scope) {
    if (scope == null) return;
    if (identical(_scope, scope)) _joinScope(scope.parent?.innermostOpen);
    _owner?._leave(scope);
    for (final part in parts) {
      part._leave(scope);
    }
  }

  void _joinScope(_Scope? scope) => _scope = scope?..add(this);
}

/// Leaves a resource to [Resource.dispose] and the garbage collector alone.
void leaveAllScopes(Resource resource) => resource._scope = null;

/// Runs [body], then disposes every [Resource] that it made.
///
/// Those that it returns are spared: alone, or in lists, sets, maps, pairs,
/// triples and this package's records. For any other, as in a field, call
/// [Resource.escape].
T scope<T>(T Function() body) {
  final opened = _Scope();
  try {
    final result = opened.run(body);
    if (result is Future) {
      throw ArgumentError('The body is asynchronous: use scopeAsync');
    }
    return opened.spare(result);
  } finally {
    opened.close();
  }
}

/// A [scope] that ends when the future of [body] completes.
Future<T> scopeAsync<T>(Future<T> Function() body) async {
  final opened = _Scope();
  try {
    return opened.spare(await opened.run(body));
  } finally {
    opened.close();
  }
}

final class _Scope {
  static _Scope? get current =>
      (Zone.current[_Scope] as _Scope?)?.innermostOpen;

  static const _firstSweep = 1024;

  final _Scope? parent = current;
  // Weak, so that a long loop in a scope does not pile up its garbage.
  final _members = <WeakReference<Resource>>[];
  int _nextSweep = _firstSweep;
  bool _isOpen = true;

  /// A callback can run in a scope's zone after the scope has ended.
  _Scope? get innermostOpen => _isOpen ? this : parent?.innermostOpen;

  T run<T>(T Function() body) => runZoned(body, zoneValues: {_Scope: this});

  void add(Resource resource) {
    if (_members.length >= _nextSweep) {
      _members.removeWhere((member) => member.target?.isDisposed ?? true);
      _nextSweep = 2 * _members.length + _firstSweep;
    }
    _members.add(WeakReference(resource));
  }

  T spare<T>(T result) {
    switch (result) {
      case final Resource resource:
        resource._leave(this);
      case List<num>():
        break;
      case final List<Object?> items:
        items.forEach(spare);
      case final Set<Object?> items:
        items.forEach(spare);
      case final Map<Object?, Object?> map:
        map.values.forEach(spare);
      case (final first, final second):
        spare([first, second]);
      case (final first, final second, final third):
        spare([first, second, third]);
      case (:final value, :final gradients):
        spare([value, gradients]);
      case (:final values, :final indices, :final offsets):
        spare([values, indices, offsets]);
      case (:final values, :final rowIndices, :final columnIndices):
        spare([values, rowIndices, columnIndices]);
      case final Solution solution:
        spare(solution.x);
      case final Record record:
        fieldsOfResults(record).forEach(spare);
    }
    return result;
  }

  void close() {
    _isOpen = false;
    for (final member in _members.reversed) {
      final resource = member.target;
      if (resource != null && identical(resource._scope, this)) {
        resource.dispose();
      }
    }
    _members.clear();
  }
}
