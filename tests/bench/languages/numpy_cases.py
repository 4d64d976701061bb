"""The cases of language_workloads.py that NumPy or SciPy has."""

from collections.abc import Callable
from typing import Any

import numpy as np


def first_result() -> float:
    return float(np.sum(np.asarray([1.0, 2.0, 3.0])))


def prepare_sparse(case: str, path: str, operands: dict[str, Any]) -> Callable[[], object]:
    from scipy import io, sparse

    a, b, c, x = (operands[name] for name in "abcx")
    matrix = sparse.csr_array((a, (b, c)), x.shape * 2)
    return {
        "triplets": lambda: sparse.csr_array((a, (b, c)), matrix.shape).data,
        "spmv": lambda: matrix @ x,
        "cg": lambda: sparse.linalg.cg(matrix, x)[0],
        "market": lambda: io.mmread(f"{path}.mtx").data,
    }[case]


def prepare(case: str, path: str) -> Callable[[], object] | None:
    from safetensors.numpy import load_file

    # The copies are in NumPy's own memory, which has large pages.
    operands = {name: x.copy() for name, x in load_file(path).items()}
    if "x" in operands:
        return prepare_sparse(case, path, operands)
    names = ["a", "b", "0.weight", "0.bias", "2.weight", "2.bias"]
    a, b, w0, b0, w2, b2 = (operands.get(name, np.empty(0)) for name in names)
    return {
        "from-array": a.copy,
        "to-array": a.copy,
        "pointwise": lambda: a * b,
        "dropped": lambda: a * b,
        "reduction": lambda: a.sum(0),
        "matmul": lambda: a @ b,
        "take": lambda: a.take(b, 0),
        "predict": lambda: np.maximum(a @ w0.T + b0, 0) @ w2.T + b2,
        "solve": lambda: np.linalg.solve(a, b),
        "cholesky": lambda: np.linalg.cholesky(a),
    }.get(case)
