"""Moves elements between tensors and NumPy's arrays."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _dtypes, _native, _unchecked, ops
from ._constants import NOW, Status
from ._dtype import DType
from ._errors import ArgumentError, error
from ._executor import Eagerly, Executor, chosen
from ._handle import Handle
from ._marshal import int64_array
from ._tensor import Tensor
from ._unchecked import OneInt64, wide

Array = npt.NDArray[Any]
_Memory: Any = ctypes.c_char * 0
#: Up to this many bytes, a copy takes less time than sharing memory does.
QUICKER_TO_COPY = 1 << 14
# From this many bytes, it pays to let the library reorder an array's axes.
_QUICKER_TO_PERMUTE = 1 << 17

# By NumPy's kind and size, the narrowest dtype that holds every value.
_HOLDERS = {
    **{(dtype.kind, dtype.itemsize): dtype for dtype in _dtypes.ALL if dtype.name != "bfloat16"},
    **dict.fromkeys([("i", 1), ("i", 2), ("u", 2)], _dtypes.int32),
    ("u", 4): _dtypes.int64,
}
_REALS = (_dtypes.float32, _dtypes.float64)
_OWN = {dtype._stored: dtype for dtype in _dtypes.ALL if dtype is not _dtypes.bfloat16}


def _is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """That of the ml_dtypes package."""
    return dtype.type.__name__ == "bfloat16"


def _holder(array: Array, wanted: DType | None) -> DType:
    kind = array.dtype.kind
    if found := _HOLDERS.get((kind, array.itemsize)):
        return found
    if kind == "u" and (array.size == 0 or array.max() <= np.iinfo(np.int64).max):
        return _dtypes.int64
    if kind in "ufc" and wanted is not None and wanted.kind in "fc":
        return _dtypes.complex128 if kind == "c" else _dtypes.float64
    advice = ": give a floating-point dtype to round them" if kind in "ufc" else ""
    raise error(Status.DTYPE, f"no dtype of Capstan's holds these {array.dtype} values{advice}")


def plain(data: Any, dtype: npt.DTypeLike | None = None) -> Array:
    if hasattr(data, "mask") and np.ma.is_masked(data):
        raise error(Status.INVALID_ARGUMENT, "a tensor has no mask: call filled() on the array")
    return np.asarray(data, dtype)


def is_python_data(data: object) -> bool:
    while isinstance(data, (list, tuple)) and data:
        data = data[0]
    return type(data) in (bool, int, float, complex) or isinstance(data, (list, tuple, range))


def python_array(data: object, dtype: DType | None = None) -> Array:
    # Given the dtype, NumPy refuses an integer that does not fit, where a cast would wrap it.
    try:
        array = np.asarray(data)
        if dtype is not None and dtype.kind in "iu" and array.dtype.kind in "iuf":
            array = np.asarray(data, dtype._stored)
    except OverflowError as cause:
        raise error(Status.OUT_OF_RANGE, str(cause)) from None
    except ValueError as cause:
        raise error(Status.INVALID_ARGUMENT, str(cause)) from None
    return array


@np.errstate(all="ignore")
def _rounded(array: Array, dtype: DType) -> Array:
    return array.astype(dtype._stored)


def as_stored(array: Array, wanted: DType | None) -> tuple[Array, DType]:
    """The array and a dtype that holds it, which may still need converting to the wanted one."""
    own = _OWN.get(array.dtype)
    # NumPy rounds as the library does, and for a few numbers it is quicker.
    is_rounding = wanted is not own and wanted in _REALS and array.dtype.kind in "biuf"
    if wanted and is_rounding and array.nbytes <= QUICKER_TO_COPY:
        return _rounded(array, wanted), wanted
    if own is None and _is_bfloat16(array.dtype):
        native = array.astype(array.dtype.newbyteorder("="), copy=False)
        return native.view(np.uint16), _dtypes.bfloat16
    return array, own or _holder(array, wanted)


def _elements(array: Array, dtype: DType) -> tuple[Any, Any]:
    """The pointer and the size for a C call. The pointer keeps what it points to alive."""
    packed = np.asarray(array, dtype._stored)
    size = packed.nbytes
    data = packed.tobytes() if size <= QUICKER_TO_COPY else np.ascontiguousarray(packed).ctypes
    return data, wide(size)


def from_stored(array: Array, dtype: DType, device: Executor | None = None) -> Tensor:
    executor, shape, out = chosen(device), array.shape, OneInt64()
    if array.nbytes >= _QUICKER_TO_PERMUTE and not array.flags.c_contiguous:
        order = np.argsort(array.strides)[::-1]
        if (turned := array.transpose(order)).flags.c_contiguous:
            with Eagerly():
                return ops.permute_dims(from_stored(turned, dtype, executor), np.argsort(order))
    data, size = _elements(array, dtype)
    if status := _unchecked.tensor_create(
        executor._argument, dtype._number, int64_array(shape), len(shape), data, size, out
    ):
        _native.check(status)
    tensor = Tensor(executor, out[0])
    tensor._dtype, tensor._shape = dtype, shape
    return tensor


def converted(tensor: Tensor, dtype: DType | None) -> Tensor:
    if dtype is None or dtype is tensor.dtype:
        return tensor
    with Eagerly():
        return ops.astype(tensor, dtype)


def from_array(array: Array, dtype: DType | None, executor: Executor) -> Tensor:
    array, own = as_stored(array, dtype)
    return converted(from_stored(array, own, executor), dtype)


def _expect_shape(tensor: Tensor, array: Array | Tensor) -> None:
    if array.shape != tensor.shape:
        message = f"the tensor's shape is {tensor.shape} but the array's is {array.shape}"
        raise error(Status.SHAPE_MISMATCH, message)


def write(tensor: Tensor, data: Any) -> None:
    executor, dtype = tensor._executor, tensor.dtype
    if isinstance(data, Tensor):
        _expect_shape(tensor, data._with_memory())
        is_here = data._executor is executor
        source = data if is_here else from_stored(read_stored(data), data.dtype, executor)
    else:
        array, own = as_stored(plain(data), dtype)
        _expect_shape(tensor, array)
        if own is dtype:
            elements, size = _elements(array, dtype)
            handle = wide(tensor._handle)
            _native.check(_unchecked.tensor_write(executor._argument, handle, elements, size))
            return
        source = from_stored(array, own, executor)
    source = converted(source, dtype)
    _native.assign(executor._handle, NOW, tensor._handle, source._handle)


def _read_into(tensor: Tensor, out: Array) -> Array:
    memory, size = _Memory.from_buffer(out), wide(out.nbytes)
    handle = wide(tensor._handle)
    if status := _unchecked.tensor_read(tensor._executor._argument, handle, memory, size):
        _native.check(status)
    return out


def read_stored(tensor: Tensor) -> Array:
    return _read_into(tensor, np.empty(tensor.shape, tensor.dtype._stored))


def item(tensor: Tensor) -> Any:
    dtype = tensor.dtype
    if dtype is _dtypes.bfloat16:
        return item(converted(tensor, _dtypes.float32))
    # Asking for the shape first would take as long as the read.
    try:
        return _read_into(tensor, np.empty((), dtype._stored)).item()
    except ArgumentError:
        if tensor.size == 1:
            raise
    raise error(Status.SHAPE_MISMATCH, f"a tensor of shape {tensor.shape} is not one number")


def read(tensor: Tensor, out: Array | None) -> Array:
    if tensor.dtype is _dtypes.bfloat16:
        tensor = converted(tensor, _dtypes.float32)
    if out is None:
        return read_stored(tensor)
    _expect_shape(tensor, out)
    if out.dtype == tensor.dtype._stored and out.flags.carray:
        return _read_into(tensor, out)
    np.copyto(out, read_stored(tensor))
    return out


class _Hold(Handle):
    """The base of a view. It keeps the memory, whatever becomes of the tensor and its executor."""

    __slots__ = ("__array_interface__",)

    def __init__(self, tensor: Tensor) -> None:
        address, size, hold = OneInt64(), OneInt64(), OneInt64()
        executor, handle = tensor._executor._argument, wide(tensor._handle)
        _native.check(_unchecked.tensor_hold_memory(executor, handle, address, size, hold))
        self._own(hold[0])
        self.__array_interface__ = {
            "version": 3,
            "shape": tensor.shape,
            "typestr": tensor.dtype._typestr,
            "data": (address[0], False),
        }


def stored(tensor: Tensor, copy: bool | None) -> Array:
    """Memory that is held on a device moves on every run, so there a copy is the default."""
    is_shared = tensor._executor._is_on_host if copy is None else not copy
    return np.asarray(_Hold(tensor)) if is_shared and tensor.size else read_stored(tensor)


def to_array(tensor: Tensor, dtype: npt.DTypeLike | None, copy: bool | None) -> Array:
    own = tensor.dtype
    if own is not _dtypes.bfloat16 and (dtype is None or np.dtype(dtype) == own._stored):
        return stored(tensor, copy)
    if own is _dtypes.bfloat16 and dtype is not None and _is_bfloat16(np.dtype(dtype)):
        return stored(tensor, copy).view(dtype)
    if copy is False:
        raise error(Status.INVALID_ARGUMENT, f"converting {own.name} for NumPy needs a copy")
    return np.asarray(read(tensor, None), dtype)


def as_arrays(argument: Any) -> Any:
    if type(argument) in (list, tuple):
        return type(argument)(map(as_arrays, argument))
    return argument.numpy() if isinstance(argument, Tensor) else argument
