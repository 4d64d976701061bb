"""Iterative solvers."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import Any, Literal

from .. import _constants as c
from .. import _native
from .._apply import executor_of
from .._errors import error
from .._executor import current
from .._marshal import int32, int64, meaning
from .._tensor import Operand, Tensor
from ._matrix import Matrix, asmatrix
from ._operands import tensor

__all__ = ["Solution", "bicgstab", "cg", "gmres"]

Preconditioner = Literal["jacobi"] | None
_PRECONDITIONERS = {None: c.PRECONDITIONER_NONE, "jacobi": c.PRECONDITIONER_JACOBI}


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
    b = tensor(right, executor, matrix.dtype)
    x0 = None if guess is None else tensor(guess, executor, matrix.dtype)
    options = _native.SolveOptions(
        size=ctypes.sizeof(_native.SolveOptions),
        solver=solver,
        preconditioner=meaning("M", preconditioner, _PRECONDITIONERS),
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
