"""Measures one workload on Capstan: its times and its memory."""

import ctypes
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from executor import Executor
from isolate import call_isolated
from timing import CHECKED_STEPS, Timing, first_steps, on_fresh_batches, sample, summarise
from training import training_named

# Keeps NumPy from starting threads that would compete with Capstan's.
QUIET_NUMPY = {"OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Settings:
    library: str
    seconds: float  # for each measurement
    peers: list[str]
    steps: int  # of the long run
    device: str  # the back end, which every process finds in CAPSTAN_BACKEND
    chart: Path | None  # where the race is drawn


class Measurement(Timing):
    peak_bytes: int  # the most that the process grew after creating the executor, code aside
    tensor_bytes: int


def memory_status(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024


def reset_peak_memory() -> int:
    """Returns the resident size, less any freed heap that the library could have reused."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return memory_status("VmRSS")


def measure_here(library: str, name: str, seconds: float) -> Measurement:
    training = training_named(name)
    # A first start leaves Python's own caches, such as its copy of the op table, out of the count.
    rehearsal = Executor(library)
    training.start(rehearsal)
    rehearsal.api.close()
    executor = Executor(library)
    before = reset_peak_memory() - memory_status("RssFile")
    training.start(executor)
    first, loss = first_steps(training.step)
    # The samples of a timed run would count as well, and a faster step leaves more of them.
    end = time.perf_counter() + seconds / 5
    step = on_fresh_batches(training.step, CHECKED_STEPS + 1)
    while time.perf_counter() < end:
        step()
    peak_bytes = memory_status("VmHWM") - memory_status("RssFile") - before
    timing = summarise(first, loss, sample(step, seconds))
    return Measurement(**timing, peak_bytes=peak_bytes, tensor_bytes=training.tensor_bytes)


def measure(
    settings: Settings, name: str, cores: Sequence[int] | None = None, **environment: str
) -> Measurement:
    return call_isolated(
        measure_here,
        settings.library,
        name,
        settings.seconds,
        cores=cores,
        environment=QUIET_NUMPY | environment,
    )
