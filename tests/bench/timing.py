"""The one timing method, used for Capstan and for its peers alike."""

import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any, TypedDict

import numpy as np

from models import BATCHES

ADAM = (1e-3, 0.9, 0.999, 1e-8)  # learning rate, beta 1, beta 2, epsilon
CHECKED_STEPS = 4
MIN_SAMPLES = 5
ROUNDS = 3  # of turns between the sides, of which each keeps its best
BATCH_SECONDS = 1e-4  # short calls are timed in batches, so that reading the clock does not count

Step = Callable[[int, int], float]  # (step number from 1, batch index) -> loss


class Result(TypedDict):
    seconds: float
    checksum: float


class Timing(TypedDict):
    """Times are seconds a step."""

    first: float
    median: float
    mean: float
    loss: float  # after three updates on one batch


def sample(action: Callable[[], object], seconds: float) -> list[float]:
    """Repeats `action` for about `seconds`, and returns how long each call took."""
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(samples) < MIN_SAMPLES:
        action()
        samples.append(time.perf_counter() - start)
    return samples


def checksum(y: Any) -> float:
    """Depends on where the elements are, and not only on their values."""
    magnitudes = np.abs(np.asarray(y).ravel()).astype(np.float64)
    return float((magnitudes * (1 + np.arange(magnitudes.size) % 7)).sum())


def time_call(call: Callable[[], object], seconds: float) -> float:
    call()
    start = time.perf_counter()
    call()
    count = max(1, int(BATCH_SECONDS / (time.perf_counter() - start)))

    def batch() -> None:
        for _ in range(count):
            call()

    return statistics.median(sample(batch, seconds)) / count


def on_fresh_batches(step: Step, first_number: int) -> Callable[[], float]:
    numbers = itertools.count(first_number)

    def next_step() -> float:
        number = next(numbers)
        return step(number, number % BATCHES)

    return next_step


def first_steps(step: Step) -> tuple[float, float]:
    """Returns the time of the first, and the loss of the last."""
    start = time.perf_counter()
    loss = step(1, 0)
    first = time.perf_counter() - start
    for number in range(2, CHECKED_STEPS + 1):
        loss = step(number, 0)
    return first, loss


def summarise(first: float, loss: float, samples: list[float]) -> Timing:
    return Timing(
        first=first, median=statistics.median(samples), mean=statistics.fmean(samples), loss=loss
    )


def time_training(step: Step, seconds: float) -> Timing:
    first, loss = first_steps(step)
    return summarise(first, loss, sample(on_fresh_batches(step, CHECKED_STEPS + 1), seconds))


def losses_agree(a: float, b: float) -> bool:
    """Leaves room for a different order of summation, and none for NaN."""
    return abs(a - b) <= 2e-3 * abs(b)
