"""The program that suite_languages.py describes, for the Python package or for a peer."""

import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

BATCH_SECONDS = 1e-4
MIN_SAMPLES = 5


def median_seconds(call: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    calls, end = 1, time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < MIN_SAMPLES:
        for _ in range(calls):
            call()
        elapsed = time.perf_counter() - start
        times.append(elapsed / calls)
        calls *= 2 if elapsed < BATCH_SECONDS else 1
    return statistics.median(times)


def checksum(result: Any) -> float:
    import numpy as np

    return 0 if result is None else float(np.abs(np.asarray(result)).sum(dtype=np.float64))


def main(seconds: str, folder: str, *workloads: str) -> None:
    start = time.perf_counter()
    cases = importlib.import_module(os.environ.get("CAPSTAN_TIMED_LIBRARY", "capstan") + "_cases")
    first = cases.first_result()
    print("start-up", time.perf_counter() - start, first)
    for workload in workloads:
        if call := cases.prepare(workload.partition("/")[0], f"{folder}/{workload}"):
            total = checksum(call())
            print(workload, median_seconds(call, float(seconds)), total)


if __name__ == "__main__":
    main(*sys.argv[1:])
