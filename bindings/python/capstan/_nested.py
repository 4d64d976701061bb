"""Tensors in nested lists, tuples and dicts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ._tensor import Tensor


def _is_container(data: object) -> bool:
    """A list of nothing but numbers is one array."""
    if isinstance(data, (list, tuple)):
        return any(isinstance(item, (Tensor, np.ndarray)) or _is_container(item) for item in data)
    return isinstance(data, dict)


def map_leaves(function: Callable[[Any], Any], data: Any) -> Any:
    if not _is_container(data):
        return function(data)
    if isinstance(data, dict):
        return {key: map_leaves(function, item) for key, item in data.items()}
    rebuild = getattr(data, "_make", type(data))
    return rebuild([map_leaves(function, item) for item in data])


def leaves_of(data: object) -> list[Any]:
    leaves: list[Any] = []
    map_leaves(leaves.append, data)
    return leaves
