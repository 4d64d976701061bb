"""Each family of features through each installed package, beside its best peer.

Each side has a program in languages/, which is run as `PROGRAM SECONDS FOLDER CASE/SIZE...` on the
cases of language_workloads.py. It prints a line `CASE/SIZE SECONDS CHECKSUM` for each that it has,
with the median time of a call. The checksum is of the first call's result: a number itself, the sum
of a tensor's magnitudes, or else 0.

Its first line is for `start-up`: from before it loads the library to the sum of a small tensor.
"""

import math
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from capstan_ctypes import Executor, load
from executor import BenchError
from isolate import pinned, usable_cores
from language_workloads import CASES, SIZES, write_operands
from measure import Settings
from peers import with_package
from table import Table, microseconds
from timing import ROUNDS, Result

HERE = Path(__file__).resolve().parent / "languages"
PROGRAMS = {
    "c": "timings.c",
    "python": "timings.py",
    "dart": "timings.dart",
    "java": "Timings.java",
}
START_UP = "start-up"
WORKLOADS = [START_UP, *(f"{case}/{size}" for case in CASES for size in SIZES)]
PEERS = {"numpy": "NumPy", "torch": "PyTorch"}
SAFETENSORS = "safetensors==0.8.0"
# Starting the programs takes several seconds, so a quick run has fewer rounds.
SHORTEST_TURN_SECONDS = 0.3


@dataclass(frozen=True)
class Turn:
    side: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)

    def run(self, *arguments: str) -> dict[str, Result]:
        finished = subprocess.run(
            [*self.command, *arguments],
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        if finished.returncode:
            raise BenchError(f"the {self.side} program ended with status {finished.returncode}")
        rows = map(str.split, finished.stdout.splitlines())
        return {name: Result(seconds=float(t), checksum=float(total)) for name, t, total in rows}


def language_turns(names: list[str]) -> list[Turn]:
    """Of the installed languages that are named, or of all if none is."""
    if "CAPSTAN_PROJECTS" not in os.environ:
        raise BenchError("run this suite through ./dev bench, which installs the packages")
    projects = Path(os.environ["CAPSTAN_PROJECTS"])
    return [
        Turn(name, [str(projects / name / "run"), str(HERE / PROGRAMS[name])])
        for name in [name for name in PROGRAMS if name in names] or PROGRAMS
        if (projects / name).is_dir()
    ]


def peer_turns() -> list[Turn]:
    """On one core and on all."""
    python, variables = with_package(SAFETENSORS)
    program = (python, str(HERE / PROGRAMS["python"]))
    return [
        Turn(peer, pinned(cores, *program), variables | {"CAPSTAN_TIMED_LIBRARY": peer})
        for peer in PEERS
        for cores in (usable_cores()[:1], usable_cores())
    ]


def best_times(
    settings: Settings, turns: list[Turn], workloads: list[str]
) -> dict[str, dict[str, float]]:
    """By workload and then side. The sides take turns, so a change in the machine meets all."""
    times: dict[str, dict[str, float]] = {name: {} for name in workloads}
    checksums: dict[str, float] = {}
    rounds = min(ROUNDS, math.ceil(settings.seconds / SHORTEST_TURN_SECONDS))
    cases = [name for name in workloads if name != START_UP]
    with tempfile.TemporaryDirectory() as folder:
        for name in cases:
            with Executor(load(settings.library)) as executor:
                write_operands(executor, name, Path(folder))
        for turn in turns * rounds:
            results = turn.run(str(settings.seconds / rounds), folder, *cases)
            for name in results.keys() & times.keys():
                seconds, total = results[name]["seconds"], results[name]["checksum"]
                if not math.isclose(
                    total, first := checksums.setdefault(name, total), rel_tol=1e-3
                ):
                    raise BenchError(f"{name}: {turn.side} gives {total}, {turns[0].side} {first}")
                times[name][turn.side] = min(seconds, times[name].get(turn.side, math.inf))
    return times


def print_ratios(times: dict[str, dict[str, float]], sides: list[str]) -> None:
    best = {name: min((t[p], p) for p in PEERS if p in t) for name, t in times.items()}
    ratios = {name: [best[name][0] / t[side] for side in sides] for name, t in times.items()}
    title = "The faster peer's microseconds, and each language's speed-up over it, the worst first"
    table = Table(title, times, ["peer", "its time", *sides])
    for name in sorted(times, key=lambda name: min(ratios[name])):
        seconds, peer = best[name]
        table.row(name, PEERS[peer], microseconds(seconds), *(f"{r:.2f}x" for r in ratios[name]))


def languages(settings: Settings, names: list[str]) -> None:
    if unknown := [name for name in names if name not in (*PROGRAMS, *WORKLOADS)]:
        raise BenchError(f'"{unknown[0]}" is not one of: {", ".join([*PROGRAMS, *WORKLOADS])}')
    ours = language_turns(names)
    sides = [turn.side for turn in ours]
    workloads = [name for name in WORKLOADS if name in names] or WORKLOADS
    if settings.peers:
        print_ratios(best_times(settings, ours + peer_turns(), workloads), sides)
        return
    table = Table("Microseconds", workloads, sides)
    for name, times in best_times(settings, ours, workloads).items():
        table.row(name, *(microseconds(times[side]) for side in sides))
