"""Single ops run at once, small and large, beside NumPy and PyTorch."""

import ctypes
import fnmatch
import functools
import importlib
import itertools
import math
import statistics
from collections.abc import Sequence
from typing import Any

from capstan_ctypes import Executor, flatten_attributes, load
from executor import BenchError
from isolate import call_isolated, usable_cores
from measure import QUIET_NUMPY, Settings
from op_workloads import COUNTS, RANDOM_FAMILIES, SIZES, WORKLOADS, OpWorkload
from peers import peers_python
from table import Table, microseconds
from timing import ROUNDS, Result, checksum, time_call

SHARE = 0.2  # of --seconds for each measurement, since there are over a thousand


Results = dict[str, dict[str, Result]]  # by workload, then by size


def time_capstan(executor: Executor, workload: OpWorkload, size: str, seconds: float) -> Result:
    """Each call makes its results and frees them. Its arguments are converted beforehand."""
    tensors = [executor.tensor(x) for x in workload.data(size)]
    op, attributes = executor.library.ops[workload.op], workload.attributes_for(size)
    first = executor.apply(workload.op, *tensors, results=len(op["results"]), **attributes)[0]
    ints, floats = flatten_attributes(op, attributes)
    results = (ctypes.c_int64 * len(op["results"]))()
    lists: list[Any] = [
        (ctypes.c_int64 * len(tensors))(*(x.handle for x in tensors)),
        (ctypes.c_int64 * len(ints))(*ints),
        (ctypes.c_double * len(floats))(*floats),
        results,
    ]
    handle = ctypes.c_int64(executor.handle)
    arguments = [handle, ctypes.c_int64(0), op["code"]]
    arguments += [part for items in lists for part in (items, len(items))]
    # Indexing gives functions without argtypes, which ctypes would check on each call.
    apply = functools.partial(executor.library.raw["capstan_apply"], *arguments)
    frees = [
        functools.partial(
            executor.library.raw["capstan_free"], handle, ctypes.c_int64.from_buffer(results, 8 * i)
        )
        for i in range(len(results))
    ]

    def call() -> None:
        if apply():
            raise BenchError(executor.library.last_error())
        for free in frees:
            free()

    return Result(seconds=time_call(call, seconds), checksum=checksum(first.numpy()))


def capstan_here(library: str, names: list[str], seconds: float) -> Results:
    results: Results = {name: {} for name in names}
    for name, size in itertools.product(names, SIZES):
        with Executor(load(library)) as executor:
            results[name][size] = time_capstan(executor, WORKLOADS[name], size, seconds)
    return results


def peer_here(peer: str, names: list[str], seconds: float) -> Results:
    module = importlib.import_module(peer)
    results: Results = {}
    for name, size in itertools.product(names, SIZES):
        if function := getattr(WORKLOADS[name], peer):
            inputs = [module.asarray(x) for x in WORKLOADS[name].data(size)] or [COUNTS[size]]
            call = functools.partial(function, module, *inputs)
            first = call()
            total = checksum(first[0] if isinstance(first, tuple) else first)
            result = Result(seconds=time_call(call, seconds), checksum=total)
            results.setdefault(name, {})[size] = result
    return results


def quickest(runs: Sequence[Results]) -> Results:
    return {
        name: {s: min((run[name][s] for run in runs), key=lambda r: r["seconds"]) for s in SIZES}
        for name in runs[0]
    }


def time_peer(peer: str, names: list[str], seconds: float) -> Results:
    """At its better of one core and all."""
    return quickest(
        [
            call_isolated(peer_here, peer, names, seconds, python=peers_python(), cores=cores)
            for cores in (usable_cores()[:1], usable_cores())
        ]
    )


def time_in_turn(settings: Settings, names: list[str], peers: list[str]) -> list[Results]:
    """Capstan's and then each peer's best round. Memory's speed changes from minute to minute."""
    seconds = settings.seconds * SHARE / ROUNDS
    rounds = [
        [
            call_isolated(capstan_here, settings.library, names, seconds, environment=QUIET_NUMPY),
            *(time_peer(peer, names, seconds) for peer in peers),
        ]
        for _ in range(ROUNDS)
    ]
    return [quickest(side) for side in zip(*rounds, strict=True)]


def family_of(name: str) -> str:
    return name.partition("/")[0]


def select(patterns: list[str]) -> list[str]:
    """A pattern may match a whole name, a family or an op."""

    def matches(name: str, pattern: str) -> bool:
        return bool(fnmatch.filter([name, family_of(name), WORKLOADS[name].op], pattern))

    for pattern in patterns:
        if not any(matches(name, pattern) for name in WORKLOADS):
            families = ", ".join(dict.fromkeys(map(family_of, WORKLOADS)))
            raise BenchError(f'"{pattern}" is not an op that is timed, or one of: {families}')
    return [name for name in WORKLOADS if any(matches(name, p) for p in patterns)]


def speed_up(name: str, size: str, ours: Result, theirs: list[Result]) -> float:
    for result in theirs:
        agree = math.isclose(ours["checksum"], result["checksum"], rel_tol=1e-3)
        if not agree and family_of(name) not in RANDOM_FAMILIES:
            raise BenchError(f"{name}, {size}: Capstan gives {ours} but a peer gives {result}")
    return min(result["seconds"] for result in theirs) / ours["seconds"]


def summarise(ratios: dict[str, dict[str, float]]) -> None:
    families = {family: list(names) for family, names in itertools.groupby(ratios, family_of)}
    title = "Speed-up over the faster peer: each family's geometric mean, and its lowest when large"
    table = Table(title, families, [*SIZES, "lowest"])
    for family, names in families.items():
        means = [statistics.geometric_mean(ratios[name][size] for name in names) for size in SIZES]
        lowest = min(ratios[name]["large"] for name in names)
        table.row(family, *(f"{ratio:.2f}x" for ratio in [*means, lowest]))


def ops(settings: Settings, patterns: list[str]) -> None:
    names = select(patterns)
    peers = ["numpy", "torch"] if settings.peers else []
    if peers:
        peers_python()  # any installing comes before the table
    columns = ["Capstan", *(["NumPy", "PyTorch", "speed-up"] if peers else [])]
    title = "Microseconds for one op: small inputs on the left, large on the right"
    table = Table(title, names, columns * len(SIZES))
    ratios: dict[str, dict[str, float]] = {}
    for _, members in itertools.groupby(names, family_of):
        family = list(members)
        ours, *theirs = time_in_turn(settings, family, peers)
        for name in family:
            cells = []
            for size in SIZES:
                results = [side[name][size] if name in side else None for side in [ours, *theirs]]
                cells += [microseconds(r["seconds"]) if r else "" for r in results]
                if peers:
                    ratio = speed_up(name, size, ours[name][size], [r for r in results[1:] if r])
                    ratios.setdefault(name, {})[size] = ratio
                    cells.append(f"{ratio:.2f}x")
            table.row(name, *cells)
    if ratios:
        summarise(ratios)
