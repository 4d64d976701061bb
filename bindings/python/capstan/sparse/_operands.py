"""Arguments as SciPy reads them, where Python's floats are float64."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._attributes import DTypeLike
from .._creation import asarray
from .._dtype import DType
from .._executor import Eagerly, Executor
from .._numpy import is_python_data
from .._tensor import Tensor


def tensor(data: Any, executor: Executor, like: DType | None = None) -> Tensor:
    """Python's floats keep their double precision, unless `like` is single."""
    if isinstance(data, Tensor):
        return data
    if is_python_data(data) and (array := np.asarray(data)).dtype.kind in "fc":
        is_single = like is not None and like.name in ("float32", "complex64")
        data = data if is_single else array
    return asarray(data, device=executor)


def values_of(data: Any, dtype: DTypeLike | None, executor: Executor) -> Tensor:
    with Eagerly():
        given = tensor(data, executor)._with_memory()
        return asarray(given, dtype, device=executor)
