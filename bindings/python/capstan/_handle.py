"""Ownership of the library's handles."""

from __future__ import annotations

from collections.abc import Callable
from types import MethodType
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._executor import Executor

finalize = _native._finalize


class Handle:
    """Frees its handle when it is closed or collected."""

    # Each instance's __del__ is the C function bound to its handle. A method in Python would
    # swallow any KeyboardInterrupt that landed in it, and would need globals at interpreter exit.
    __slots__ = ("__del__", "__weakref__", "_handle")
    __del__: Callable[[], None]

    def _own(self, handle: int) -> None:
        self._handle = handle
        self.__del__ = MethodType(finalize, handle)

    def close(self) -> None:
        """Frees it now. Any later use is an error, except closing it again."""
        finalize(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(
            "of Capstan's objects only tensors can be copied or pickled: see state_dict"
        )


class Owned(Handle):
    """A handle that belongs to an executor, which it keeps from being collected."""

    __slots__ = ("_executor",)

    def __init__(self, executor: Executor, handle: int) -> None:
        self._executor, self._handle = executor, handle
        self.__del__ = MethodType(finalize, handle)

    @property
    def device(self) -> Executor:
        """The executor that it belongs to."""
        return self._executor
