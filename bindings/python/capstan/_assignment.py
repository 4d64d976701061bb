"""Writing through NumPy's indices: in place on the CPU, and otherwise as ops."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _creation, _dtypes, _numpy, ops
from ._constants import Status
from ._errors import Error, error
from ._indexing import Selection, is_mask, is_on_host_now, numpy_key, parts_of
from ._tape import fused
from ._tensor import Operand, Tensor


def _as_stored(value: Operand, x: Tensor) -> _numpy.Array:
    """The value in x's dtype, converted as `asarray` does."""
    dtype = x.dtype
    if not isinstance(value, Tensor):
        given = _numpy.python_array(value, dtype) if _numpy.is_python_data(value) else value
        if type(given) is np.ndarray:
            array, own = _numpy.as_stored(given, dtype)
            if own is dtype:
                return array
    tensor = _creation.asarray(value, dtype, device=x._executor)._with_memory()
    return _numpy.stored(tensor, copy=tensor.nbytes <= _numpy.QUICKER_TO_COPY)


def _write_in_place(x: Tensor, parts: list[Any], value: Operand) -> None:
    key, elements = numpy_key(parts), _as_stored(value, x)
    # With an Ellipsis, NumPy lets one element take an array of any rank that holds one number.
    if elements.ndim and all(type(part) is int for part in key):
        key += (Ellipsis,)
    try:
        _numpy.stored(x._with_memory(), copy=False)[key] = elements
    except Error:
        raise
    except (IndexError, OverflowError) as cause:
        raise error(Status.OUT_OF_RANGE, str(cause)) from None
    except ValueError as cause:
        raise error(Status.SHAPE_MISMATCH, str(cause)) from None


def _spread(value: Tensor, shape: tuple[int, ...]) -> Tensor:
    if value.ndim > len(shape):
        value = ops.squeeze(value, range(value.ndim - len(shape)))
    return value if value.shape == shape else ops.broadcast_to(value, shape)


def _spliced(x: Tensor, ranges: list[range], block: Tensor, axis: int = 0) -> Tensor:
    """x with the block in place of those runs of its axes."""
    if axis == len(ranges):
        return block
    run, extent = ranges[axis], x.shape[axis]
    if len(run) == extent:
        return _spliced(x, ranges, block, axis + 1)
    before, inside, after = ops.split(x, axis, (run[0], len(run), extent - run[-1] - 1))
    return ops.concat((before, _spliced(inside, ranges, block, axis + 1), after), axis)


def _scattered(x: Tensor, selection: Selection, value: Tensor) -> Tensor:
    """The result is taken from x's elements followed by the new ones."""
    device, size = x.device, x.size
    sources = _creation.arange(size, device=device)
    targets = selection.of(sources.reshape(x.shape))
    elements = ops.concat([x.flatten(), _spread(value, targets.shape).flatten()])
    targets = targets.flatten()
    if selection.indices and targets.size:
        order = ops.argsort(targets)
        targets = ops.take(targets, order)
        is_last = targets != ops.pad(targets[1:], (0, 1), -1)
        moves = (order + size - targets) * is_last
    else:
        moves = _creation.arange(size, size + targets.size, device=device) - targets
    return ops.take(elements, ops.scatter_add(sources, targets, moves)).reshape(x.shape)


def _replaced(x: Tensor, parts: list[Any], value: Tensor) -> Tensor:
    selection = Selection(x.shape, parts)
    ranges = selection.ranges
    if selection.indices or not all(run and (run.step == 1 or len(run) == 1) for run in ranges):
        return _scattered(x, selection, value)
    block = _spread(value, tuple(selection.extents))
    return _spliced(x, ranges, block.reshape([len(run) for run in ranges]))


@fused
def _fill(x: Tensor, value: Tensor, mask: Any = None) -> None:
    x._assign(_spread(value, x.shape) if mask is None else ops.where(mask, value, x))


def assign(x: Tensor, key: Any, value: Operand) -> None:
    """`x[key] = value`. Of several values for one element, the last stands."""
    parts = parts_of(key)
    only = parts[0] if len(parts) == 1 else None
    if only is Ellipsis or (type(only) is slice and only == slice(None) and x.ndim > 0):
        _fill(x, _creation.asarray(value, x.dtype, device=x._executor))
        return
    if is_mask(only) and x.dtype not in (_dtypes.float16, _dtypes.bfloat16):
        value = _creation.asarray(value, x.dtype, device=x._executor)
        if parts[0].shape == x.shape and not value.ndim:
            _fill(x, value, only)
            return
    if is_on_host_now(x):
        _write_in_place(x, parts, value)
    else:
        x._assign(_replaced(x, parts, _creation.asarray(value, x.dtype, device=x._executor)))
