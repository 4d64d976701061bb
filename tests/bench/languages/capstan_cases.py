"""The cases of language_workloads.py, on the Python package."""

from collections.abc import Callable

import capstan as cs
from capstan import nn


def first_result() -> float:
    return float(cs.sum(cs.asarray([1.0, 2.0, 3.0])))


def record_step(model: nn.Module, x: cs.Tensor, y: cs.Tensor) -> Callable[[], float]:
    adam = cs.optim.Adam(model)
    with cs.Tape() as tape:
        value = cs.mse_loss(model(x), y)
        adam.minimize(value)
        loss = tape.keep(value)

    def run() -> float:
        tape.run()
        return float(loss)

    return run


def prepare_model(case: str, path: str, operands: dict[str, cs.Tensor]) -> Callable[[], object]:
    (hidden, inputs), (outputs,) = operands["0.weight"].shape, operands["2.bias"].shape
    model = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))

    def load() -> None:
        cs.load_checkpoint(path, model, allow_extra=True)

    load()
    if case == "load":
        return load
    if case == "save":
        return lambda: cs.save_checkpoint(f"{path}.out", model)
    a, b = operands["a"], operands["b"]
    if case == "predict":
        return lambda: model(a)
    if case == "first-step":
        return lambda: record_step(model, a, b)()
    if case == "fit":
        adam = cs.optim.Adam(model)
        return lambda: cs.fit(adam, a, b, loss=cs.mse_loss, shuffle=False, progress=False).loss
    run, batch, targets = record_step(model, a, b), a.read(), b.read()

    def step() -> float:
        a.write(batch)
        b.write(targets)
        return run()

    return step


def prepare_sparse(case: str, path: str, operands: dict[str, cs.Tensor]) -> Callable[[], object]:
    a, b, c, x = (operands[name] for name in "abcx")
    matrix = cs.sparse.coo(a, b, c, x.shape * 2)
    return {
        "triplets": lambda: cs.sparse.coo(a, b, c, matrix.shape).data,
        "spmv": lambda: matrix @ x,
        "cg": lambda: cs.sparse.cg(matrix, x).x,
        "market": lambda: cs.sparse.read_matrix_market(f"{path}.mtx").data,
    }[case]


def prepare(case: str, path: str) -> Callable[[], object]:
    operands = cs.load_safetensors(path)
    if "0.weight" in operands:
        return prepare_model(case, path, operands)
    if "x" in operands:
        return prepare_sparse(case, path, operands)
    a = operands["a"]
    b, array = operands.get("b", a), a.read()
    calls: dict[str, Callable[[], object]] = {
        "from-array": lambda: cs.asarray(array),
        "to-array": a.read,
        "pointwise": lambda: a * b,
        "dropped": lambda: a * b,
        "reduction": lambda: cs.sum(a, axis=0),
        "matmul": lambda: a @ b,
        "take": lambda: cs.take(a, b, axis=0),
        "solve": lambda: cs.linalg.solve(a, b),
        "cholesky": lambda: cs.linalg.cholesky(a),
    }
    return calls[case]
