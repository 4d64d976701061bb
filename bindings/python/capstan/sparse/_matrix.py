"""Sparse matrices, and the ways to make one."""

from __future__ import annotations

import ctypes
import importlib
from typing import TYPE_CHECKING, Any

from .. import _constants as c
from .. import _native, ops
from .._apply import executor_of, result_of, tape_handle
from .._attributes import DTypeLike
from .._creation import asarray
from .._dtype import DType
from .._errors import error
from .._executor import Executor, chosen, current
from .._handle import Owned
from .._marshal import Ints, int64, integers
from .._tensor import ARRAYS, NUMBERS, Operand, Tensor, Value
from ._operands import tensor, values_of

if TYPE_CHECKING:
    from .._tape import Tape

__all__ = ["Matrix", "asmatrix", "coo", "csc", "csr"]


class Matrix(Owned):
    """A matrix in compressed rows, whose positions never change. `csr` and `coo` make one."""

    __slots__ = ("_data", "nnz", "shape")
    #: How many entries it stores.
    nnz: int
    shape: tuple[int, int]
    ndim = 2
    # Makes NumPy leave `array @ matrix` to this class.
    __array_ufunc__ = None

    def __init__(self, executor: Executor, handle: int, tape: Tape | None = None) -> None:
        super().__init__(executor, handle)
        rows, columns = sizes = [ctypes.c_int64(), ctypes.c_int64()]
        self.nnz = _native.sparse_shape(executor._handle, handle, *map(ctypes.byref, sizes))
        self.shape = rows.value, columns.value
        values = _native.sparse_values(executor._handle, handle)
        self._data = Tensor(executor, values) if tape is None else Value(tape, values)

    def close(self) -> None:
        """Frees it now, with its `data`."""
        self._data.close()
        super().close()

    @property
    def data(self) -> Tensor:
        """Its own values, by row and then column: to write to, or to take gradients for."""
        return self._data

    @data.setter
    def data(self, values: Operand) -> None:
        if isinstance(self._data, Value):
            raise error(c.Status.INVALID_HANDLE, "a tape's values never change: use with_data")
        if values is not self._data:
            self._data[...] = tensor(values, self._executor, self.dtype)

    @property
    def dtype(self) -> DType:
        return self.data.dtype

    @property
    def indices(self) -> Tensor:
        """A copy of each value's column."""
        return self._arrays(c.SPARSE_CSR, 1)[0]

    @property
    def indptr(self) -> Tensor:
        """A copy of where each row starts, and then the end."""
        return self._arrays(c.SPARSE_CSR, 2)[0]

    def to_csr(self) -> tuple[Tensor, ...]:
        """Copies of `data`, `indices` and `indptr`."""
        return self._arrays(c.SPARSE_CSR, 0, 1, 2)

    def to_csc(self) -> tuple[Tensor, ...]:
        """The values by column, their rows, and where each column starts."""
        return self._arrays(c.SPARSE_CSC, 0, 1, 2)

    def to_coo(self) -> tuple[Tensor, ...]:
        """The values, their rows and their columns."""
        return self._arrays(c.SPARSE_TRIPLETS, 0, 1, 2)

    def to_dense(self) -> Tensor:
        handle = _native.sparse_to_dense(self._executor._handle, tape_handle(), self._handle)
        return result_of(self._executor, handle)

    def to_scipy(self) -> Any:
        """A copy as a `scipy.sparse.csr_array`."""
        scipy = importlib.import_module("scipy.sparse")
        return scipy.csr_array(tuple(x.read() for x in self.to_csr()), shape=self.shape)

    def with_data(self, data: Operand) -> Matrix:
        """A matrix with the same positions and these values. A tensor is shared, not copied."""
        values = tensor(data, self._executor, self.dtype)
        if not isinstance(data, Tensor) and values.dtype.kind in "biu":
            values = values_of(values, self.dtype, self._executor)
        handle = _native.sparse_with_values(self._executor._handle, self._handle, values._handle)
        return Matrix(self._executor, handle, values._tape if isinstance(values, Value) else None)

    def astype(self, dtype: DTypeLike) -> Matrix:
        return self.with_data(self.data.astype(dtype))

    def transpose(self, *, conjugate: bool = False) -> Matrix:
        """A copy, which a tape records like any other op."""
        executor = self._executor
        handle = _native.sparse_transpose(executor._handle, tape_handle(), self._handle, conjugate)
        return Matrix(executor, handle, current.tape)

    @property
    def T(self) -> Matrix:  # noqa: N802
        return self.transpose()

    @property
    def H(self) -> Matrix:  # noqa: N802
        """The conjugate transpose."""
        return self.transpose(conjugate=True)

    def __mul__(self, factor: complex) -> Matrix:
        return self.with_data(self.data * factor) if isinstance(factor, NUMBERS) else NotImplemented

    __rmul__ = __mul__

    def __truediv__(self, divisor: complex) -> Matrix:
        is_number = isinstance(divisor, NUMBERS)
        return self.with_data(self.data / divisor) if is_number else NotImplemented

    def __neg__(self) -> Matrix:
        return self.with_data(-self.data)

    def __matmul__(self, other: Operand) -> Tensor:
        if not isinstance(other, (Tensor, *ARRAYS)):
            return NotImplemented
        executor = self._executor
        x = tensor(other, executor, self.dtype)
        handle = _native.sparse_multiply(executor._handle, tape_handle(), self._handle, x._handle)
        return result_of(executor, handle)

    def __rmatmul__(self, other: Operand) -> Tensor:
        if not isinstance(other, (Tensor, *ARRAYS)):
            return NotImplemented
        x = tensor(other, self._executor, self.dtype)
        if x.shape[-1:] != self.shape[:1]:
            raise error(c.Status.SHAPE_MISMATCH, f"{x.shape} cannot be multiplied by {self.shape}")
        return self.T @ x if x.ndim == 1 else ops.matrix_transpose(self.T @ x.mT)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise error(c.Status.DTYPE, "a sparse matrix is not an array: use to_dense()")

    def __reduce__(self) -> tuple[Any, ...]:
        return coo, (*self.to_coo(), self.shape)

    def __repr__(self) -> str:
        return f"sparse.Matrix(shape={self.shape}, nnz={self.nnz}, dtype={self.dtype.name})"

    def _arrays(self, layout: int, *wanted: int) -> tuple[Tensor, ...]:
        handles = {place: ctypes.c_int64() for place in wanted}
        pointers = [
            ctypes.byref(handles[place]) if place in handles else None for place in range(3)
        ]
        executor = self._executor
        _native.check(_native._sparse_arrays(executor._handle, self._handle, layout, *pointers))
        return tuple(Tensor(executor, handle.value) for handle in handles.values())


