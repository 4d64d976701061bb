"""LU, Cholesky, QR, singular values and eigenvalues."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, overload

from .. import ops
from .._executor import current
from .._marshal import meaning
from .._tensor import Operand, Tensor
from ._operands import matrices, tensor

__all__ = [
    "EigResult",
    "EighResult",
    "QRResult",
    "SVDResult",
    "cho_factor",
    "cholesky",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "lu",
    "lu_factor",
    "qr",
    "svd",
    "svdvals",
]

_IS_UPPER = {"L": False, "U": True, "l": False, "u": True}


class EigResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


def lu(
    a: Operand,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[Tensor, ...]:
    """(p, l, u), whose product is a; or (p @ l, u). With `p_indices`, a is `l[p] @ u`."""
    p, lower, upper = ops.lu(tensor(a), permute_l or p_indices)
    if permute_l:
        return ops.take_along_axis(lower, ops.expand_dims(p, -1), -2), upper
    return p, lower, upper


def lu_factor(
    a: Operand, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Tensor, Tensor]:
    """(lu, piv) for `lu_solve`, which is what refuses a singular matrix."""
    return ops.lu_factor(tensor(a))


def cholesky(a: Operand, /, *, upper: bool = False) -> Tensor:
    """The L of `a = L @ L^H`, or with `upper` its conjugate transpose."""
    return ops.cholesky(tensor(a), upper)


def cho_factor(
    a: Operand, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Tensor, bool]:
    """(c, lower) for `cho_solve`. As in SciPy, the factor is the upper one by default."""
    return cholesky(a, upper=not lower), lower


@overload
def qr(a: Operand, mode: Literal["reduced", "complete"] = ...) -> QRResult: ...
@overload
def qr(a: Operand, mode: Literal["r"]) -> Tensor: ...
def qr(a: Operand, mode: str = "reduced") -> QRResult | Tensor:
    """Orthonormal columns times an upper triangle. "complete" makes Q square; "r" gives only R."""
    complete = meaning("mode", mode, {"reduced": False, "complete": True, "r": None})
    if complete is None:
        return ops.qr_triangle(tensor(a))
    return QRResult(*ops.qr(tensor(a), complete))


@overload
def svd(
    a: Operand, full_matrices: bool = ..., compute_uv: Literal[True] = ..., hermitian: bool = ...
) -> SVDResult: ...
@overload
def svd(
    a: Operand, full_matrices: bool = ..., compute_uv: bool = ..., hermitian: bool = ...
) -> Any: ...
def svd(
    a: Operand, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Tensor:
    """U, the descending singular values S, and Vh; or without `compute_uv`, only S."""
    a = matrices(a, hermitian)
    return SVDResult(*ops.svd(a, full_matrices)) if compute_uv else ops.svdvals(a)


def svdvals(x: Operand, /) -> Tensor:
    """The singular values, descending."""
    return ops.svdvals(tensor(x))


def eigh(a: Operand, UPLO: str = "L") -> EighResult:  # noqa: N803
    """The ascending eigenvalues of a Hermitian matrix's "L" or "U" side, and a column for each."""
    return EighResult(*ops.eigh(tensor(a), meaning("UPLO", UPLO, _IS_UPPER)))


def eigvalsh(a: Operand, UPLO: str = "L") -> Tensor:  # noqa: N803
    """The eigenvalues of `eigh` alone."""
    return ops.eigvalsh(tensor(a), meaning("UPLO", UPLO, _IS_UPPER))


def _are_real(a: Tensor, values: Tensor) -> bool:
    """A tape's dtypes cannot depend on its elements."""
    return current.tape is None and a.dtype.kind != "c" and not values.imag.any()


def eig(a: Operand) -> EigResult:
    """The eigenvalues, by ascending real part, and a column of length 1 for each.

    Both are real if a and all its eigenvalues are, except on a tape.
    """
    a = tensor(a)
    values, vectors = ops.eig(a)
    if _are_real(a, values):
        return EigResult(values.real, vectors.real)
    return EigResult(values, vectors)


def eigvals(a: Operand) -> Tensor:
    """The eigenvalues of `eig` alone."""
    a = tensor(a)
    values = ops.eigvals(a)
    return values.real if _are_real(a, values) else values
