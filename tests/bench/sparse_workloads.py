"""The sparse suite's matrices and files, made with NumPy alone."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Csr:
    """A square matrix, with sorted columns and no position twice."""

    data: NDArray[Any]
    indices: NDArray[np.int32]
    indptr: NDArray[np.int32]

    @property
    def size(self) -> int:
        return len(self.indptr) - 1


def normal(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    parts = np.random.default_rng(1).standard_normal((2 if "complex" in dtype else 1, *shape))
    return np.asarray(parts[0] + 1j * parts[1] if len(parts) > 1 else parts[0], dtype)


def stencil(grid: tuple[int, ...], dtype: str, *, corners: bool = False) -> Csr:
    """The Laplacian on a grid with zeros around it."""
    steps = itertools.product((-1, 0, 1), repeat=len(grid))
    taps = [step for step in steps if corners or np.count_nonzero(step) <= 1]
    numbers = np.arange(np.prod(grid), dtype=np.int32).reshape(grid)
    padded = np.pad(numbers, 1, constant_values=-1)
    windows = (tuple(slice(1 + s, 1 + s + n) for s, n in zip(t, grid, strict=True)) for t in taps)
    columns = np.stack([padded[window].ravel() for window in windows], 1)
    weights = np.array([-1 if any(tap) else len(taps) - 1 for tap in taps], dtype)
    inside = columns >= 0
    indptr = np.append(0, np.cumsum(inside.sum(1))).astype(np.int32)
    return Csr(np.broadcast_to(weights, columns.shape)[inside], columns[inside], indptr)


def scattered(n: int, mean: int, dtype: str, *, skew: int = 1) -> Csr:
    """Entries anywhere. With a `skew`, the first rows are long and most are short."""
    random = np.random.default_rng(2)
    rows = (n * random.random(n * mean) ** skew).astype(np.int64)
    places = np.sort(rows * n + random.integers(0, n, n * mean))
    places = places[np.append(True, places[1:] != places[:-1])]
    indptr = np.searchsorted(places, n * np.arange(n + 1)).astype(np.int32)
    return Csr(normal(places.shape, dtype), (places % n).astype(np.int32), indptr)


MATRICES: dict[str, Callable[[], Csr]] = {
    "poisson-2d": lambda: stencil((1000, 1000), "float64"),
    "poisson-3d": lambda: stencil((100, 100, 100), "float64"),
    "stencil-27": lambda: stencil((60, 60, 60), "float32", corners=True),
    "small": lambda: stencil((100, 100), "float64"),
    "complex": lambda: stencil((500, 500), "complex128"),
    "random": lambda: scattered(500_000, 10, "float64"),
    "power-law": lambda: scattered(500_000, 10, "float32", skew=3),
    "long-rows": lambda: scattered(10_000, 300, "float32"),
    "graph": lambda: scattered(100_000, 16, "float32"),
}


def write_file(path: Path, order: str) -> None:
    """Two million entries of 17 digits, by column as collections have them, or shuffled."""
    matrix = stencil((640, 640), "float64")
    columns = np.repeat(np.arange(matrix.size), np.diff(matrix.indptr))
    count = len(columns)
    chosen = np.random.default_rng(3).permutation(count) if order == "shuffled" else slice(None)
    fields = (matrix.indices + 1, columns + 1, normal((count,), "float64"))
    entries = zip(*(field[chosen].tolist() for field in fields), strict=True)
    with path.open("w") as file:
        file.write("%%MatrixMarket matrix coordinate real general\n")
        file.write(f"{matrix.size} {matrix.size} {count}\n")
        file.writelines(f"{row} {column} {value!r}\n" for row, column, value in entries)
