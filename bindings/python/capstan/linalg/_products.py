"""NumPy's products. Integers stay integers."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence

from .. import _creation, _standard, ops
from .._attributes import extent
from .._constants import Status
from .._errors import error
from .._tape import fused
from .._tensor import Operand, Tensor
from ._operands import inexact, side_of_square, tensor, tensors

__all__ = [
    "cross",
    "dot",
    "matmul",
    "matrix_power",
    "matrix_transpose",
    "multi_dot",
    "outer",
    "tensordot",
    "vdot",
    "vecdot",
]


def _factors(*operands: Operand) -> list[Tensor]:
    """As in NumPy, integers beside floats count as float64."""
    given = tensors(*operands)
    return inexact(*given) if any(x.dtype.kind in "fc" for x in given) else given


def matmul(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 @ x2`."""
    return ops.matmul(*_factors(x1, x2))


def matrix_transpose(x: Operand, /) -> Tensor:
    """With the last two axes swapped."""
    return tensor(x).mT


def dot(a: Operand, b: Operand) -> Tensor:
    """NumPy's: of two vectors, the sum of `a * b`; of matrices, their product."""
    return _standard.dot(*_factors(a, b))


def vdot(a: Operand, b: Operand, /) -> Tensor:
    """The sum of `conj(a) * b`, with both flattened."""
    return _standard.vdot(*_factors(a, b))


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Tensor:
    """Dot products along the axis, with x1 conjugated. The other axes broadcast."""
    a, b = _factors(x1, x2)
    return _standard.vecdot(a, b, axis=axis)


def tensordot(
    x1: Operand, x2: Operand, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Tensor:
    """Sums products over x1's last and x2's first `axes` axes, or over the two lists of axes."""
    a, b = _factors(x1, x2)
    return _standard.tensordot(a, b, axes)


def outer(x1: Operand, x2: Operand, /) -> Tensor:
    """The matrix of each element of one vector times each of another."""
    a, b = _factors(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise error(Status.SHAPE_MISMATCH, f"{a.shape} and {b.shape} are not both vectors")
    return _standard.outer(a, b)


@fused
def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Tensor:
    """Cross products of the vectors of 3 along the axis. The other axes broadcast."""
    factors = _factors(x1, x2)
    if (lengths := [extent(x, axis) for x in factors]) != [3, 3]:
        raise error(Status.SHAPE_MISMATCH, f"the vectors have {lengths[0]} and {lengths[1]}, not 3")
    a, b = (ops.unstack(x, axis) for x in factors)
    return ops.stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))], axis)


def matrix_power(a: Operand, n: int) -> Tensor:
    """Each square matrix to an integer power. A negative one is a power of the inverse."""
    a, n = tensor(a), operator.index(n)
    side = side_of_square(a)
    if n == 0:
        return ops.broadcast_to(_creation.eye(side, dtype=a.dtype, device=a.device), a.shape)
    power = base = ops.inv(a) if n < 0 else a
    for bit in f"{abs(n):b}"[1:]:
        power = power @ power
        if bit == "1":
            power = power @ base
    return a.copy() if power is a else power


def _cheapest_cuts(sides: Sequence[int]) -> dict[tuple[int, int], int]:
    """Where to cut each run of a chain, whose matrix i is `sides[i]` by `sides[i + 1]`."""
    costs = dict.fromkeys(itertools.pairwise(range(len(sides))), 0)
    cuts = {}
    for length in range(2, len(sides)):
        for start, stop in enumerate(range(length, len(sides))):
            costs[start, stop], cuts[start, stop] = min(
                (
                    costs[start, cut] + costs[cut, stop] + sides[start] * sides[cut] * sides[stop],
                    cut,
                )
                for cut in range(start + 1, stop)
            )
    return cuts


def multi_dot(arrays: Sequence[Operand]) -> Tensor:
    """The product of a chain of matrices, in the cheapest order. Its ends may be vectors."""
    chain = _factors(*arrays)
    if len(chain) < 2:
        raise error(Status.INVALID_ARGUMENT, "multi_dot needs at least two arrays")
    if len(chain) == 2:
        return _standard.dot(*chain)
    first, *middle, last = chain
    if any(x.ndim != 2 for x in middle) or not {first.ndim, last.ndim} <= {1, 2}:
        shapes = [x.shape for x in chain]
        raise error(Status.SHAPE_MISMATCH, f"{shapes} are not matrices, with vectors at the ends")
    rows = first.shape[0] if first.ndim == 2 else 1
    columns = last.shape[1] if last.ndim == 2 else 1
    cuts = _cheapest_cuts([rows, *(x.shape[0] for x in chain[1:]), columns])

    def product(start: int, stop: int) -> Tensor:
        if stop - start == 1:
            return chain[start]
        return product(start, cuts[start, stop]) @ product(cuts[start, stop], stop)

    return product(0, len(chain))
