"""Sparse matrices, iterative solvers and Matrix Market files, with SciPy's names."""

from __future__ import annotations

import ctypes
import importlib
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _constants as c
from . import _native, ops
from ._archive import Path
from ._attributes import DTypeLike
from ._creation import asarray, is_python_data
from ._dtype import DType
from ._errors import error
from ._executor import Executor, chosen, current, eagerly
from ._handle import Owned
from ._marshal import Ints, int32, int64, integers
from ._tensor import _ARRAYS, Operand, Tensor, Value, executor_of, tape_handle

if TYPE_CHECKING:
    from ._tape import Tape

__all__ = [
    "Matrix",
    "Solution",
    "asmatrix",
    "bicgstab",
    "cg",
    "coo",
    "csc",
    "csr",
    "gmres",
    "read_matrix_market",
    "read_matrix_market_dense",
    "write_matrix_market",
]

Preconditioner = Literal["jacobi"] | None
Field = Literal["real", "integer", "complex", "pattern"] | None
Symmetry = Literal["general", "symmetric", "skew-symmetric", "hermitian"]

_PRECONDITIONERS = {None: c.PRECONDITIONER_NONE, "jacobi": c.PRECONDITIONER_JACOBI}
_FIELDS = {
    None: c.FIELD_AUTO,
    "real": c.FIELD_REAL,
    "integer": c.FIELD_INTEGER,
    "complex": c.FIELD_COMPLEX,
    "pattern": c.FIELD_PATTERN,
}
_SYMMETRIES = {
    "general": c.SYMMETRY_GENERAL,
    "symmetric": c.SYMMETRY_SYMMETRIC,
    "skew-symmetric": c.SYMMETRY_SKEW_SYMMETRIC,
    "hermitian": c.SYMMETRY_HERMITIAN,
}


def _choice(name: str, given: object, choices: dict[Any, int]) -> int:
    if isinstance(given, str | None) and given in choices:
        return choices[given]
    message = f"{name} is {given!r} but must be one of {', '.join(map(repr, choices))}"
    raise error(c.Status.INVALID_ARGUMENT, message)


def _tensor(data: Any, executor: Executor, like: DType | None = None) -> Tensor:
    """Python's floats keep their double precision, unless `like` is single."""
    if isinstance(data, Tensor):
        return data
    if is_python_data(data) and (array := np.asarray(data)).dtype.kind in "fc":
        is_single = like is not None and like.name in ("float32", "complex64")
        data = data if is_single else array
    return asarray(data, device=executor)


def _result(executor: Executor, handle: int, tape: Tape | None) -> Tensor:
    return Tensor(executor, handle) if tape is None else Value(tape, handle)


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
        self._data = _result(executor, _native.sparse_values(executor._handle, handle), tape)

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
            self._data[...] = _tensor(values, self._executor, self.dtype)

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
        return _result(self._executor, handle, current.tape)

    def to_scipy(self) -> Any:
        """A copy as a `scipy.sparse.csr_array`."""
        scipy = importlib.import_module("scipy.sparse")
        return scipy.csr_array(tuple(x.read() for x in self.to_csr()), shape=self.shape)

    def with_data(self, data: Operand) -> Matrix:
        """A matrix with the same positions and these values. A tensor is shared, not copied."""
        values = _tensor(data, self._executor, self.dtype)
        if not isinstance(data, Tensor) and values.dtype.kind in "biu":
            values = _values(values, self.dtype, self._executor)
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

    def __matmul__(self, other: Operand) -> Tensor:
        if not isinstance(other, (Tensor, *_ARRAYS)):
            return NotImplemented
        executor = self._executor
        x = other if isinstance(other, Tensor) else _tensor(other, executor, self.dtype)
        handle = _native.sparse_multiply(executor._handle, tape_handle(), self._handle, x._handle)
        return _result(executor, handle, current.tape)

    def __rmatmul__(self, other: Operand) -> Tensor:
        if not isinstance(other, (Tensor, *_ARRAYS)):
            return NotImplemented
        x = _tensor(other, self._executor, self.dtype)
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
    values = _values(arrays[0], dtype, executor)
    first, second = (asarray(x, device=executor)._with_memory() for x in arrays[1:])
    rows, columns = map(int64, extents)
    handle = _native.sparse_create(
        executor._handle, layout, rows, columns, values._handle, first._handle, second._handle
    )
    return Matrix(executor, handle)


def _values(data: Any, dtype: DTypeLike | None, executor: Executor) -> Tensor:
    with eagerly():
        given = _tensor(data, executor)._with_memory()
        return asarray(given, dtype, device=executor)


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
        given = obj.tocoo()
        return coo(given.data, given.row, given.col, given.shape, dtype=dtype, device=device)
    executor = executor_of([obj]) if device is None else chosen(device)
    dense = _values(obj, dtype, executor)
    return Matrix(executor, _native.sparse_from_dense(executor._handle, dense._handle))


