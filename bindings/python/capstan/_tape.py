"""Recording ops, to differentiate them and to run them many times."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, overload

from . import _native
from ._apply import handles_of
from ._executor import Executor, chosen, current
from ._handle import Owned
from ._tensor import Tensor, Value

if TYPE_CHECKING:
    from typing_extensions import Self

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result", bound=Tensor | None)
# From this many elements, recording takes less time than the copies that it saves.
_WORTH_RECORDING = 1 << 18


class _Settings:
    """What a tape keeps as it was recorded: modes, what is frozen, and limits on gradients."""

    version = object()

    def changed(self) -> None:
        self.version = object()


settings = _Settings()


class Tape(Owned):
    """Records the ops that this thread applies in its `with` block, instead of running them.

    Their results are `Value`s. Each `run()` reads the input tensors afresh, and computes what the
    kept values, in-place operators and optimiser steps need. The tape outlives the block, and a
    later block records more.
    """

    __slots__ = ()

    def __init__(self, device: Executor | None = None) -> None:
        executor = chosen(device)
        super().__init__(executor, _native.tape_create(executor._handle))

    def __enter__(self) -> Self:
        current.outer_tapes.append(current.tape)
        current.tape = self
        return self

    def __exit__(self, *exception: object) -> None:
        current.tape = current.outer_tapes.pop()

    def keep(self, value: Tensor) -> Tensor:
        """A tensor that each run fills with the value. It holds zeros until then."""
        handle = _native.tape_keep(self._executor._handle, self._handle, value._handle)
        return Tensor(self._executor, handle)

    @overload
    def gradients(self, loss: Tensor, inputs: Tensor) -> Value: ...
    @overload
    def gradients(self, loss: Tensor, inputs: Sequence[Tensor]) -> list[Value]: ...
    def gradients(self, loss: Tensor, inputs: Tensor | Sequence[Tensor]) -> Value | list[Value]:
        """Records the gradient of a one-element loss for a tensor or value, or for each of them."""
        if isinstance(inputs, Tensor):
            return self.gradients(loss, [inputs])[0]
        out = (ctypes.c_int64 * len(inputs))()
        _native.tape_gradients(
            self._executor._handle, self._handle, loss._handle, handles_of(inputs), len(out), out
        )
        return [Value(self, handle) for handle in out[:]]

    def run(self) -> None:
        """Runs it, compiling it first if it has changed."""
        _native.tape_run(self._executor._handle, self._handle)

    def describe(self) -> str:
        """The kernels that it compiles to."""
        return _native.tape_describe(self._executor._handle, self._handle)


class OneRun(Tape):
    """A tape to run once. It shares its plan with earlier ones of the same ops and shapes."""

    __slots__ = ()

    def __init__(self, executor: Executor) -> None:
        Owned.__init__(self, executor, _native.tape_create_once(executor._handle))


def fused(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Gives a function of several ops a tape for large tensors, where its slices copy nothing."""

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Any:
        for x in arguments if current.tape is None else ():
            if isinstance(x, Tensor) and x.size >= _WORTH_RECORDING:
                with OneRun(x._executor) as tape:
                    result = function(*arguments, **options)
                kept = None if result is None else tape.keep(result)
                tape.run()
                return kept
        return function(*arguments, **options)

    return call
