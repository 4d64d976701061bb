"""The languages suite's cases, and the files that hold their operands.

A case's operands are the tensors a, b and c of a safetensors file. Its model, if it has one, is
linear, ReLU, linear, and is in that file too. A model trains by Adam on the mean squared error.

  from-array  a new tensor from one of the language's own arrays
  to-array    a new array from a tensor
  pointwise   a * b
  dropped     the same, where the language's collector frees the result
  reduction   the sum of a's rows
  matmul      a @ b
  take        the rows b of a
  predict     the model's result for a
  first-step  making an optimiser, recording a step, compiling it and running it
  step        writing a and b from arrays, running that step, and reading its loss
  fit         an epoch in batches of 32, in order
  save, load  the model's checkpoint. A peer's save syncs the file, as Capstan's does
  solve       x, where a @ x = b
  cholesky    a's factor
  triplets    a sparse matrix from shuffled values a, rows b and columns c
  spmv        that matrix times a vector, x
  cg          a solve with that matrix, to the default tolerance
  market      reading that matrix from a Matrix Market file
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstan_ctypes import CONSTANTS, Executor

Arrays = dict[str, NDArray[Any]]
Extents = tuple[int, ...]
SIZES = ("small", "large")

random = np.random.default_rng(4)


def normal(*shape: int) -> NDArray[np.float32]:
    return random.standard_normal(shape, np.float32)


def one(*shape: int) -> Arrays:
    return {"a": normal(*shape)}


def pair(*shape: int) -> Arrays:
    return {"a": normal(*shape), "b": normal(*shape)}


def factors(rows: int, depth: int, columns: int) -> Arrays:
    return {"a": normal(rows, depth), "b": normal(depth, columns)}


def table(rows: int, width: int, count: int) -> Arrays:
    return {"a": normal(rows, width), "b": random.integers(0, rows, count)}


def weights(inputs: int, hidden: int, outputs: int) -> Arrays:
    return {
        "0.weight": normal(hidden, inputs) / inputs**0.5,
        "0.bias": normal(hidden),
        "2.weight": normal(outputs, hidden) / hidden**0.5,
        "2.bias": normal(outputs),
    }


def samples(count: int, inputs: int, hidden: int, outputs: int) -> Arrays:
    batch = {"a": normal(count, inputs), "b": normal(count, outputs)}
    return weights(inputs, hidden, outputs) | batch


def positive_definite(n: int) -> Arrays:
    a = random.standard_normal((n, n))
    return {"a": a + a.T + 5 * n**0.5 * np.eye(n), "b": random.standard_normal(n)}


def graph(nodes: int, edges: int) -> Arrays:
    """A random graph's Laplacian plus the identity."""
    first, second = random.integers(0, nodes, (2, edges), np.int32)
    every, weight = np.arange(nodes, dtype=np.int32), random.random(edges)
    degree = np.bincount(np.append(first, second), np.tile(weight, 2), nodes)
    order = random.permutation(2 * edges + nodes)
    return {
        "a": np.concatenate([-weight, -weight, degree + 1])[order],
        "b": np.concatenate([first, second, every])[order],
        "c": np.concatenate([second, first, every])[order],
        "x": random.standard_normal(nodes),
    }


# The maker of each case's operands, and its small and its large arguments.
CASES: dict[str, tuple[Callable[..., Arrays], Extents, Extents]] = {
    **dict.fromkeys(["from-array", "to-array"], (one, (37,), (9_000_011,))),
    **dict.fromkeys(["pointwise", "dropped"], (pair, (37,), (3_000_017,))),
    "reduction": (one, (7, 13), (2999, 1531)),
    "matmul": (factors, (7, 13, 5), (701, 933, 617)),
    "take": (table, (37, 11, 9), (50_021, 93, 30_011)),
    **dict.fromkeys(
        ["predict", "first-step", "step"], (samples, (3, 13, 27, 5), (301, 613, 1201, 37))
    ),
    "fit": (samples, (101, 13, 27, 5), (3001, 211, 307, 11)),
    **dict.fromkeys(["save", "load"], (weights, (13, 27, 5), (2003, 3001, 37))),
    **dict.fromkeys(["solve", "cholesky"], (positive_definite, (7,), (1103,))),
    **dict.fromkeys(["triplets", "spmv", "cg", "market"], (graph, (31, 67), (70_001, 250_007))),
}


def write_operands(executor: Executor, workload: str, folder: Path) -> None:
    """Writes FOLDER/CASE/SIZE, and for `market` the matrix beside it."""
    case, size = workload.split("/")
    make, *extents = CASES[case]
    tensors = {name: executor.tensor(x) for name, x in make(*extents[SIZES.index(size)]).items()}
    path = folder / workload
    path.parent.mkdir(exist_ok=True)
    archive = executor.create("capstan_archive_create")
    for name, tensor in tensors.items():
        executor.call("capstan_archive_put", archive, name, tensor)
    executor.call("capstan_archive_write", archive, str(path))
    if case == "market":
        layout, shape = CONSTANTS["SPARSE_TRIPLETS"], tensors["x"].shape * 2
        matrix = executor.create("capstan_sparse_create", layout, *shape, *map(tensors.get, "abc"))
        executor.call("capstan_sparse_write_matrix_market", matrix, f"{path}.mtx", 0, 0)