def _create(
    layout: int,
    arrays: tuple[Operand, Operand, Operand],
    shape: Ints,
    dtype: DTypeLike | None,
    device: Executor | None,
) -> Matrix:
    extents = integers(shape)
    if len(extents) != 2:
        raise error(
            c.Status.MALFORMED_SPARSE, f"the shape is {extents} but must be (rows, columns)"
        )
    executor = executor_of(arrays) if device is None else chosen(device)
    values = values_of(arrays[0], dtype, executor)
    first, second = (asarray(x, device=executor)._with_memory() for x in arrays[1:])
    rows, columns = map(int64, extents)
    handle = _native.sparse_create(
        executor._handle, layout, rows, columns, values._handle, first._handle, second._handle
    )
    return Matrix(executor, handle)


def csr(
    data: Operand,
    indices: Operand,
    indptr: Operand,
    shape: Ints,
    *,
    dtype: DTypeLike | None = None,
    device: Executor | None = None,
) -> Matrix:
    """Row i has the values `data[indptr[i]:indptr[i + 1]]`, in the columns that `indices` gives.

    The arrays are copied, columns are sorted, and values at one position are summed. Python's
    numbers and all integers become float64 or complex128, unless there is a `dtype`.
    """
    return _create(c.SPARSE_CSR, (data, indices, indptr), shape, dtype, device)


def csc(
    data: Operand,
    indices: Operand,
    indptr: Operand,
    shape: Ints,
    *,
    dtype: DTypeLike | None = None,
    device: Executor | None = None,
) -> Matrix:
    """As `csr`, from compressed columns."""
    return _create(c.SPARSE_CSC, (data, indices, indptr), shape, dtype, device)


def coo(
    data: Operand,
    row: Operand,
    col: Operand,
    shape: Ints,
    *,
    dtype: DTypeLike | None = None,
    device: Executor | None = None,
) -> Matrix:
    """As `csr`, from each value's row and column."""
    return _create(c.SPARSE_TRIPLETS, (data, row, col), shape, dtype, device)


def asmatrix(
    obj: Any, /, dtype: DTypeLike | None = None, *, device: Executor | None = None
) -> Matrix:
    """A matrix from one of SciPy's, in any format, or from the non-zeros of a dense one."""
    if isinstance(obj, Matrix):
        if dtype is None and device in (None, obj._executor):
            return obj
        data, row, col = obj.to_coo()
        return coo(data, row, col, obj.shape, dtype=dtype, device=device)
    if hasattr(obj, "tocoo"):
        if getattr(obj, "format", None) in ("csr", "csc"):
            make = csr if obj.format == "csr" else csc
            return make(obj.data, obj.indices, obj.indptr, obj.shape, dtype=dtype, device=device)
        given = obj.tocoo()
        return coo(given.data, given.row, given.col, given.shape, dtype=dtype, device=device)
    executor = executor_of([obj]) if device is None else chosen(device)
    dense = values_of(obj, dtype, executor)
    return Matrix(executor, _native.sparse_from_dense(executor._handle, dense._handle))
