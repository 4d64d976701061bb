"""Functions that are recorded once for each shape of their arguments."""

from __future__ import annotations

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, overload

import numpy as np

from ._apply import executor_of
from ._constants import Status
from ._creation import asarray
from ._errors import error
from ._executor import Executor, current
from ._nested import leaves_of, map_leaves
from ._tape import Tape, settings
from ._tensor import Tensor
from .nn import Parameter

__all__ = ["jit"]

_Result = TypeVar("_Result")
_Arguments = tuple[tuple[Any, ...], dict[str, Any]]
_MAX_TAPES = 64


def _is_input(data: object) -> bool:
    """A copy of a parameter would hide it from its optimiser, so a tape reads the parameter."""
    return isinstance(data, (Tensor, np.ndarray)) and not isinstance(data, Parameter)


def _signature(data: Any, arrays: list[Any]) -> object:
    """Equal for arguments that one recording can serve. It lists their tensors and arrays."""
    if isinstance(data, (Tensor, np.ndarray)):
        arrays.append(data)
        if isinstance(data, Parameter):
            return Parameter, data._handle
        return type(data.dtype), data.dtype, data.shape
    if isinstance(data, (list, tuple)):
        return type(data), *[_signature(item, arrays) for item in data]
    if isinstance(data, dict):
        return dict, *[_signature(item, arrays) for item in data.items()]
    if isinstance(data, (float, complex, np.inexact)):
        return type(data), repr(data)  # tells the zeros apart, and matches NaN
    if not isinstance(data, Hashable):
        raise TypeError(f"jit takes tensors, arrays and hashable values, not {type(data).__name__}")
    return type(data), data


class _Recorded:
    """One call of a function, on a tape with tensors of its own for the inputs and results."""

    def __init__(
        self, function: Callable[..., Any], arguments: _Arguments, executor: Executor
    ) -> None:
        self._inputs = [
            asarray(x, device=executor, copy=True) for x in leaves_of(arguments) if _is_input(x)
        ]
        with Tape(executor) as self._tape:
            values = [x.copy() for x in self._inputs]
            handles = [value._handle for value in values]
            unused = iter(values)
            inputs, options = map_leaves(lambda x: next(unused) if _is_input(x) else x, arguments)
            self._results = map_leaves(self._keep, function(*inputs, **options))
            # An in-place operator gives a value a new handle.
            self._changes = {
                place: self._keep(value)
                for place, value in enumerate(values)
                if value._handle != handles[place]
            }

    def _keep(self, result: object) -> object:
        return self._tape.keep(result) if isinstance(result, Tensor) else result

    def run(self, inputs: list[Any]) -> Any:
        for tensor, given in zip(self._inputs, inputs, strict=True):
            tensor.write(given)
        self._tape.run()
        for place, changed in self._changes.items():
            inputs[place][...] = changed
        return map_leaves(lambda x: x.copy() if isinstance(x, Tensor) else x, self._results)


@overload
def jit(function: Callable[..., _Result], *, max_tapes: int = ...) -> Callable[..., _Result]: ...
@overload
def jit(*, max_tapes: int) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]: ...
def jit(function: Callable[..., Any] | None = None, *, max_tapes: int = _MAX_TAPES) -> Any:
    """A function that records `function` on a tape, and replays that for similar arguments.

    Tensors and NumPy arrays, also in lists, tuples and dicts, are copied in on each call, and a
    new shape or dtype is a new recording. So is a new value of any other argument. The most
    recently used `max_tapes` are kept, until a model's mode or what is frozen changes.

    Tensors and layers that `function` closes over are used in place. The rest of what it reads,
    and its effects on Python's objects, count only while it is being recorded.
    """
    if max_tapes < 1:
        raise error(Status.OUT_OF_RANGE, f"max_tapes is {max_tapes} but must be at least 1")
    if function is None:
        return functools.partial(jit, max_tapes=max_tapes)
    tapes: OrderedDict[object, _Recorded] = OrderedDict()
    version = settings.version
    turn = threading.Lock()

    @functools.wraps(function, updated=())
    def replayed(*inputs: Any, **options: Any) -> Any:
        nonlocal version
        arguments = inputs, options
        if current.tape is not None:
            inputs, options = map_leaves(lambda x: asarray(x) if _is_input(x) else x, arguments)
            return function(*inputs, **options)
        arrays: list[Any] = []
        signature = _signature(inputs, arrays), _signature(options, arrays) if options else None
        executor = executor_of(arrays)
        key = executor, signature
        with turn:
            if version is not settings.version:
                tapes.clear()
                version = settings.version
            tapes[key] = recorded = tapes.pop(key, None) or _Recorded(function, arguments, executor)
            if len(tapes) > max_tapes:
                tapes.popitem(last=False)
            return recorded.run([x for x in arrays if _is_input(x)])

    return replayed
