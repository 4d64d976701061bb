"""Executors, and which one and which tape a thread is using."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import _native
from ._constants import LogLevel, NativeHandle
from ._handle import Handle
from ._marshal import c_string, int32, int64
from ._unchecked import wide

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._tape import Tape

__all__ = ["Executor", "default_executor", "seed", "set_default_executor", "set_log_level"]


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.tape: Tape | None = None
        self.outer_tapes: list[Tape | None] = []
        self.executors: list[Executor] = []


current = _ThreadState()
# A dict, whose setdefault needs no lock that a fork could leave held.
_process: dict[str, Executor] = {}


class Executor(Handle):
    """Owns tensors and runs ops on one device. It is what a `device=` argument takes.

    `backend` is "auto", "cpu", "opencl", "cuda" or a plug-in's path, and `device` is a place in
    `devices(backend)`. Zero is the default for `threads`, for `memory_limit` in bytes, and for
    `queue`, the address of your own CUDA stream or OpenCL queue. `providers` lists the only
    libraries that may do linear algebra, as in "eigen", or those that may not, as in "-lapack".

    In a `with` block it is the thread's default, and at the end it is freed with all that it owns.
    """

    __slots__ = ("_argument", "_is_on_host")

    def __init__(
        self,
        backend: str | os.PathLike[str] | None = None,
        device: int = 0,
        *,
        threads: int = 0,
        memory_limit: int = 0,
        queue: int = 0,
        providers: str | Iterable[str] | None = None,
    ) -> None:
        if not (providers is None or isinstance(providers, str)):
            providers = ",".join(providers)
        options = _native.ExecutorOptions(
            size=ctypes.sizeof(_native.ExecutorOptions),
            backend=None if backend is None else c_string(os.fsencode(backend)),
            device=int32(device),
            threads=int32(threads),
            memory_limit=int64(memory_limit),
            queue=queue,
            providers=c_string(providers),
        )
        self._own(_native.executor_create(ctypes.byref(options)))
        self._argument = wide(self._handle)
        self._is_on_host = self.describe().startswith("backend=cpu ")

    def __enter__(self) -> Self:
        current.executors.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        current.executors.remove(self)
        self.close()

    def __repr__(self) -> str:
        return f"<capstan.Executor {self._handle:#x}>"

    def describe(self) -> str:
        """One line, such as "backend=cpu target=avx2 threads=4"."""
        return _native.describe_executor(self._handle)

    def seed(self, seed: int) -> None:
        """Restarts its random numbers, which begin with seed 0."""
        _native.set_seed(self._handle, seed)

    def synchronize(self) -> None:
        """Waits for the work on its device, and raises any fault in it."""
        _native.synchronize(self._handle)

    @property
    def bytes_in_use(self) -> int:
        """The bytes of its tensors and of its plans' temporaries."""
        return _native.bytes_in_use(self._handle)

    def native_handle(self, kind: NativeHandle) -> int:
        """The address of its stream, its queue, or a CUDA library's handle."""
        return _native.native_handle(self._handle, kind)

    def set_profiling(self, enabled: bool) -> None:
        """Starts timing each kernel from zero, or stops."""
        _native.set_profiling(self._handle, enabled)

    def profile(self) -> str:
        """The time that each kernel took while profiling."""
        return _native.describe_profile(self._handle)


def default_executor() -> Executor:
    """That of the thread's tape, or of its innermost `with Executor()`, or else the process's."""
    if current.tape is not None:
        return current.tape._executor
    if current.executors:
        return current.executors[-1]
    return _process.get("default") or _process.setdefault("default", Executor())


def set_default_executor(executor: Executor) -> None:
    """Replaces the process's default, which is otherwise made on first use."""
    _process["default"] = chosen(executor)


def chosen(device: Executor | None) -> Executor:
    if device is None:
        return default_executor()
    if not isinstance(device, Executor):
        raise TypeError(f"a device is a capstan.Executor, such as Executor('cpu'), not {device!r}")
    return device


def seed(seed: int) -> None:
    """Restarts the default executor's random numbers."""
    default_executor().seed(seed)


def set_log_level(level: LogLevel) -> None:
    """Sets what the library writes to stderr. Importing the package turns the log off."""
    _native.set_log_level(level)


class Eagerly:
    """Runs the ops of its `with` block at once, even while the thread is recording."""

    __slots__ = ("_tape",)

    def __enter__(self) -> None:
        self._tape, current.tape = current.tape, None

    def __exit__(self, *exception: object) -> None:
        current.tape = self._tape
