"""The sentences example's training steps and its search, beside PyTorch and NumPy."""

import functools
import importlib
import math
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from executor import BenchError
from isolate import call_isolated
from measure import QUIET_NUMPY, Settings, memory_status, reset_peak_memory
from package import package_environment, venv_python
from peers import peers_python, with_transformers
from table import Table
from timing import losses_agree, sample

# full, lora or embed:BATCHxTOKENS, and search:QUERIESxVECTORS
WORKLOADS = [
    *(f"{kind}:16x{tokens}" for kind in ("full", "lora") for tokens in (32, 128)),
    "embed:1x16",
    "embed:16x32",
    "search:1x100000",
    "search:32x100000",
]
WIDTH, BEST = 384, 10


class Figures(TypedDict):
    """Times are in seconds."""

    load: float
    first: float
    new_length: float
    median: float
    peak_bytes: int
    checksum: float  # of a call without dropout


def parse(name: str) -> tuple[str, int, int]:
    parts = re.fullmatch(r"(full|lora|embed|search):([1-9]\d*)x([1-9]\d*)", name)
    if not parts:
        raise BenchError(f'"{name}" is not a job and a size, such as {WORKLOADS[0]}')
    return parts[1], int(parts[2]), int(parts[3])


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def model_folder() -> str:
    import sentences

    return str(sentences.find_model(sentences.NAME))


def call_of(side: Any, model: Any, kind: str) -> Callable[..., Any]:
    is_ours = side.__name__ == "sentences"
    if kind == "embed" and is_ours:
        return side.cs.jit(model.freeze())  # type: ignore[no-any-return]
    if kind == "embed":
        return functools.partial(side.embed, model.requires_grad_(False))
    if kind == "lora":
        (side.MiniLM if is_ours else side).add_lora(model)
    return side.training_step(model, 2e-5)  # type: ignore[no-any-return]


def time_model(module: str, folder: str, name: str, seconds: float) -> Figures:
    kind, batch, tokens = parse(name)
    side = importlib.import_module(module)
    ids = np.random.default_rng(1).integers(1000, 20000, (batch, tokens))
    before = reset_peak_memory() - memory_status("RssFile")
    load, model = timed(lambda: (side.MiniLM if module == "sentences" else side.load)(Path(folder)))
    function = call_of(side, model, kind)

    def call(length: int = tokens) -> float:
        return float(np.abs(np.asarray(function(ids[:, :length], ids[:, :length] > 0))).sum())

    reset_peak_memory()
    model.eval()
    first, checksum = timed(call)
    model.train(kind != "embed")
    call()
    median = statistics.median(sample(call, seconds))
    peak_bytes = memory_status("VmHWM") - memory_status("RssFile") - before
    new_length, _ = timed(lambda: call(tokens - 1))
    return Figures(
        load=load,
        first=first,
        new_length=new_length,
        median=median,
        peak_bytes=peak_bytes,
        checksum=checksum,
    )


def numpy_search(queries: Any, vectors: Any, k: int) -> tuple[Any, Any]:
    scores = queries @ vectors.T
    best = np.argpartition(scores, -k)[:, -k:]
    places = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)
    return np.take_along_axis(scores, places, 1), places


def time_search(module: str, name: str, seconds: float) -> tuple[float, float]:
    """The median time, and the sum of the scores."""
    library = importlib.import_module(module)
    random = np.random.default_rng(1)
    queries, vectors = (
        library.asarray(random.random((count, WIDTH), np.float32)) for count in parse(name)[1:]
    )
    search: Callable[..., Any] = numpy_search
    if module == "capstan":
        search = importlib.import_module("sentences").search
    elif module == "torch":
        search = lambda queries, vectors, k: library.topk(queries @ vectors.T, k)  # noqa: E731
    call = functools.partial(search, queries, vectors, BEST)
    return statistics.median(sample(call, seconds)), float(call()[0].sum())


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.{1 if seconds < 0.1 else 0}f}"


def models(settings: Settings, names: list[str], ours_is: dict[str, Any]) -> None:
    columns = ["side", "load", "first call", "new length", "call", "peak MB", "speed-up", "memory"]
    table = Table("Milliseconds for MiniLM, on all cores", names, columns)
    folder = call_isolated(model_folder, **ours_is)

    def show(name: str, side: str, figures: Figures, *ratios: str) -> None:
        times = figures["load"], figures["first"], figures["new_length"], figures["median"]
        table.row(
            name, side, *map(milliseconds, times), f"{figures['peak_bytes'] / 1e6:.0f}", *ratios
        )

    for name in names:
        job = folder, name, settings.seconds
        ours = call_isolated(time_model, "sentences", *job, **ours_is)
        ratios = "", ""
        if settings.peers:
            python, environment = with_transformers()
            theirs = call_isolated(
                time_model, "torch_minilm", *job, python=python, environment=environment
            )
            if not losses_agree(ours["checksum"], theirs["checksum"]):
                raise BenchError(f"{name}: Capstan gives {ours}, but PyTorch {theirs}")
            show(name, "PyTorch", theirs, *ratios)
            memory = ours["peak_bytes"] / theirs["peak_bytes"]
            ratios = f"{theirs['median'] / ours['median']:.2f}x", f"{memory:.0%}"
        show(name, "Capstan", ours, *ratios)


def searches(settings: Settings, names: list[str], ours_is: dict[str, Any]) -> None:
    peers = ["numpy", "torch"] if settings.peers else []
    columns = ["Capstan", *(["NumPy", "PyTorch", "speed-up"] if peers else [])]
    table = Table(f"Milliseconds to find each query's best {BEST}, on all cores", names, columns)
    for name in names:
        job = name, settings.seconds
        ours, checksum = call_isolated(time_search, "capstan", *job, **ours_is)
        theirs = [call_isolated(time_search, p, *job, python=peers_python()) for p in peers]
        if not all(math.isclose(checksum, other, rel_tol=1e-5) for _, other in theirs):
            raise BenchError(f"{name}: Capstan's checksum is {checksum}, but the peers' {theirs}")
        ratio = [f"{min(theirs)[0] / ours:.2f}x"] if peers else []
        table.row(name, milliseconds(ours), *(milliseconds(t) for t, _ in theirs), *ratio)


def finetune(settings: Settings, names: list[str]) -> None:
    environment = package_environment(settings) | QUIET_NUMPY
    ours_is = {"python": venv_python("pretrained"), "environment": environment}
    for suite in (models, searches):
        if own := [n for n in names if (parse(n)[0] == "search") == (suite is searches)]:
            suite(settings, own, ours_is)
