"""The array API standard's constants, and its questions about dtypes and devices."""

from __future__ import annotations

import functools
from math import e, inf, nan, pi
from typing import Any, NamedTuple

import numpy as np

from . import _creation, _dtypes, ops
from ._attributes import DTypeLike, as_dtype
from ._constants import MAX_RANK, Status
from ._dtype import DType
from ._errors import error
from ._executor import Eagerly, Executor, default_executor
from ._marshal import meaning
from ._tensor import Tensor

__all__ = [
    "__array_api_version__",
    "__array_namespace_info__",
    "can_cast",
    "e",
    "finfo",
    "iinfo",
    "inf",
    "isdtype",
    "nan",
    "newaxis",
    "pi",
    "result_type",
]

__array_api_version__ = API_VERSION = "2024.12"
newaxis = None

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}
_PYTHON_NUMBERS = (bool, int, float, complex)
Kind = DType | str | tuple[DType | str, ...]


def _dtype_of(given: Tensor | DTypeLike) -> DType:
    return given.dtype if isinstance(given, Tensor) else as_dtype(given)


def isdtype(dtype: DType, kind: Kind) -> bool:
    """Whether it is that dtype, of a kind such as "integral", or any of a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, DType):
        return dtype is kind
    return dtype.kind in meaning("kind", kind, _KINDS)


@functools.cache
def _promoted(dtypes: frozenset[DType], numbers: frozenset[type]) -> DType:
    """The library has the rules, so ask it."""
    with Eagerly():
        operands: list[Any] = [_creation.empty((), dtype) for dtype in dtypes]
        operands += [number() for number in numbers]
        promoted: Tensor = functools.reduce(lambda a, b: ops.where(True, a, b), operands)
    return promoted.dtype


def result_type(*arrays_and_dtypes: Tensor | DTypeLike | complex) -> DType:
    """The dtype that these promote to."""
    dtypes, numbers = [], []
    for given in arrays_and_dtypes:
        if isinstance(given, (int, float, complex)):
            numbers.append(next(kind for kind in _PYTHON_NUMBERS if isinstance(given, kind)))
        else:
            dtypes.append(_dtype_of(given))
    if not dtypes:
        raise error(Status.INVALID_ARGUMENT, "result_type needs a tensor or a dtype")
    return _promoted(frozenset(dtypes), frozenset(numbers))


def can_cast(from_: Tensor | DTypeLike, to: DTypeLike, /) -> bool:
    """Whether promotion takes the one to the other."""
    return result_type(from_, to) is as_dtype(to)


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: Tensor | DTypeLike, /) -> FloatInfo:
    """The limits of a floating-point dtype, or of a complex one's parts."""
    return _float_info(_dtype_of(type))


@functools.cache
def _float_info(dtype: DType) -> FloatInfo:
    if dtype is _dtypes.bfloat16:
        largest = (2 - 2.0**-7) * 2.0**127
        return FloatInfo(16, 2.0**-7, largest, -largest, 2.0**-126, dtype)
    info = np.finfo(dtype._stored)
    limits = float(info.eps), float(info.max), float(info.min), float(info.smallest_normal)
    return FloatInfo(info.bits, *limits, as_dtype(info.dtype))


def iinfo(type: Tensor | DTypeLike, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    dtype = _dtype_of(type)
    if dtype.kind not in "iu":
        raise error(Status.DTYPE, f"{dtype.name} is not an integer dtype")
    info = np.iinfo(dtype._stored)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


class NamespaceInfo:
    """What libraries that are written against the standard ask of a namespace."""

    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": False,
            "max dimensions": MAX_RANK,
        }

    def default_device(self) -> Executor:
        return default_executor()

    def devices(self) -> list[Executor]:
        return [default_executor()]

    def default_dtypes(self, *, device: Executor | None = None) -> dict[str, DType]:
        return {
            "real floating": _dtypes.float32,
            "complex floating": _dtypes.complex64,
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def dtypes(
        self, *, device: Executor | None = None, kind: Kind | None = None
    ) -> dict[str, DType]:
        standard = (d for d in _dtypes.ALL if d not in (_dtypes.float16, _dtypes.bfloat16))
        return {d.name: d for d in standard if kind is None or isdtype(d, kind)}


__array_namespace_info__ = NamespaceInfo
