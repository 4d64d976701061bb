"""The array API standard's ways to make a tensor."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from . import _dlpack, _dtypes, _native, _numpy, ops
from ._apply import executor_of, literal
from ._attributes import DTypeLike, as_dtype
from ._constants import Status
from ._errors import error
from ._executor import Executor, chosen
from ._marshal import Ints, int64_array, integers, meaning
from ._tensor import Operand, Tensor

__all__ = [
    "arange",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]

_DEFAULTS = {"f": _dtypes.float32, "c": _dtypes.complex64}


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: Executor | None = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor from numbers, nested lists, a buffer, or an array of any library and layout.

    Python's floats become float32 and its integers int64. An array keeps its dtype, or is widened
    to the next that Capstan has. Anything but a tensor is copied.
    """
    wanted = None if dtype is None else as_dtype(dtype)
    if isinstance(obj, Tensor) and (device is None or device is obj._executor):
        if not copy and (wanted is None or wanted is obj.dtype):
            return obj
        if copy is not False:
            return ops.astype(obj, wanted or obj.dtype)
    if copy is False:
        raise error(Status.INVALID_ARGUMENT, "making this tensor needs a copy")
    executor = chosen(device)
    if isinstance(obj, Tensor):
        moved = _numpy.from_stored(_numpy.read_stored(obj._with_memory()), obj.dtype, executor)
        return _numpy.converted(moved, wanted)
    if type(obj) is np.ndarray:
        return _numpy.from_array(obj, wanted, executor)
    if wanted is None and type(obj) in (bool, int, float):
        return literal(obj, executor)
    if _numpy.is_python_data(obj):
        array = _numpy.python_array(obj, wanted)
        return _numpy.from_array(array, wanted or _DEFAULTS.get(array.dtype.kind), executor)
    if hasattr(obj, "__dlpack__") and not isinstance(obj, np.ndarray):
        return _numpy.converted(_dlpack.from_producer(obj, executor), wanted)
    array = _numpy.plain(memoryview(obj) if isinstance(obj, bytes) else obj)
    return _numpy.from_array(array, wanted, executor)


def from_dlpack(x: Any, /, *, device: Executor | None = None, copy: bool | None = None) -> Tensor:
    """A copy of any array that has `__dlpack__`. A tensor cannot adopt another library's memory."""
    if isinstance(x, Tensor):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError("a tensor cannot share another library's memory")
    return _dlpack.from_producer(x, chosen(device))


def full(
    shape: Ints,
    fill_value: complex,
    dtype: DTypeLike | None = None,
    *,
    device: Executor | None = None,
) -> Tensor:
    """One value throughout, with by default the dtype that `asarray` would give it."""
    # Through a tensor, because the op's float cannot hold a complex number or every int64.
    return ops.broadcast_to(asarray(fill_value, dtype, device=device), shape)


def zeros(shape: Ints, dtype: DTypeLike | None = None, *, device: Executor | None = None) -> Tensor:
    """Zeros, in float32 by default."""
    return ops.full(shape, 0, dtype=dtype, device=device)


def ones(shape: Ints, dtype: DTypeLike | None = None, *, device: Executor | None = None) -> Tensor:
    """Ones, in float32 by default."""
    return ops.full(shape, 1, dtype=dtype, device=device)


def empty(shape: Ints, dtype: DTypeLike | None = None, *, device: Executor | None = None) -> Tensor:
    """A tensor to write to. It has memory of its own even if a tape is being recorded."""
    executor, extents = chosen(device), integers(shape)
    number = as_dtype(dtype)._number
    handle = _native.tensor_create(
        executor._handle, number, int64_array(extents), len(extents), None, 0
    )
    return Tensor(executor, handle)


def _like(x: Operand, dtype: DTypeLike | None, device: Executor | None) -> dict[str, Any]:
    model = asarray(x)
    dtype = model.dtype if dtype is None else dtype
    return {"shape": model.shape, "dtype": dtype, "device": device or model._executor}


def full_like(
    x: Operand,
    /,
    fill_value: complex,
    dtype: DTypeLike | None = None,
    *,
    device: Executor | None = None,
) -> Tensor:
    """`full`, with x's shape and by default its dtype and device."""
    return full(fill_value=fill_value, **_like(x, dtype, device))


def zeros_like(
    x: Operand, /, dtype: DTypeLike | None = None, *, device: Executor | None = None
) -> Tensor:
    """`zeros`, with x's shape and by default its dtype and device."""
    return zeros(**_like(x, dtype, device))


def ones_like(
    x: Operand, /, dtype: DTypeLike | None = None, *, device: Executor | None = None
) -> Tensor:
    """`ones`, with x's shape and by default its dtype and device."""
    return ones(**_like(x, dtype, device))


def empty_like(
    x: Operand, /, dtype: DTypeLike | None = None, *, device: Executor | None = None
) -> Tensor:
    """`empty`, with x's shape and by default its dtype and device."""
    return empty(**_like(x, dtype, device))


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Executor | None = None,
) -> Tensor:
    """start, start + step and so on, short of stop. int64 if all three are integers."""
    if stop is None:
        start, stop = 0, start
    if not all(isinstance(number, (int, np.integer)) for number in (start, stop, step)):
        return ops.arange(start, stop, step, dtype=dtype, device=device)
    dtype = _dtypes.int64 if dtype is None else dtype
    if step == 0 or max(abs(start), abs(stop), abs(step)) < 2**52:
        return ops.arange(start, stop, step, dtype=dtype, device=device)
    # The op's floats would round these.
    count = len(range(int(start), int(stop), int(step)))
    return ops.astype(arange(count, device=device) * step + start, dtype)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int = 50,
    *,
    dtype: DTypeLike | None = None,
    device: Executor | None = None,
    endpoint: bool = True,
) -> Tensor:
    """`num` evenly spaced numbers from start to stop, in float32 or complex64 by default."""
    points = np.linspace(start, stop, num, endpoint=endpoint)
    return asarray(points, _DEFAULTS[points.dtype.kind] if dtype is None else dtype, device=device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Executor | None = None,
) -> Tensor:
    """Ones on diagonal k, and zeros elsewhere."""
    return ops.eye(n_rows, n_rows if n_cols is None else n_cols, k, dtype=dtype, device=device)


def meshgrid(*arrays: Operand, indexing: Literal["xy", "ij"] = "xy") -> list[Tensor]:
    """Each vector repeated over the grid of them all. With "xy", the first two axes swap."""
    swaps = meaning("indexing", indexing, {"xy": True, "ij": False})
    vectors = [asarray(array, device=executor_of(arrays)) for array in arrays]
    axes = list(range(len(vectors)))
    if swaps:
        axes[:2] = axes[1::-1]
    shape = [vectors[axis].size for axis in axes]
    return [
        ops.broadcast_to(vector.reshape([-1 if axis == own else 1 for axis in axes]), shape)
        for own, vector in enumerate(vectors)
    ]
