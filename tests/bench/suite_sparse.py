"""Sparse products, CG and reading Matrix Market from Python, beside SciPy and PyTorch."""

import functools
import importlib
import math
import operator
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from executor import BenchError
from isolate import call_isolated, usable_cores
from measure import QUIET_NUMPY, Settings
from package import package_environment
from peers import peers_python
from sparse_workloads import MATRICES, Csr, normal, write_file
from table import Table, microseconds
from timing import ROUNDS, Result, checksum, time_call

# A family, a matrix or a file, and for spmm the columns of the dense operand.
WORKLOADS = [
    *(f"spmv/{name}" for name in MATRICES if name != "graph"),
    *("spmm/graph/64", "spmm/poisson-2d/4", "spmm/long-rows/16"),
    *("cg/poisson-2d", "cg/poisson-3d"),
    *("read/by-column", "read/shuffled"),
]
CG_ITERATIONS = 100


def torch_cg(a: Any, b: Any) -> Any:
    """PyTorch has no solver. This one works in place, and reads each residual as a solver must."""
    add = importlib.import_module("torch").add
    x, r, p = b.new_zeros(b.shape), b.clone(), b.clone()
    rho = float(r @ r)
    for _ in range(CG_ITERATIONS):
        q = a @ p
        alpha = rho / float(p @ q)
        x.add_(p, alpha=alpha)
        r.sub_(q, alpha=alpha)
        before, rho = rho, float(r @ r)
        add(r, p, alpha=rho / before, out=p)
    return x


def prepare(side: str, matrix: Csr, x: Any) -> tuple[Any, Any, Callable[[Any, Any], Any]]:
    """The side's own matrix and dense operand, and its CG."""
    shape, arrays = (matrix.size, matrix.size), (matrix.data, matrix.indices, matrix.indptr)
    options = {"rtol": 0, "maxiter": CG_ITERATIONS}
    if side == "scipy":
        sparse = importlib.import_module("scipy.sparse")
        cg = importlib.import_module("scipy.sparse.linalg").cg
        return sparse.csr_array(arrays, shape), x, lambda a, b: cg(a, b, **options)[0]
    module = importlib.import_module(side)
    if side == "torch":
        warnings.simplefilter("ignore")  # that its CSR is in beta
        a = module.sparse_csr_tensor(*map(module.asarray, reversed(arrays)), shape)
        return a, module.asarray(x), torch_cg
    a, cg = module.sparse.csr(*arrays, shape), module.sparse.cg
    return a, module.asarray(x), lambda a, b: cg(a, b, check=False, **options).x


def time_here(side: str, name: str, path: str, seconds: float) -> Result:
    family, source, *width = name.split("/")
    if family == "read":
        is_ours = side == "capstan"
        module = importlib.import_module("capstan.sparse" if is_ours else "scipy.io")
        read = module.read_matrix_market if is_ours else module.mmread
        a = read(path)
        total = checksum(a @ normal(a.shape[1:], "float64"))
        return Result(seconds=time_call(lambda: read(path), seconds), checksum=total)
    matrix = MATRICES[source]()
    dense = normal((matrix.size, *map(int, width)), matrix.data.dtype.name)
    a, x, cg = prepare(side, matrix, dense)
    call = functools.partial(cg if family == "cg" else operator.matmul, a, x)
    return Result(checksum=checksum(call()), seconds=time_call(call, seconds))


def time_sides(settings: Settings, name: str, path: str) -> dict[str, Result]:
    """Each side's best turn, and a peer's better of one core and all."""
    python = peers_python() if settings.peers else sys.executable
    peers = ["scipy"] if name.startswith("read/") else ["scipy", "torch"]
    every = usable_cores()
    turn = [("capstan", every, package_environment(settings) | QUIET_NUMPY)]
    turn += [(p, cores, {}) for p in peers for cores in (every[:1], every) if settings.peers]
    arguments = (name, path, settings.seconds / ROUNDS)
    results: dict[str, Result] = {}
    for side, cores, variables in turn * ROUNDS:
        found = call_isolated(
            time_here, side, *arguments, python=python, cores=cores, environment=variables
        )
        results[side] = min(found, results.get(side, found), key=lambda run: run["seconds"])
        if not math.isclose(found["checksum"], results["capstan"]["checksum"], rel_tol=1e-5):
            raise BenchError(f"{name}: Capstan gives {results['capstan']} but {side} gives {found}")
    return results


def sparse(settings: Settings, names: list[str]) -> None:
    if unknown := [name for name in names if name not in WORKLOADS]:
        raise BenchError(f'"{unknown[0]}" is not one of: {", ".join(WORKLOADS)}')
    if settings.peers:
        peers_python()  # any installing comes before the table
    columns = ["Capstan", *(["SciPy", "PyTorch", "speed-up"] if settings.peers else [])]
    table = Table(f"Microseconds a call. CG takes {CG_ITERATIONS} iterations.", names, columns)
    ratios: dict[str, list[float]] = {}
    for name in names:
        family, source, *_ = name.split("/")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "matrix.mtx"
            if family == "read":
                write_file(path, source)
            times = {
                side: r["seconds"] for side, r in time_sides(settings, name, str(path)).items()
            }
        ours = times.pop("capstan")
        cells = [microseconds(ours)]
        if times:
            ratio = min(times.values()) / ours
            ratios.setdefault(family, []).append(ratio)
            cells += [microseconds(times[p]) if p in times else "" for p in ("scipy", "torch")]
            cells.append(f"{ratio:.2f}x")
        table.row(name, *cells)
    for family, found in ratios.items():
        print(f"The geometric mean for {family} is {statistics.geometric_mean(found):.2f}x.")
