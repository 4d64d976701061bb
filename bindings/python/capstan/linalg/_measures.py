"""Determinants, ranks, traces and norms."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from .. import _standard, ops
from .._attributes import DTypeLike, axis_within
from .._constants import Status
from .._errors import error
from .._marshal import Ints, integers, meaning
from .._tensor import Operand, Tensor
from ._operands import matrices, tensor, with_tolerance

__all__ = [
    "SlogdetResult",
    "cond",
    "det",
    "diagonal",
    "matrix_norm",
    "matrix_rank",
    "norm",
    "slogdet",
    "trace",
    "vector_norm",
]

# Each as the ops' `nuclear` and `order`.
_MATRIX_NORMS: dict[str | float, tuple[bool, float]] = {
    "fro": (False, 0),
    "f": (False, 0),
    "nuc": (True, 0),
    **{order: (False, order) for order in (1, -1, 2, -2, inf, -inf)},
}


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


def det(a: Operand) -> Tensor:
    """The determinant of each matrix."""
    return ops.det(tensor(a))


def slogdet(a: Operand) -> SlogdetResult:
    """The determinant's sign, and the logarithm of its magnitude."""
    return SlogdetResult(*ops.slogdet(tensor(a)))


def matrix_rank(
    A: Operand,  # noqa: N803
    tol: Operand | None = None,
    hermitian: bool = False,
    *,
    rtol: Operand | None = None,
) -> Tensor:
    """How many singular values are above `tol`, or above `rtol` times the largest.

    By default `rtol` is epsilon times the longer side.
    """
    if tol is not None and rtol is not None:
        raise error(Status.INVALID_ARGUMENT, "give tol or rtol, but not both")
    a = tensor(A)
    if a.ndim < 2:
        return a.any().astype("int64")
    a = matrices(a, hermitian)
    if tol is not None:
        return with_tolerance(lambda matrix, atol: ops.matrix_rank(matrix, 0, atol), a, tol)
    return ops.matrix_rank(a) if rtol is None else with_tolerance(ops.matrix_rank, a, rtol)


def cond(x: Operand, p: float | str | None = None) -> Tensor:
    """The condition number in one of `matrix_norm`'s norms, by default 2."""
    return ops.cond(tensor(x), *meaning("p", 2 if p is None else p, _MATRIX_NORMS))


def diagonal(x: Operand, /, *, offset: int = 0) -> Tensor:
    """A diagonal of each matrix on the last two axes. Positive offsets are above the main one."""
    return ops.diagonal(tensor(x), offset)


def trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """The sum of a diagonal of each matrix on the last two axes."""
    return _standard.trace(tensor(x), offset, -2, -1, dtype)


def vector_norm(
    x: Operand, /, *, axis: Ints | None = None, keepdims: bool = False, ord: float = 2
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)` over the axes, or over all. 0 counts the non-zeros."""
    if isinstance(ord, str):
        raise error(Status.INVALID_ARGUMENT, f"ord is {ord!r}, but a vector's must be a number")
    return ops.vector_norm(tensor(x), axis, keepdims=keepdims, order=ord)


def matrix_norm(
    x: Operand, /, *, keepdims: bool = False, ord: float | str | None = "fro"
) -> Tensor:
    """The norm of each matrix. `ord` is "fro", "nuc", or plus or minus 1, 2 or infinity."""
    norms = ops.matrix_norm(
        tensor(x), *meaning("ord", "fro" if ord is None else ord, _MATRIX_NORMS)
    )
    return norms.reshape(*norms.shape, 1, 1) if keepdims else norms


def norm(
    x: Operand, ord: float | str | None = None, axis: Ints | None = None, keepdims: bool = False
) -> Tensor:
    """`vector_norm` over one axis, or `matrix_norm` over two. By default, the length of all."""
    x = tensor(x)
    if ord is None and axis is None:
        return vector_norm(x, keepdims=keepdims)
    axes = range(x.ndim) if axis is None else [axis_within(a, x.ndim) for a in integers(axis)]
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)  # type: ignore[arg-type]
    if len(axes) != 2 or axes[0] == axes[1]:
        raise error(Status.INVALID_ARGUMENT, f"a norm is over one axis or two, not {list(axes)}")
    norms = matrix_norm(_standard.with_matrices_last(x, *axes), ord=ord)
    kept = [1 if place in axes else extent for place, extent in enumerate(x.shape)]
    return norms.reshape(kept) if keepdims else norms
