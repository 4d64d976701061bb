"""Tensors, and the values that stand for them on a tape."""

from __future__ import annotations

import ctypes
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
import numpy.typing as npt

from . import _constants as c
from . import _dtypes, _native, _unchecked
from ._errors import Error, error
from ._executor import Eagerly, Executor
from ._handle import Owned
from ._marshal import Ints
from ._unchecked import OneInt32, wide

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._attributes import DTypeLike
    from ._dtype import DType
    from ._tape import Tape

#: What an op takes as an input.
Operand: TypeAlias = Union["Tensor", complex, np.generic, npt.NDArray[Any], Sequence[Any]]

NUMBERS = (int, float, complex, np.number, np.bool_)
ARRAYS = (np.ndarray, list, tuple)
_DTYPES = {dtype._number: dtype for dtype in _dtypes.ALL}
_Shape = ctypes.c_int64 * c.MAX_RANK


def _operators(
    opcode: int,
) -> tuple[Callable[[Tensor, Operand], Tensor], Callable[[Tensor, Operand], Tensor]]:
    """An operator and its reflected form."""

    def forward(self: Tensor, other: Operand) -> Any:
        return binary(opcode, self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def reflected(self: Tensor, other: Operand) -> Any:
        return binary(opcode, other, self) if isinstance(other, _OPERANDS) else NotImplemented

    return forward, reflected


def _in_place(opcode: int) -> Callable[[Tensor, Operand], Tensor]:
    def in_place(self: Tensor, other: Operand) -> Any:
        return update(opcode, self, other) if isinstance(other, _OPERANDS) else NotImplemented

    return in_place


class Tensor(Owned):
    """A row-major array whose dtype and shape never change. `asarray` makes one.

    Its memory goes when it is collected, closed, or leaves a `with` block.
    """

    # Each is asked of the library when it is first wanted.
    __slots__ = ("_dtype", "_shape")
    _dtype: DType
    _shape: tuple[int, ...]
    # Makes `ndarray + tensor` a tensor.
    __array_priority__ = 100

    @property
    def dtype(self) -> DType:
        if not hasattr(self, "_dtype"):
            number = OneInt32()
            _native.check(
                _unchecked.tensor_dtype(self._executor._argument, wide(self._handle), number)
            )
            self._dtype = _DTYPES[number[0]]
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        if not hasattr(self, "_shape"):
            executor, extents, rank = self._executor._argument, _Shape(), OneInt32()
            _native.check(
                _unchecked.tensor_shape(executor, wide(self._handle), extents, c.MAX_RANK, rank)
            )
            self._shape = tuple(extents[: rank[0]])
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    # Data in and out.

    def numpy(self) -> npt.NDArray[Any]:
        """The same as `numpy.asarray(self)`: on the CPU, a view of the tensor's own memory."""
        return self.__array__()

    def read(self, out: npt.NDArray[Any] | None = None) -> npt.NDArray[Any]:
        """Copies the elements to a new array, or to `out`, which must have the same shape."""
        return _numpy.read(self._with_memory(), out)

    def write(self, data: Operand) -> None:
        """Overwrites it at once, even while recording, with data of the same shape."""
        _numpy.write(self._with_memory(), data)

    def tolist(self) -> Any:
        return self.read().tolist()

    def item(self) -> Any:
        """The only element, as a Python number."""
        return _numpy.item(self._with_memory())

    def to_device(self, device: Executor, /, *, stream: None = None) -> Tensor:
        """A copy on that executor, or the tensor itself if it is there."""
        if stream is not None:
            raise error(c.Status.INVALID_ARGUMENT, "an executor has its own stream")
        return _creation.asarray(self, device=device)

    def device_pointer(self) -> int:
        """Its CUDA pointer, cl_mem or address, which is valid while the tensor lives."""
        return _native.tensor_device_pointer(self._executor._handle, self._with_memory()._handle)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return _numpy.to_array(self._with_memory(), dtype, copy)

    def __array_function__(self, function: Any, types: object, args: Any, kwargs: Any) -> Any:
        """Gives NumPy's functions arrays. They would call `sum` and the like with other options."""
        options = {name: _numpy.as_arrays(option) for name, option in kwargs.items()}
        undispatched = getattr(function, "_implementation", function)
        return undispatched(*_numpy.as_arrays(args), **options)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        return _dlpack.to_capsule(self._with_memory(), copy, options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.HOST

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and not "2021.12" <= api_version <= _inspection.API_VERSION:
            raise error(c.Status.INVALID_ARGUMENT, f"no array API version {api_version!r} is known")
        return sys.modules["capstan"]

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.dtype.kind not in "iu" or self.shape:
            raise error(c.Status.DTYPE, "only an integer tensor of rank 0 is an index")
        return int(self)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __repr__(self) -> str:
        try:
            dtype = _DTYPES[_native.tensor_dtype(self._executor._handle, self._handle)]
        except Error:
            return f"<closed capstan.{type(self).__name__}>"
        if isinstance(self, Value):
            return f"Value(shape={self.shape}, dtype={dtype.name})"
        elements = np.array2string(self.read(), separator=", ", prefix="Tensor(")
        shape = "" if self.size else f", shape={self.shape}"
        return f"Tensor({elements}{shape}, dtype={dtype.name})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _numpy.from_stored, (_numpy.read_stored(self._with_memory()), self.dtype)

    def copy(self) -> Tensor:
        copy = unary(c.OP_ASTYPE, self, (self.dtype._number,))
        copy._dtype = self._dtype
        return copy

    def __copy__(self) -> Tensor:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Tensor:
        with Eagerly():
            return self._with_memory().copy()

    def _with_memory(self) -> Self:
        return self

    def _assign(self, source: Tensor) -> None:
        _native.assign(self._executor._handle, tape_handle(), self._handle, source._handle)

    # Indexing.

    def __len__(self) -> int:
        shape = self.shape
        if not shape:
            raise TypeError("a tensor of rank 0 has no length")
        return shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return _indexing.rows_of(self, len(self))

    def __contains__(self, value: Operand) -> bool:
        return bool(ops.any(self == value))

    def __getitem__(self, key: Any) -> Tensor:
        return _indexing.select(self, key)

    def __setitem__(self, key: Any, value: Operand) -> None:
        _assignment.assign(self, key, value)

    # Operators.

    __add__, __radd__ = _operators(c.OP_ADD)
    __sub__, __rsub__ = _operators(c.OP_SUBTRACT)
    __mul__, __rmul__ = _operators(c.OP_MULTIPLY)
    __truediv__, __rtruediv__ = _operators(c.OP_DIVIDE)
    __floordiv__, __rfloordiv__ = _operators(c.OP_FLOOR_DIVIDE)
    __mod__, __rmod__ = _operators(c.OP_REMAINDER)
    _power, __rpow__ = _operators(c.OP_POW)
    __matmul__, __rmatmul__ = _operators(c.OP_MATMUL)
    __and__, __rand__ = _operators(c.OP_BITWISE_AND)
    __or__, __ror__ = _operators(c.OP_BITWISE_OR)
    __xor__, __rxor__ = _operators(c.OP_BITWISE_XOR)
    __lshift__, __rlshift__ = _operators(c.OP_BITWISE_LEFT_SHIFT)
    __rshift__, __rrshift__ = _operators(c.OP_BITWISE_RIGHT_SHIFT)
    __lt__, __gt__ = _operators(c.OP_LESS)
    __le__, __ge__ = _operators(c.OP_LESS_EQUAL)

    __iadd__ = _in_place(c.OP_ADD)
    __isub__ = _in_place(c.OP_SUBTRACT)
    __imul__ = _in_place(c.OP_MULTIPLY)
    __itruediv__ = _in_place(c.OP_DIVIDE)
    __ifloordiv__ = _in_place(c.OP_FLOOR_DIVIDE)
    __imod__ = _in_place(c.OP_REMAINDER)
    __ipow__ = _in_place(c.OP_POW)
    __imatmul__ = _in_place(c.OP_MATMUL)
    __iand__ = _in_place(c.OP_BITWISE_AND)
    __ior__ = _in_place(c.OP_BITWISE_OR)
    __ixor__ = _in_place(c.OP_BITWISE_XOR)
    __ilshift__ = _in_place(c.OP_BITWISE_LEFT_SHIFT)
    __irshift__ = _in_place(c.OP_BITWISE_RIGHT_SHIFT)

    def __pow__(self, other: Operand) -> Tensor:
        is_square = type(other) in (int, float) and other == 2 and self.dtype.kind == "f"
        return unary(c.OP_SQUARE, self) if is_square else self._power(other)

    def __eq__(self, other: Operand) -> Tensor:  # type: ignore[override]
        return ops.equal(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __ne__(self, other: Operand) -> Tensor:  # type: ignore[override]
        return ops.not_equal(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __neg__(self) -> Tensor:
        return unary(c.OP_NEGATIVE, self)

    def __pos__(self) -> Tensor:
        return unary(c.OP_POSITIVE, self)

    def __abs__(self) -> Tensor:
        return unary(c.OP_ABS, self)

    def __invert__(self) -> Tensor:
        return unary(c.OP_BITWISE_INVERT, self)

    # The functions that NumPy and PyTorch also have as methods.

    @property
    def T(self) -> Tensor:  # noqa: N802
        """With its axes reversed."""
        return ops.permute_dims(self, range(self.ndim - 1, -1, -1))

    @property
    def mT(self) -> Tensor:  # noqa: N802
        """With its last two axes swapped."""
        return ops.matrix_transpose(self)

    @property
    def real(self) -> Tensor:
        return ops.real(self)

    @property
    def imag(self) -> Tensor:
        return ops.imag(self)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Tensor:
        return _standard.astype(self, dtype, copy=copy)

    def reshape(self, *shape: Any) -> Tensor:
        """It takes the extents, or one sequence of them."""
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape)

    def flatten(self, first: int = 0) -> Tensor:
        return ops.flatten(self, first) if first else ops.reshape(self, -1)

    def squeeze(self, axis: Ints | None = None) -> Tensor:
        return ops.squeeze(self, axis)

    def sum(self, axis: Ints | None = None, **options: Any) -> Tensor:
        return _standard.sum(self, axis, **options)

    def prod(self, axis: Ints | None = None, **options: Any) -> Tensor:
        return _standard.prod(self, axis, **options)

    def mean(self, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
        return ops.mean(self, axis, keepdims=keepdims)

    def var(self, axis: Ints | None = None, **options: Any) -> Tensor:
        return ops.var(self, axis, **options)

    def std(self, axis: Ints | None = None, **options: Any) -> Tensor:
        return ops.std(self, axis, **options)

    def min(self, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
        return ops.min(self, axis, keepdims=keepdims)

    def max(self, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
        return ops.max(self, axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        return ops.argmin(self, axis, keepdims=keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        return ops.argmax(self, axis, keepdims=keepdims)

    def any(self, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
        return ops.any(self, axis, keepdims=keepdims)

    def all(self, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
        return ops.all(self, axis, keepdims=keepdims)


class Value(Tensor):
    """The result of an op on a tape. It has a dtype and a shape, but no elements to read."""

    __slots__ = ("_tape",)

    def __init__(self, tape: Tape, handle: int) -> None:
        super().__init__(tape._executor, handle)
        self._tape = tape

    def _with_memory(self) -> Self:
        raise error(
            c.Status.INVALID_HANDLE,
            "a value of a tape has no elements yet: use tape.keep(value) and run the tape, or "
            "capstan.where in place of a branch",
        )

    def _assign(self, source: Tensor) -> None:
        """The library's values never change, so this object comes to stand for a new one."""
        if source.dtype is not self.dtype or source.shape != self.shape:
            status = c.Status.SHAPE_MISMATCH if source.dtype is self.dtype else c.Status.DTYPE
            raise error(status, f"the target is {self} but the source is {source}")
        fresh = source.copy()
        self._handle, fresh._handle = fresh._handle, self._handle
        self.__del__, fresh.__del__ = fresh.__del__, self.__del__


_OPERANDS = (Tensor, *NUMBERS, *ARRAYS)

# Last, because they import this module. `_apply` is first, because the others import it too.
from ._apply import binary, tape_handle, unary, update  # noqa: E402, I001
from . import _assignment, _creation, _dlpack, _indexing, _inspection, _numpy, _standard, ops  # noqa: E402
