"""The standard's and NumPy's functions that take a few ops, or more options than their op."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Sequence

import numpy as np

from . import _creation, _dtypes, ops
from ._apply import as_tensors, executor_of
from ._attributes import DTypeLike, axis_within, extent, shape_of
from ._constants import Status
from ._errors import error
from ._executor import Executor
from ._marshal import Ints, integers
from ._tape import fused
from ._tensor import Operand, Tensor

__all__ = [
    "argsort",
    "astype",
    "broadcast_arrays",
    "concat",
    "count_nonzero",
    "cumulative_sum",
    "diagonal",
    "diff",
    "dot",
    "moveaxis",
    "outer",
    "pad",
    "prod",
    "repeat",
    "reshape",
    "roll",
    "sort",
    "split",
    "sum",
    "take",
    "tensordot",
    "tile",
    "trace",
    "vdot",
    "vecdot",
]


def _tensors(*operands: Operand) -> list[Tensor]:
    executor = executor_of(operands)
    return [x if isinstance(x, Tensor) else _creation.asarray(x, device=executor) for x in operands]


def astype(
    x: Operand, dtype: DTypeLike, /, *, copy: bool = True, device: Executor | None = None
) -> Tensor:
    """Converts. Without `copy`, a tensor that has the dtype already is returned as it is."""
    return _creation.asarray(x, dtype, device=device, copy=copy or None)


def reshape(x: Operand, /, shape: Ints, *, copy: bool | None = None) -> Tensor:
    """The same elements in another shape, one of whose extents may be -1."""
    if copy is False:
        raise error(Status.INVALID_ARGUMENT, "a tensor is never a view, so reshaping needs a copy")
    return ops.reshape(x, shape)


def sum(
    x: Operand,
    /,
    axis: Ints | None = None,
    *,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
) -> Tensor:
    """The sum over the axes, or over all. Integers and booleans give int64 by default."""
    if dtype is None:
        return ops.sum(x, axis, keepdims=keepdims)
    return _creation.asarray(ops.sum(_creation.asarray(x, dtype), axis, keepdims=keepdims), dtype)


def prod(
    x: Operand,
    /,
    axis: Ints | None = None,
    *,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
) -> Tensor:
    """The product over the axes, or over all. Integers and booleans give int64 by default."""
    return _creation.asarray(ops.prod(_creation.asarray(x, dtype), axis, keepdims=keepdims), dtype)


def count_nonzero(x: Operand, /, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    """How many elements are not zero."""
    return ops.sum(_creation.asarray(x, _dtypes.bool), axis, keepdims=keepdims)


def _part(x: Tensor, axis: int, start: int, stop: int) -> Tensor:
    """`start:stop` along the axis."""
    return ops.slice(x, (0, sys.maxsize, 1) * axis_within(axis, x.ndim) + (start, stop, 1))


def cumulative_sum(
    x: Operand,
    /,
    axis: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """Running sums along the axis, which only a vector may leave out."""
    x = _creation.asarray(x, dtype)
    if axis is None:
        if x.ndim > 1:
            raise error(Status.INVALID_ARGUMENT, f"cumulative_sum of {x.shape} needs an axis")
        x, axis = x.flatten(), 0
    sums = _creation.asarray(ops.cumulative_sum(x, axis), dtype)
    return ops.pad(sums, [0, 0] * axis_within(axis, x.ndim) + [1, 0]) if include_initial else sums


@fused
def diff(
    x: Operand,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: Operand | None = None,
    append: Operand | None = None,
) -> Tensor:
    """The differences between neighbours along the axis, taken n times."""
    if n < 0:
        raise error(Status.OUT_OF_RANGE, f"n is {n} but must not be negative")
    [result] = _tensors(x)
    if prepend is not None or append is not None or not n:
        edge = list(result.shape)
        edge[axis_within(axis, result.ndim)] = 1
        parts = as_tensors((prepend, result, append), result._executor)
        given = [part for part in parts if part is not None]
        result = ops.concat([p if p.ndim else ops.broadcast_to(p, edge) for p in given], axis)
    for _ in range(n):
        result = _part(result, axis, 1, sys.maxsize) - _part(result, axis, 0, -1)
    return result


def sort(x: Operand, /, axis: int = -1, *, descending: bool = False, stable: bool = True) -> Tensor:
    """Sorts along the axis, always stably. NaN counts as the largest."""
    return ops.sort(x, axis, descending)


def argsort(
    x: Operand, /, axis: int = -1, *, descending: bool = False, stable: bool = True
) -> Tensor:
    """The int64 indices that sort it. Equal elements always keep their order."""
    return ops.argsort(x, axis, descending)


def take(x: Operand, indices: Operand, /, axis: int | None = None) -> Tensor:
    """The slices at the indices along the axis. Without one, x is flattened."""
    if axis is None:
        return ops.take(ops.reshape(x, -1), indices)
    return ops.take(x, indices, axis)


def concat(arrays: Sequence[Operand], /, axis: int | None = 0) -> Tensor:
    """Joins along an axis. With None, each is flattened first."""
    if axis is None:
        return ops.concat([x.flatten() for x in _tensors(*arrays)])
    return ops.concat(arrays, axis)


def split(x: Operand, sections: int | Sequence[int], /, axis: int = 0) -> tuple[Tensor, ...]:
    """As in NumPy, cuts into that many equal parts, or before each of those indices."""
    length = extent(x, axis)
    if np.ndim(sections):
        [whole] = _tensors(x)
        cuts = itertools.pairwise([0, *integers(sections), length])
        return tuple(_part(whole, axis, *cut) for cut in cuts)
    [count] = integers(sections)
    if count < 1 or length % count:
        raise error(Status.SHAPE_MISMATCH, f"{length} does not split into {count} equal parts")
    return ops.split(x, axis, [length // count] * count)


def pad(
    x: Operand,
    /,
    pad_width: int | Sequence[int] | Sequence[Sequence[int]],
    *,
    constant_values: float = 0,
) -> Tensor:
    """As in NumPy, by one width, by (before, after), or by such a pair for each axis."""
    return ops.pad(x, np.broadcast_to(pad_width, (len(shape_of(x)), 2)).flat, constant_values)


def broadcast_arrays(*arrays: Operand) -> list[Tensor]:
    """Each repeated to fill the shape that they broadcast to."""
    tensors = _tensors(*arrays)
    shape = np.broadcast_shapes(*(x.shape for x in tensors))
    return [ops.broadcast_to(x, shape) for x in tensors]


def moveaxis(x: Operand, source: Ints, destination: Ints, /) -> Tensor:
    """Moves these axes to those places, and keeps the order of the others."""
    rank = len(shape_of(x))
    moved, places = (
        [axis_within(a, rank) for a in integers(axes)] for axes in (source, destination)
    )
    if len(set(places)) != len(moved) or len(places) != len(moved):
        raise error(Status.INVALID_ARGUMENT, "each axis that moves needs a place of its own")
    order = [axis for axis in range(rank) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return ops.permute_dims(x, order)


@fused
def roll(x: Operand, /, shift: Ints, axis: Ints | None = None) -> Tensor:
    """Shifts along the axes, wrapping round. Without any, it shifts the flattened elements."""
    [result] = _tensors(x)
    if axis is None:
        return roll(result.flatten(), shift, 0).reshape(result.shape)
    for distance, along in np.broadcast(integers(shift), integers(axis)):
        cut = -distance % max(extent(result, along), 1)
        before, after = ops.split(result, along, (cut, result.shape[along] - cut))
        result = ops.concat((after, before), along)
    return result.copy() if result is x else result


def _repeated(x: Tensor, shape: Sequence[int], first: int, count: int) -> Tensor:
    """Reads x in that shape, and repeats each block of the axes from `first` on."""
    outer, inner = math.prod(shape[:first]), math.prod(shape[first:])
    return ops.broadcast_to(x.reshape(outer, 1, inner), (outer, count, inner))


def repeat(x: Operand, repeats: int | Operand, /, axis: int | None = None) -> Tensor:
    """Repeats each element along the axis, or of the flattened x. The counts are read at once."""
    [x] = _tensors(x)
    if axis is None:
        x, axis = x if x.ndim == 1 else x.flatten(), 0
    axis = axis_within(axis, x.ndim)
    if isinstance(repeats, int):
        shape = (*x.shape[:axis], x.shape[axis] * repeats, *x.shape[axis + 1 :])
        return _repeated(x, x.shape, axis + 1, repeats).reshape(shape)
    return ops.take(x, np.repeat(np.arange(x.shape[axis]), np.asarray(repeats)), axis)


@fused
def tile(x: Operand, repetitions: Ints, /) -> Tensor:
    """Repeats the whole of x that many times along each of the last axes."""
    [result], counts = _tensors(x), integers(repetitions)
    shape = [1] * (len(counts) - result.ndim) + list(result.shape)
    # From the last axis, whose short runs are the slowest to copy.
    for axis, count in reversed(list(enumerate(counts, len(shape) - len(counts)))):
        if count != 1:
            result = _repeated(result, shape, axis, count)
        shape[axis] *= count
    return result.reshape(shape)


@fused
def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Tensor:
    """Dot products along the axis, with x1 conjugated. The other axes broadcast."""
    a, b = (x if axis == -1 else moveaxis(x, axis, -1) for x in _tensors(x1, x2))
    if a.dtype.kind in "fc" or b.dtype.kind in "fc":
        return ops.dot(a, b, conjugate=True)
    # That op would turn integers into floats.
    return (a[..., None, :] @ b[..., None])[..., 0, 0]


@fused
def vdot(a: Operand, b: Operand, /) -> Tensor:
    """The sum of `conj(a) * b`, with both flattened."""
    return vecdot(*(x if x.ndim == 1 else x.flatten() for x in _tensors(a, b)))


def dot(a: Operand, b: Operand) -> Tensor:
    """As in NumPy, sums products over a's last axis and b's only or second last."""
    if not (shape_of(a) and shape_of(b)):
        return ops.multiply(a, b)
    a, b = _tensors(a, b)
    return a @ b if b.ndim <= 2 else tensordot(a, b, ([-1], [-2]))


def outer(a: Operand, b: Operand) -> Tensor:
    """The matrix of each element of a times each of b."""
    a, b = _tensors(a, b)
    return a.reshape(a.size, 1) * (b if b.ndim == 1 else b.flatten())


def with_matrices_last(x: Operand, rows: int, columns: int) -> Tensor:
    [x] = _tensors(x)
    axes = axis_within(rows, x.ndim), axis_within(columns, x.ndim)
    if axes[0] == axes[1]:
        raise error(Status.INVALID_ARGUMENT, f"a matrix needs two axes, but both are {axes[0]}")
    return x if axes == (x.ndim - 2, x.ndim - 1) else moveaxis(x, axes, (-2, -1))


def diagonal(a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """As in NumPy, a diagonal of the first two axes, or of those. It becomes the last axis."""
    return ops.diagonal(with_matrices_last(a, axis1, axis2), offset)


def trace(
    a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Tensor:
    """The sum of `diagonal`."""
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype=dtype)


@fused
def tensordot(
    x1: Operand, x2: Operand, /, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Tensor:
    """Sums products over x1's last and x2's first `axes` axes, or over the two lists of axes."""
    a, b = _tensors(x1, x2)
    left, right = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(integers, axes)
    count = len(left)
    a, b = moveaxis(a, left, range(-count, 0)), moveaxis(b, right, range(count))
    rows, shared, columns = a.shape[: a.ndim - count], b.shape[:count], b.shape[count:]
    if a.shape[len(rows) :] != shared:
        raise error(Status.SHAPE_MISMATCH, f"cannot sum {a.shape[len(rows) :]} with {shared}")
    depth = math.prod(shared)
    product = a.reshape(math.prod(rows), depth) @ b.reshape(depth, math.prod(columns))
    return product.reshape(rows + columns)
