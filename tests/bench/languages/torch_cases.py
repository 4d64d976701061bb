"""The cases of language_workloads.py that PyTorch has."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn


def first_result() -> float:
    return float(torch.tensor([1.0, 2.0, 3.0]).sum())


def prepare_model(case: str, path: str, operands: dict[str, Any]) -> Callable[[], object]:
    from safetensors.torch import load_file, save_file

    (hidden, inputs), (outputs,) = operands["0.weight"].shape, operands["2.bias"].shape
    model = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
    a, b = (operands.get(name, torch.empty(0)) for name in "ab")

    def load() -> None:
        model.load_state_dict(load_file(path), strict=False)

    def save() -> None:
        save_file(model.state_dict(), f"{path}.out")
        with Path(f"{path}.out").open("rb") as file:
            os.fsync(file.fileno())

    def new_adam() -> Any:
        return torch.optim.Adam(model.parameters(), fused=True)

    def step(optimizer: Any, x: Any, y: Any) -> float:
        loss = nn.functional.mse_loss(model(x), y)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return float(loss.item())

    load()
    adam = new_adam()
    model.requires_grad_(case != "predict")
    return {
        "predict": lambda: model(a),
        "first-step": lambda: step(new_adam(), a, b),
        "step": lambda: step(adam, a, b),
        "fit": lambda: [step(adam, *xy) for xy in zip(a.split(32), b.split(32), strict=True)][-1],
        "save": save,
        "load": load,
    }[case]


def prepare_sparse(case: str, operands: dict[str, Any]) -> Callable[[], object] | None:
    warnings.simplefilter("ignore")  # that its CSR is in beta
    a, b, c, x = (operands[name] for name in "abcx")
    places = torch.stack([b, c]).long()

    def build() -> Any:
        return torch.sparse_coo_tensor(places, a, x.shape * 2).to_sparse_csr()

    wide = build()  # MKL would convert its int64 indices for each product
    indices = (wide.crow_indices().int(), wide.col_indices().int())
    matrix = torch.sparse_csr_tensor(*indices, wide.values(), wide.shape)
    return {"triplets": lambda: build().values(), "spmv": lambda: matrix @ x}.get(case)


def prepare(case: str, path: str) -> Callable[[], object] | None:
    from safetensors.torch import load_file

    # The copies are in PyTorch's own memory, and not in a mapping of the file.
    operands = {name: x.clone() for name, x in load_file(path).items()}
    if "0.weight" in operands:
        return prepare_model(case, path, operands)
    if "x" in operands:
        return prepare_sparse(case, operands)
    a = operands["a"]
    b = operands.get("b", a)
    calls: dict[str, Callable[[], object]] = {
        "from-array": a.clone,
        "to-array": a.clone,
        "pointwise": lambda: a * b,
        "dropped": lambda: a * b,
        "reduction": lambda: a.sum(0),
        "matmul": lambda: a @ b,
        "take": lambda: a.index_select(0, b),
        "solve": lambda: torch.linalg.solve(a, b),
        "cholesky": lambda: torch.linalg.cholesky(a),
    }
    return calls[case]
