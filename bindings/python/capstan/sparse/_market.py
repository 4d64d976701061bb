"""Matrix Market files."""

from __future__ import annotations

import os
from typing import Any, Literal

from .. import _constants as c
from .. import _native
from .._apply import executor_of
from .._archive import Path
from .._executor import Executor, chosen
from .._marshal import meaning
from .._tensor import Tensor
from ._matrix import Matrix, asmatrix
from ._operands import values_of

__all__ = ["read_matrix_market", "read_matrix_market_dense", "write_matrix_market"]

Field = Literal["real", "integer", "complex", "pattern"] | None
Symmetry = Literal["general", "symmetric", "skew-symmetric", "hermitian"]

_FIELDS = {
    None: c.FIELD_AUTO,
    "real": c.FIELD_REAL,
    "integer": c.FIELD_INTEGER,
    "complex": c.FIELD_COMPLEX,
    "pattern": c.FIELD_PATTERN,
}
_SYMMETRIES = {
    "general": c.SYMMETRY_GENERAL,
    "symmetric": c.SYMMETRY_SYMMETRIC,
    "skew-symmetric": c.SYMMETRY_SKEW_SYMMETRIC,
    "hermitian": c.SYMMETRY_HERMITIAN,
}


def read_matrix_market(path: Path, *, device: Executor | None = None) -> Matrix:
    """Reads a file of either format, as float64 or complex128."""
    executor = chosen(device)
    return Matrix(executor, _native.sparse_read_matrix_market(executor._handle, os.fsencode(path)))


def read_matrix_market_dense(path: Path, *, device: Executor | None = None) -> Tensor:
    """The same, as a tensor."""
    executor = chosen(device)
    return Tensor(executor, _native.tensor_read_matrix_market(executor._handle, os.fsencode(path)))


def write_matrix_market(
    path: Path, matrix: Any, *, field: Field = None, symmetry: Symmetry = "general"
) -> None:
    """Writes a sparse matrix in the coordinate format, or a dense one in the array format.

    It must have the field and the symmetry. A crash leaves either the old file or the new one.
    """
    is_sparse = isinstance(matrix, Matrix) or hasattr(matrix, "tocoo")
    written = asmatrix(matrix) if is_sparse else values_of(matrix, None, executor_of([matrix]))
    write = _native.sparse_write_matrix_market if is_sparse else _native.tensor_write_matrix_market
    banner = meaning("field", field, _FIELDS), meaning("symmetry", symmetry, _SYMMETRIES)
    write(written._executor._handle, written._handle, os.fsencode(path), *banner)
