"""Moves elements between tensors and NumPy's arrays."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _dtypes, _native, ops
from ._constants import Status
from ._dtype import DType
from ._errors import error
from ._executor import Executor, chosen, eagerly
from ._handle import Handle
from ._library import library
from ._marshal import int64_array
from ._tensor import Tensor, _OneHandle

Array = npt.NDArray[Any]
_Float32 = ctypes.c_float * 1
# Converting arguments by their declared types would take longer than making a small tensor does.
_unchecked_create = library["capstan_tensor_create"]
# Up to this many bytes, a copy takes less time than asking NumPy for an address.
_QUICKER_TO_COPY = 4096

# By NumPy's kind and size, the narrowest dtype that holds every value.
_HOLDERS = {
    **{(dtype.kind, dtype.itemsize): dtype for dtype in _dtypes.ALL if dtype.name != "bfloat16"},
    **dict.fromkeys([("i", 1), ("i", 2), ("u", 2)], _dtypes.int32),
    ("u", 4): _dtypes.int64,
}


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


def _as_stored(array: Array, wanted: DType | None) -> tuple[Array, DType]:
    if _is_bfloat16(array.dtype):
        native = array.astype(array.dtype.newbyteorder("="), copy=False)
        return native.view(np.uint16), _dtypes.bfloat16
    return array, _holder(array, wanted)


def from_stored(array: Array, dtype: DType, device: Executor | None = None) -> Tensor:
    executor = chosen(device)
    packed = np.asarray(array, dtype._stored, order="C")
    shape, size, out = int64_array(array.shape), packed.nbytes, _OneHandle()
    data = packed.tobytes() if size <= _QUICKER_TO_COPY else ctypes.c_void_p(packed.ctypes.data)
    status = _unchecked_create(
        executor._argument, dtype._number, shape, array.ndim, data, ctypes.c_int64(size), out
    )
    if status:
        _native.check(status)
    tensor = Tensor(executor, out[0])
    tensor._dtype, tensor._shape = dtype, array.shape
    return tensor


def converted(tensor: Tensor, dtype: DType | None) -> Tensor:
    if dtype is None or dtype is tensor.dtype:
        return tensor
    with eagerly():
        return ops.astype(tensor, dtype)


def from_array(array: Array, dtype: DType | None, executor: Executor) -> Tensor:
    return converted(from_stored(*_as_stored(array, dtype), executor), dtype)


def _expect_shape(tensor: Tensor, array: Array) -> None:
    if array.shape != tensor.shape:
        message = f"the tensor's shape is {tensor.shape} but the array's is {array.shape}"
        raise error(Status.SHAPE_MISMATCH, message)


def write(tensor: Tensor, data: Any) -> None:
    dtype = tensor.dtype
    array = data.read() if isinstance(data, Tensor) else plain(data)
    _expect_shape(tensor, array)
    if array.dtype != dtype._stored or dtype is _dtypes.bfloat16:
        array = read_stored(from_array(array, dtype, tensor._executor))
    packed = np.ascontiguousarray(array)
    _native.tensor_write(
        tensor._executor._handle, tensor._handle, packed.ctypes.data, packed.nbytes
    )


def _read_into(tensor: Tensor, out: Array) -> Array:
    _native.tensor_read(tensor._executor._handle, tensor._handle, out.ctypes.data, out.nbytes)
    return out


def read_stored(tensor: Tensor) -> Array:
    return _read_into(tensor, np.empty(tensor.shape, tensor.dtype._stored))


def item(tensor: Tensor) -> Any:
    if tensor.size != 1:
        raise error(Status.SHAPE_MISMATCH, f"a tensor of shape {tensor.shape} is not one number")
    if tensor.dtype is not _dtypes.float32:
        return read(tensor, None).item()
    # A loss is read at every step, and an array would cost several times as much.
    number = _Float32()
    _native.tensor_read(tensor._executor._handle, tensor._handle, number, ctypes.sizeof(number))
    return number[0]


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

    def __init__(self, tensor: Tensor) -> None:
        address, size = ctypes.c_void_p(), ctypes.c_int64()
        self._own(
            _native.tensor_hold_memory(
                tensor._executor._handle, tensor._handle, ctypes.byref(address), ctypes.byref(size)
            )
        )
        self.__array_interface__ = {
            "version": 3,
            "shape": tensor.shape,
            "typestr": tensor.dtype._stored.str,
            "data": (address.value, False),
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
