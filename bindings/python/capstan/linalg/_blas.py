"""BLAS's routines, which here return new tensors and take batches.

A `trans` is "N" or 0 for the matrix, "T" or 1 for its transpose, "C" or 2 for its conjugate
transpose, and "R" or 3 for its conjugate. `alpha` and `beta` are numbers or tensors.
"""

from __future__ import annotations

from typing import Literal

import numpy as np

from .. import ops
from .._marshal import meaning
from .._tensor import Operand, Tensor
from ._operands import Transpose, inexact, matrix_op, tensor

__all__ = ["axpy", "geam", "gemm", "gemv", "nrm2", "scal", "trsm"]


def _factor(factor: Operand) -> Operand:
    """An op would read a list's floats as float32."""
    return np.asarray(factor) if isinstance(factor, list | tuple) else factor


def _unless_one(factor: Operand) -> Operand | None:
    """A factor that is left out costs no pass over the result."""
    return None if type(factor) in (int, float) and factor == 1 else _factor(factor)


def _terms(a: Operand, b: Operand, c: Operand | None) -> tuple[Tensor, Tensor, Tensor | None]:
    given = inexact(a, b) if c is None else inexact(a, b, c)
    return given[0], given[1], None if c is None else given[2]


def gemm(
    a: Operand,
    b: Operand,
    c: Operand | None = None,
    *,
    alpha: Operand = 1,
    beta: Operand = 1,
    trans_a: Transpose = "N",
    trans_b: Transpose = "N",
) -> Tensor:
    """`alpha * op(a) @ op(b) + beta * c`. Each op is "N", "T", "C" (adjoint) or "R" (conjugate)."""
    turns = matrix_op("trans_a", trans_a), matrix_op("trans_b", trans_b)
    return ops.gemm(*_terms(a, b, c), _unless_one(alpha), _unless_one(beta), *turns)


def gemv(
    a: Operand,
    x: Operand,
    y: Operand | None = None,
    *,
    alpha: Operand = 1,
    beta: Operand = 1,
    trans_a: Transpose = "N",
) -> Tensor:
    """`alpha * op(a) @ x + beta * y` for vectors on the last axis, as in `gemm`."""
    turn = matrix_op("trans_a", trans_a)
    return ops.gemv(*_terms(a, x, y), _unless_one(alpha), _unless_one(beta), turn)


def geam(
    a: Operand,
    b: Operand,
    *,
    alpha: Operand = 1,
    beta: Operand = 1,
    trans_a: Transpose = "N",
    trans_b: Transpose = "N",
) -> Tensor:
    """`alpha * op(a) + beta * op(b)`, as in `gemm`."""
    a, b = inexact(a, b)
    turns = matrix_op("trans_a", trans_a), matrix_op("trans_b", trans_b)
    return ops.geam(a, b, _unless_one(alpha), _unless_one(beta), *turns)


def axpy(alpha: Operand, x: Operand, y: Operand) -> Tensor:
    """`alpha * x + y`."""
    return ops.axpy(_factor(alpha), *inexact(x, y))


def scal(alpha: Operand, x: Operand) -> Tensor:
    """`alpha * x`."""
    return ops.scal(_factor(alpha), *inexact(x))


def nrm2(x: Operand) -> Tensor:
    """The Euclidean length along the last axis, without overflow or underflow."""
    return ops.nrm2(tensor(x))


def trsm(
    a: Operand,
    b: Operand,
    *,
    alpha: Operand = 1,
    side: Literal["left", "right"] = "left",
    lower: bool = False,
    trans_a: Transpose = "N",
    unit_diagonal: bool = False,
) -> Tensor:
    """Solves `op(a) @ x = alpha * b`, or `x @ op(a)` on the right, with one triangle of a."""
    a, b = inexact(a, b)
    right = meaning("side", side, {"left": False, "right": True})
    turn = matrix_op("trans_a", trans_a)
    return ops.trsm(a, b, _unless_one(alpha), right, not lower, turn, unit_diagonal)
