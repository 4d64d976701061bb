"""Reading through NumPy's indices, as slice and take ops."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _creation, _numpy, ops
from ._constants import Status
from ._errors import error
from ._executor import current
from ._tensor import Tensor

_ROWS_AT_ONCE = 64


def parts_of(key: Any) -> list[Any]:
    """Each is None, Ellipsis, a slice, an int, or an array of integers or booleans."""
    parts: list[Any] = []
    for part in key if isinstance(key, tuple) else (key,):
        if type(part) in (int, slice) or part is None or part is Ellipsis:
            parts.append(part)
        elif isinstance(part, (int, np.integer)) and not isinstance(part, bool):
            parts.append(operator.index(part))
        else:
            array = part if is_array(part) else np.asarray(part)
            if array is not part and array.size == 0:
                array = np.zeros(array.shape, np.int64)
            if array.dtype.kind not in "biu":
                raise error(Status.OUT_OF_RANGE, f"cannot index with {array.dtype.name} values")
            parts.append(array)
    return parts


def is_array(part: Any) -> bool:
    return isinstance(part, (Tensor, np.ndarray))


def is_mask(part: Any) -> bool:
    return is_array(part) and part.dtype.kind == "b"


def is_on_host_now(x: Tensor) -> bool:
    """Whether NumPy can do the indexing, with no copy from a device and nothing to record."""
    return x._executor._is_on_host and current.tape is None


def numpy_key(parts: list[Any]) -> tuple[Any, ...]:
    return tuple([part.read() if isinstance(part, Tensor) else part for part in parts])


def _places_in(mask: Any, extents: tuple[int, ...]) -> _numpy.Array:
    if mask.shape != extents:
        raise error(Status.OUT_OF_RANGE, f"a mask of {mask.shape} does not fit axes of {extents}")
    if isinstance(mask, Tensor):
        if current.tape is not None:
            message = "a tape's shapes cannot depend on a mask's elements: use capstan.where"
            raise error(Status.INVALID_ARGUMENT, message)
        mask = mask.read()
    return np.flatnonzero(mask)


def _bounds(kept: range, extent: int) -> tuple[int, int, int]:
    """The slice op's start, stop and step."""
    if len(kept) < 2:
        return (kept[0], kept[0] + 1, 1) if kept else (0, 0, 1)
    return kept.start, kept.stop if kept.stop >= 0 else -extent - 1, kept.step


class Selection:
    """What a key does to a shape: it slices, reshapes, and then gathers along some axes."""

    def __init__(self, shape: tuple[int, ...], parts: list[Any]) -> None:
        #: What the slice keeps of each axis.
        self.ranges: list[range] = []
        #: The slice's new shape, in which a mask's axes are one.
        self.extents: list[int] = []
        #: By their axes in that.
        self.indices: dict[int, Any] = {}
        #: Whether other parts come between the arrays, so that NumPy puts the arrays' axes first.
        self.are_apart = False

        spare, ellipses, has_arrays = len(shape), 0, False
        for part in parts:
            if part is Ellipsis:
                ellipses += 1
            elif is_array(part):
                spare, has_arrays = spare - (part.ndim if is_mask(part) else 1), True
            elif part is not None:
                spare -= 1
        if spare < 0 or ellipses > 1:
            raise error(Status.OUT_OF_RANGE, f"too many indices for a tensor of shape {shape}")
        for part in parts if ellipses else [*parts, Ellipsis]:
            self._add(part, shape, spare, has_arrays)
        if has_arrays:
            places = [n for n, part in enumerate(parts) if type(part) is int or is_array(part)]
            self.are_apart = places[-1] - places[0] >= len(places)

    def _add(self, part: Any, shape: tuple[int, ...], spare: int, has_arrays: bool) -> None:
        axis = len(self.ranges)
        if part is None:
            self.extents.append(1)
        elif part is Ellipsis:
            self.ranges += map(range, shape[axis : axis + spare])
            self.extents += shape[axis : axis + spare]
        elif type(part) is slice:
            self.ranges.append(range(shape[axis])[part])
            self.extents.append(len(self.ranges[-1]))
        elif type(part) is int:
            if not -shape[axis] <= part < shape[axis]:
                message = f"index {part} is outside axis {axis}, whose extent is {shape[axis]}"
                raise error(Status.OUT_OF_RANGE, message)
            self.ranges.append(range(part % shape[axis], part % shape[axis] + 1))
            # Beside an array, NumPy treats an integer as one too.
            if has_arrays:
                self.indices[len(self.extents)] = 0
                self.extents.append(1)
        else:
            whole = shape[axis : axis + (part.ndim if is_mask(part) else 1)]
            self.indices[len(self.extents)] = _places_in(part, whole) if is_mask(part) else part
            self.ranges += map(range, whole)
            self.extents.append(math.prod(whole))

    def of(self, x: Tensor) -> Tensor:
        shape, extents, indices = x.shape, tuple(self.extents), self.indices
        is_sliced = self.ranges != list(map(range, shape))
        if is_sliced:
            x = ops.slice(x, sum(map(_bounds, self.ranges, shape), ()))
        if extents != tuple(map(len, self.ranges)) or not (is_sliced or indices):
            x = ops.reshape(x, extents)
        if self.are_apart:
            x = ops.permute_dims(x, [*indices, *(a for a in range(x.ndim) if a not in indices)])
            indices = dict(enumerate(indices.values()))
        return _gather(x, indices) if indices else x


def _gather(x: Tensor, indices: dict[int, Any]) -> Tensor:
    """Replaces neighbouring axes by the broadcast shape of their indices."""
    first = min(indices)
    if len(indices) == 1:
        return ops.take(x, indices[first], first)
    shape, after = x.shape, first + len(indices)
    offsets = []
    for axis, index in indices.items():
        stride = math.prod(shape[axis + 1 : after])
        steps = _creation.arange(0, shape[axis] * max(stride, 1), max(stride, 1), device=x.device)
        # Taking from a range checks each index against its own axis, and wraps negative ones.
        offsets.append(ops.take(steps, index))
    joined = x.reshape(*shape[:first], math.prod(shape[first:after]), *shape[after:])
    return ops.take(joined, sum(offsets[1:], offsets[0]), first)


def select(x: Tensor, key: Any) -> Tensor:
    shape = x.shape
    # The commonest keys need only one op.
    if shape and type(key) is slice:
        return ops.slice(x, _bounds(range(shape[0])[key], shape[0]))
    if shape and isinstance(key, Tensor) and key.dtype.kind in "iu":
        return ops.take(x, key)
    parts = parts_of(key)
    if is_on_host_now(x) and x.nbytes <= _numpy.QUICKER_TO_COPY:
        try:
            selected = _numpy.read_stored(x._with_memory())[numpy_key(parts)]
        except (IndexError, OverflowError) as cause:
            raise error(Status.OUT_OF_RANGE, str(cause)) from None
        return _numpy.from_stored(selected, x.dtype, x._executor)
    # Here the index is an input, so every row shares one plan.
    if shape and type(key) is int and -shape[0] <= key < shape[0] and current.tape is None:
        return ops.take(x, key)
    return Selection(shape, parts).of(x)


def rows_of(x: Tensor, count: int) -> Iterator[Tensor]:
    """Short rows are made many at a time, since a call takes longer than copying them twice."""
    if x.nbytes > count * _numpy.QUICKER_TO_COPY:
        yield from (x[place] for place in range(count))
        return
    for first in range(0, count, _ROWS_AT_ONCE):
        yield from ops.unstack(x if count <= _ROWS_AT_ONCE else x[first : first + _ROWS_AT_ONCE])
