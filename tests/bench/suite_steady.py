"""Whether speed holds up: over a long run, beside a busy process, and on a long tape."""

import statistics
import subprocess
import sys
import timeit

from executor import Executor
from isolate import call_isolated, pinned, usable_cores
from measure import QUIET_NUMPY, Settings, measure
from table import Table, microseconds
from timing import on_fresh_batches
from training import training_named

WINDOW = 1000  # steps timed at each end of the long run
SEQUENCE_LENGTHS = (100, 1000)


def time_both_ends(library: str, name: str, steps: int) -> list[float]:
    training = training_named(name)
    training.start(Executor(library))
    step = on_fresh_batches(training.step, 1)
    samples = timeit.repeat(step, number=1, repeat=steps + WINDOW)
    return [statistics.median(samples[:WINDOW]), statistics.median(samples[-WINDOW:])]


def long_run(settings: Settings, names: list[str]) -> None:
    title = f"Microseconds a step at the start and after {settings.steps:,} steps."
    table = Table(title, names, ["start", "end", "end / start"])
    for name in names:
        start, end = call_isolated(
            time_both_ends, settings.library, name, settings.steps, environment=QUIET_NUMPY
        )
        table.row(name, microseconds(start), microseconds(end), f"{end / start:.2f}")


def contention(settings: Settings, names: list[str]) -> None:
    cores = usable_cores()[:2]
    if len(cores) < 2:
        print("\nSkipping the run beside a busy process, which needs two cores.")
        return
    # The mean, because a median would hide the steps that wait for a descheduled thread.
    title = "Mean microseconds a step on two cores, while another process hogs one of them."
    table = Table(title, names, ["1 thread", "2 threads", "2 / 1"])
    with subprocess.Popen(pinned(cores[1:], sys.executable, "-c", "while True: pass")) as hog:
        try:
            for name in names:
                one, two = (measure(settings, name, cores, CAPSTAN_THREADS=n)["mean"] for n in "12")
                table.row(name, microseconds(one), microseconds(two), f"{two / one:.2f}")
        finally:
            hog.kill()


def long_tapes(settings: Settings) -> None:
    lengths = {f"lstm:{length},32,128": length for length in SEQUENCE_LENGTHS}
    title = "The first training step, which compiles its tapes, for LSTMs of growing length."
    table = Table(title, lengths, ["first ms", "later ms", "first us a time step"])
    for name, length in lengths.items():
        ours = measure(settings, name)
        first, later = ours["first"], ours["median"]
        table.row(name, f"{first * 1e3:.1f}", f"{later * 1e3:.1f}", microseconds(first / length))
