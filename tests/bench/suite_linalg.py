"""Dense linear algebra through the Python package, beside NumPy, SciPy and PyTorch."""

import functools
import importlib
import math
import re
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executor import BenchError
from isolate import call_isolated
from measure import Settings
from package import package_environment, venv_python
from peers import peers_python
from table import Table, microseconds
from timing import sample

# Its NumPy and SciPy bring a newer OpenBLAS than the system's, which Capstan uses.
PYTHON = venv_python("tests")

# op:dtype:shape. A shape of three extents is a batch.
LARGE = [
    *(f"matmul:{dtype}:1500x1500" for dtype in ("float32", "float64", "complex64", "complex128")),
    *(f"solve:{dtype}:2000x2000" for dtype in ("float32", "float64", "complex128")),
    "lu_factor:float64:2000x2000",
    "inv:float64:1500x1500",
    "cholesky:float32:2000x2000",
    "cholesky:float64:2000x2000",
    "cholesky:complex64:1500x1500",
    "qr:float64:1200x1200",
    "qr:float32:6000x400",
    "svd:float64:800x800",
    "svd:complex64:400x900",
    "eigh:float64:1000x1000",
    "eigh:complex64:700x700",
    "eig:float64:500x500",
    "lstsq:float64:5000x300",
]
BATCHES = [
    "solve:float64:100000x3x3",
    "solve:float32:50000x4x4",
    "solve:float64:20000x8x8",
    "solve:float32:5000x16x16",
    "solve:float64:1000x32x32",
    "solve:complex64:10000x6x6",
    "inv:float32:20000x6x6",
]
WORKLOADS = LARGE + BATCHES


def operands(op: str, dtype: str, shape: list[int]) -> list[NDArray[Any]]:
    random = np.random.default_rng(1)

    def normal(*extents: int) -> NDArray[Any]:
        x = random.standard_normal(extents)
        return x + 1j * random.standard_normal(extents) if "complex" in dtype else x

    n = shape[-1]
    a = normal(*shape)
    if op in ("cholesky", "eigh"):
        a = a + a.conj().swapaxes(-1, -2) + 5 * math.sqrt(n) * np.eye(n)
    if op in ("solve", "inv"):  # well conditioned, but in need of pivoting
        a = random.permutation(a + (4 + 2 * math.sqrt(n)) * np.eye(n), axis=-2)
    others = {"matmul": [shape], "solve": [[*shape[:-1], 1]], "lstsq": [[*shape[:-1], 1]]}
    return [x.astype(dtype) for x in [a, *(normal(*s) for s in others.get(op, []))]]


def function_of(module: Any, op: str) -> Callable[..., Any]:
    owner = module if op == "matmul" else module.linalg
    if op == "lu_factor" and module is np:
        owner = importlib.import_module("scipy.linalg")
    options: dict[str, dict[str, Any]] = {"svd": {"full_matrices": False}, "lstsq": {"rcond": None}}
    if module.__name__ == "torch":  # by default it gives no singular values
        options["lstsq"] = {"driver": "gelsd"}
    return functools.partial(getattr(owner, op), **options.get(op, {}))


def time_here(module_name: str, name: str, seconds: float) -> tuple[float, float]:
    """The median time, and a checksum that no choice of signs or order changes."""
    parts = re.fullmatch(r"(\w+):(\w+):(\d+(?:x\d+)+)", name)
    if not parts:
        raise BenchError(f'"{name}" is not an op, a dtype and a shape, such as {LARGE[0]}')
    module = importlib.import_module(module_name)
    arrays = operands(parts[1], parts[2], [int(extent) for extent in parts[3].split("x")])
    call = functools.partial(function_of(module, parts[1]), *map(module.asarray, arrays))
    result = call()
    first = np.asarray(result[0] if isinstance(result, tuple) else result)
    return statistics.median(sample(call, seconds)), float(np.abs(first).sum(dtype=np.float64))


def linalg(settings: Settings, names: list[str]) -> None:
    peers = {"numpy": PYTHON, "torch": peers_python()} if settings.peers else {}
    columns = ["Capstan", *(["NumPy", "PyTorch", "speed-up"] if peers else [])]
    table = Table("Microseconds a call, on all cores", names, columns)
    package = package_environment(settings)
    for name in names:
        (ours, checksum), *theirs = (
            call_isolated(
                time_here, side, name, settings.seconds, python=python, environment=package
            )
            for side, python in ({"capstan": PYTHON} | peers).items()
        )
        if any(not math.isclose(checksum, other, rel_tol=1e-2) for _, other in theirs):
            raise BenchError(f"{name}: Capstan's checksum is {checksum}, but peers give {theirs}")
        ratio = [f"{min(theirs)[0] / ours:.2f}x"] if peers else []
        table.row(name, microseconds(ours), *(microseconds(t) for t, _ in theirs), *ratio)
