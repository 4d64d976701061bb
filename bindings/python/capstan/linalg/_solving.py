"""Systems of equations, and inverses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import EllipsisType

from .. import _creation, _inspection, _standard, ops
from .._apply import binary
from .._constants import OP_SOLVE, Status
from .._errors import error
from .._executor import current
from .._tensor import Operand, Tensor
from ._operands import Transpose, inexact, matrices, matrix_op, tensor, with_tolerance

__all__ = [
    "cho_solve",
    "inv",
    "lstsq",
    "lu_solve",
    "pinv",
    "solve",
    "solve_triangular",
    "tensorinv",
    "tensorsolve",
]

_NUMPYS_PINV_CUTOFF = 1e-15


def solve(a: Operand, b: Operand) -> Tensor:
    """The x of `a @ x = b`, for square matrices. b is one vector, or else matrices."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor) and a.dtype is b.dtype):
        a, b = inexact(a, b)
    return binary(OP_SOLVE, a, b)


def lu_solve(
    lu_and_piv: tuple[Operand, Operand],
    b: Operand,
    trans: Transpose = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Tensor:
    """Solves with `lu_factor`'s results. `trans` is 1 for the transpose, or 2 for the adjoint."""
    lu, pivots = lu_and_piv
    lu, b = inexact(lu, b)
    return ops.lu_solve(lu, pivots, b, matrix_op("trans", trans))


def cho_solve(
    c_and_lower: tuple[Operand, bool],
    b: Operand,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Tensor:
    """Solves with the result of `cho_factor`, or with `(cholesky(a), True)`."""
    if not isinstance(c_and_lower, tuple | list):
        raise error(Status.INVALID_ARGUMENT, "give the factor and whether it is lower, as a pair")
    factor, lower = c_and_lower
    factor, b = inexact(factor, b)
    return ops.cholesky_solve(factor, b, not lower)


def solve_triangular(
    a: Operand,
    b: Operand,
    trans: Transpose = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Tensor:
    """Solves with a's upper or lower triangle. `trans` is as in `lu_solve`."""
    a, b = inexact(a, b)
    return ops.trsm(a, b, upper=not lower, op_a=matrix_op("trans", trans), unit=unit_diagonal)


def lstsq(
    a: Operand, b: Operand, rcond: float | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """(x, residuals, rank, s), where x is the shortest that minimises the length of `a @ x - b`.

    Singular values up to `rcond` times the largest count as 0. The residuals are the squares of
    those lengths, and are empty unless a is tall and of full rank. On a tape or for a batch, where
    the rank cannot decide a shape, a need only be tall.
    """
    a, b = inexact(a, b)
    if rcond is not None and rcond <= 0:
        rcond = _inspection.finfo(_inspection.result_type(a, b)).eps
    x, residuals, rank, s = ops.lstsq(a, b, -1 if rcond is None else rcond)
    rows, columns = a.shape[-2:]
    if rows <= columns or (current.tape is None and a.ndim == 2 and int(rank) < columns):
        return x, _creation.zeros(0, s.dtype, device=s.device), rank, s
    return x, ops.expand_dims(residuals, -1) if b.ndim == 1 else residuals, rank, s


def inv(a: Operand) -> Tensor:
    """The inverse of each matrix."""
    return ops.inv(tensor(a))


def pinv(
    a: Operand,
    rcond: Operand | None = None,
    hermitian: bool = False,
    *,
    rtol: Operand | EllipsisType | None = ...,
) -> Tensor:
    """The pseudo-inverse. Singular values up to `rcond` or `rtol` times the largest count as 0.

    The default is epsilon times the longer side, but unless `rtol` is None at least NumPy's 1e-15.
    That alone is below the rounding error of all but the smallest matrices.
    """
    if rcond is not None and rtol is not ...:
        raise error(Status.INVALID_ARGUMENT, "give rcond or rtol, but not both")
    [a] = inexact(matrices(a, hermitian))
    if rtol is not ...:
        rcond = rtol
    elif rcond is None:
        noise = _inspection.finfo(a.dtype).eps * max(a.shape[-2:], default=0)
        rcond = max(noise, _NUMPYS_PINV_CUTOFF)
    return ops.pinv(a) if rcond is None else with_tolerance(ops.pinv, a, rcond)


def tensorinv(a: Operand, ind: int = 2) -> Tensor:
    """The inverse under `tensordot(..., a, ind)`."""
    if ind < 1:
        raise error(Status.OUT_OF_RANGE, f"ind is {ind} but must be at least 1")
    a = tensor(a)
    rows, columns = a.shape[:ind], a.shape[ind:]
    return inv(a.reshape(math.prod(rows), math.prod(columns))).reshape(columns + rows)


def tensorsolve(a: Operand, b: Operand, axes: Sequence[int] | None = None) -> Tensor:
    """The x of `tensordot(a, x, x.ndim) = b`, once those axes of a are moved to the end."""
    a, b = inexact(a, b)
    if axes is not None:
        a = _standard.moveaxis(a, axes, range(-len(axes), 0))
    rows, columns = a.shape[: b.ndim], a.shape[b.ndim :]
    return solve(a.reshape(math.prod(rows), math.prod(columns)), b.flatten()).reshape(columns)
