"""Arguments as NumPy and SciPy read them, where Python's floats are float64."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .. import _creation, _dtypes, _numpy, ops
from .._apply import executor_of
from .._constants import Status
from .._errors import error
from .._executor import Executor
from .._marshal import meaning
from .._tensor import Operand, Tensor

Transpose = Literal[0, 1, 2, 3, "N", "T", "C", "R"]
_MATRIX_OPS = {key: number for number, letter in enumerate("NTCR") for key in (number, letter)}


def _copied(x: Operand, executor: Executor) -> Tensor:
    data = _numpy.python_array(x) if _numpy.is_python_data(x) else x
    return _creation.asarray(data, device=executor)


def tensor(x: Operand) -> Tensor:
    return x if isinstance(x, Tensor) else _copied(x, executor_of(()))


def tensors(*operands: Operand) -> list[Tensor]:
    executor = executor_of(operands)
    return [x if isinstance(x, Tensor) else _copied(x, executor) for x in operands]


def inexact(*operands: Operand) -> list[Tensor]:
    """Integers count as float64, where the library would let a float32 beside them decide."""
    return [
        x if x.dtype.kind in "fc" else ops.astype(x, _dtypes.float64) for x in tensors(*operands)
    ]


def matrix_op(name: str, given: Transpose) -> int:
    return meaning(name, given, _MATRIX_OPS)


def side_of_square(a: Tensor) -> int:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise error(Status.SHAPE_MISMATCH, f"a is {a.shape} but must be a square matrix")
    return a.shape[-1]


def matrices(a: Operand, hermitian: bool) -> Tensor:
    """Of a matrix that is said to be Hermitian, only the lower triangle counts."""
    a = tensor(a)
    if not hermitian:
        return a
    side_of_square(a)
    below = ops.tril(a, -1)
    if a.dtype.kind != "c":
        return ops.tril(a) + below.mT
    return below + ops.conj(below.mT) + ops.triu(ops.tril(a.real))


def with_tolerance(op: Callable[[Tensor, float], Tensor], a: Tensor, tolerance: Any) -> Tensor:
    """An op takes one tolerance, but NumPy also takes one for each matrix of a batch."""
    if np.ndim(tolerance) == 0:
        return op(a, max(float(tolerance), 0))
    batch = np.broadcast_shapes(a.shape[:-2], np.shape(tolerance))
    a = ops.broadcast_to(a, batch + a.shape[-2:])
    if 0 in batch:
        return op(a, 0)
    rows = zip(a, np.broadcast_to(tolerance, batch), strict=True)
    return ops.stack([with_tolerance(op, *row) for row in rows])
