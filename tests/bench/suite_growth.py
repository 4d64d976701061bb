"""Whether ten times the work takes ten times as long. tests/resources does the same for memory."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from executor import Executor, Tensor
from measure import Settings
from table import Table
from tape import encode

Work = Callable[[], object]
TRIES = 3


def load_ones(executor: Executor, name: str, *shape: int) -> None:
    executor.load(Tensor(name, shape), np.ones(shape, np.float32).tobytes())


def tensors(executor: Executor, size: int, _path: Path) -> Work:
    named, one = [Tensor(f"t{i}", [1]) for i in range(size)], np.float32(1).tobytes()
    tape = encode(*(("ADD", "t0", f"t{i}", f"t{i}") for i in range(size)))

    def work() -> None:
        for tensor in named:
            executor.load(tensor, one)
        executor.run(tape)

    return work


def elements(executor: Executor, size: int, _path: Path) -> Work:
    load_ones(executor, "x", size // 100, 100)
    return partial(executor.run, encode(("TANH", "x", "x"), ("SOFTMAX_FORWARD", "x", "x")))


def instructions(executor: Executor, size: int, _path: Path) -> Work:
    for name, rows in (("h", 1), ("y", 1), ("w", 8), ("w_grad", 8)):
        load_ones(executor, name, rows, 8)
    step = encode(
        ("MATMUL", "h", "w", "y", False, False, 1, 0, False),
        ("TANH", "y", "h"),
        ("MATMUL", "h", "y", "w_grad", True, False, 1, 1, False),
        ("ADD_INTO", "h", "y"),
    )
    return partial(executor.run, step * (size // 4))


def recorded_ops(executor: Executor, size: int, _path: Path) -> Work:
    x = executor.api.tensor(np.eye(4, dtype=np.float32))
    tape, y = executor.api.tape(), x
    for _ in range(size):
        y = tape.apply("matmul", y, x)

    def work() -> None:
        tape.keep(tape.gradients(tape.apply("sum", y), [x])[0])
        tape.run()

    return work


def safetensors(executor: Executor, size: int, path: Path) -> Work:
    api = executor.api
    archive, x = api.create("capstan_archive_create"), api.tensor(np.ones(256, np.float32))
    for i in range(size):
        api.call("capstan_archive_put", archive, f"layer{i}.weight", x)
    api.call("capstan_archive_write", archive, path)
    return partial(api.create, "capstan_archive_read_path", path)


def matrix_market(executor: Executor, size: int, path: Path) -> Work:
    banner = f"%%MatrixMarket matrix coordinate real general\n{size} {size} {size}\n"
    path.write_text(banner + "".join(f"{i * 7919 % size + 1} {i + 1} 0.5\n" for i in range(size)))
    return partial(executor.api.create, "capstan_sparse_read_matrix_market", path)


# What prepares each job, and its usual size.
JOBS = {
    "tensors": (tensors, 5_000),
    "elements": (elements, 4_000_000),
    "instructions": (instructions, 10_000),
    "recorded-ops": (recorded_ops, 1_000),
    "safetensors": (safetensors, 2_000),
    "matrix-market": (matrix_market, 100_000),
}


def first_run(library: str, name: str, size: int) -> float:
    executor = Executor(library)
    with tempfile.TemporaryDirectory() as folder, executor.api:
        work = JOBS[name][0](executor, size, Path(folder, "file"))
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def growth(settings: Settings, names: list[str]) -> None:
    title = "Milliseconds for a first run, at a usual size and at ten times that."
    table = Table(title, names, ["usual size", "usual", "ten times", "ratio"])
    for name in names:
        size = JOBS[name][1]
        usual, large = (
            min(first_run(settings.library, name, n) for _ in range(TRIES))
            for n in (size, 10 * size)
        )
        table.row(
            name, f"{size:,}", f"{usual * 1e3:.1f}", f"{large * 1e3:.1f}", f"{large / usual:.1f}"
        )