@dataclass(frozen=True)
class Solution:
    """`residual` is the 2-norm of `b - A @ x`, and `relative_residual` is that over b's."""

    x: Tensor
    converged: bool
    iterations: int
    residual: float
    relative_residual: float


def _solve(
    solver: int,
    system: tuple[Any, Operand, Operand | None],
    rtol: float,
    atol: float,
    maxiter: int | None,
    preconditioner: Preconditioner,
    check: bool,
    restart: int | None = None,
) -> Solution:
    if current.tape is not None:
        raise error(c.Status.INVALID_ARGUMENT, "a solver cannot be recorded on a tape")
    for name, count in (("maxiter", maxiter), ("restart", restart)):
        if count is not None and count < 1:
            raise error(c.Status.OUT_OF_RANGE, f"{name} is {count} but must be at least 1")
    given, right, guess = system
    matrix = given if isinstance(given, Matrix) else asmatrix(given, device=executor_of(system))
    executor = matrix._executor
    b = _tensor(right, executor, matrix.dtype)
    x0 = None if guess is None else _tensor(guess, executor, matrix.dtype)
    options = _native.SolveOptions(
        size=ctypes.sizeof(_native.SolveOptions),
        solver=solver,
        preconditioner=_choice("M", preconditioner, _PRECONDITIONERS),
        restart=int32(restart or 0),
        guess=0 if x0 is None else x0._handle,
        max_iterations=int64(maxiter or 0),
        rtol=rtol,
        atol=atol,
        allow_unconverged=not check,
    )
    report = _native.SolveReport(size=ctypes.sizeof(_native.SolveReport))
    handle = _native.sparse_solve(
        executor._handle, matrix._handle, b._handle, ctypes.byref(options), ctypes.byref(report)
    )
    figures = report.iterations, report.residual, report.relative_residual
    return Solution(Tensor(executor, handle), bool(report.converged), *figures)


def cg(
    A: Any,  # noqa: N803
    b: Operand,
    x0: Operand | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Preconditioner = None,  # noqa: N803
    check: bool = True,
) -> Solution:
    """Solves `A @ x = b` by conjugate gradients, for a Hermitian positive-definite matrix.

    `A` is anything that `asmatrix` takes, and `M="jacobi"` preconditions it by its diagonal. It
    stops when `norm(b - A @ x) <= max(rtol * norm(b), atol)`. If it cannot get there it raises,
    or with `check=False` gives its last x.
    """
    return _solve(c.SOLVER_CG, (A, b, x0), rtol, atol, maxiter, M, check)


def bicgstab(
    A: Any,  # noqa: N803
    b: Operand,
    x0: Operand | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Preconditioner = None,  # noqa: N803
    check: bool = True,
) -> Solution:
    """As `cg`, for any square matrix."""
    return _solve(c.SOLVER_BICGSTAB, (A, b, x0), rtol, atol, maxiter, M, check)


def gmres(
    A: Any,  # noqa: N803
    b: Operand,
    x0: Operand | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Preconditioner = None,  # noqa: N803
    check: bool = True,
) -> Solution:
    """As `bicgstab`, restarting every 20 iterations by default.

    `maxiter` counts iterations, where SciPy's counts restarts.
    """
    return _solve(c.SOLVER_GMRES, (A, b, x0), rtol, atol, maxiter, M, check, restart)


def read_matrix_market(path: Path, *, device: Executor | None = None) -> Matrix:
    """Reads a file of either format, as float64 or complex128."""
    executor = chosen(device)
    return Matrix(executor, _native.sparse_read_matrix_market(executor._handle, os.fsencode(path)))


def read_matrix_market_dense(path: Path, *, device: Executor | None = None) -> Tensor:
    """The same, as a tensor."""
    executor = chosen(device)
    return Tensor(executor, _native.tensor_read_matrix_market(executor._handle, os.fsencode(path)))


def write_matrix_market(
    path: Path, matrix: Any, *, field: Field = None, symmetry: Symmetry = "general"
) -> None:
    """Writes a sparse matrix in the coordinate format, or a dense one in the array format.

    It must have the field and the symmetry. A crash leaves either the old file or the new one.
    """
    is_sparse = isinstance(matrix, Matrix) or hasattr(matrix, "tocoo")
    written = asmatrix(matrix) if is_sparse else _values(matrix, None, executor_of([matrix]))
    write = _native.sparse_write_matrix_market if is_sparse else _native.tensor_write_matrix_market
    banner = _choice("field", field, _FIELDS), _choice("symmetry", symmetry, _SYMMETRIES)
    write(written._executor._handle, written._handle, os.fsencode(path), *banner)
