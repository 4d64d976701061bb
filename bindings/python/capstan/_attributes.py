"""An op's integers, from the forms that they have in Python."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from . import _constants as c
from . import _dtypes
from ._apply import unary
from ._dtype import DType
from ._errors import error
from ._marshal import Ints, integers, meaning
from ._tensor import Operand, Tensor

DTypeLike: TypeAlias = DType | str | type | np.dtype[Any]
Pair: TypeAlias = int | tuple[int, int]
# In the order of their numbers.
Reduction = Literal["none", "mean", "sum"]
_REDUCTIONS = {name: number for number, name in enumerate(get_args(Reduction))}

_BY_NAME = {dtype.name: dtype for dtype in _dtypes.ALL}


def as_dtype(dtype: DTypeLike | None) -> DType:
    """From a dtype, its name or NumPy's. None is the default, float32."""
    if dtype is None:
        return _dtypes.float32
    if isinstance(dtype, DType):
        return dtype
    name = dtype if isinstance(dtype, str) and dtype in _BY_NAME else np.dtype(dtype).name
    if name not in _BY_NAME:
        raise error(c.Status.DTYPE, f"Capstan has no {name}, only {', '.join(_BY_NAME)}")
    return _BY_NAME[name]


def dtype_number(dtype: DTypeLike | None) -> int:
    return as_dtype(dtype)._number


def reduction_number(reduction: Reduction) -> int:
    return meaning("reduction", reduction, _REDUCTIONS)


def opcode_of(op: Callable[..., object] | str) -> int:
    """From an op's name or its function, but not from a function that only shares its name."""
    is_ours = getattr(op, "__module__", None) == "capstan.ops"
    name = op if isinstance(op, str) else op.__name__ if is_ours else ""
    opcode: int | None = vars(c).get(f"OP_{name.upper()}")
    if opcode is None:
        raise error(c.Status.INVALID_ARGUMENT, f"{op!r} is not one of Capstan's ops")
    return opcode


def pair(value: Pair) -> tuple[int, ...]:
    values = integers(value)
    if len(values) not in (1, 2):
        raise error(c.Status.INVALID_ARGUMENT, f"expected an integer or a pair, not {value!r}")
    return values[0], values[-1]


def axis_within(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise error(c.Status.OUT_OF_RANGE, f"there is no axis {axis} at rank {rank}")
    return axis % rank


def shape_of(x: Operand) -> tuple[int, ...]:
    return x.shape if isinstance(x, Tensor) else np.shape(x)


def extent(x: Operand, axis: int) -> int:
    shape = shape_of(x)
    return shape[axis_within(axis, len(shape))]


def over_axes(
    opcode: int, x: Operand, axis: Ints | None, keepdims: bool | None = None, *floats: float
) -> Tensor:
    """To the library no axes means all of them, but to the standard it means none."""
    axes = () if axis is None else integers(axis)
    if axis is not None and not axes:
        if keepdims is None:
            return unary(c.OP_RESHAPE, x, shape_of(x))
        x, axes, keepdims = unary(c.OP_EXPAND_DIMS, x, (0,)), (0,), False
    return unary(opcode, x, axes if keepdims is None else (keepdims, *axes), floats)
