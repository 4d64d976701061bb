"""Calls a function in a fresh process, so that no measurement inherits threads or memory."""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar, cast

from executor import BenchError

Result = TypeVar("Result")


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def pinned(cores: Sequence[int], *command: str) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores)), *command]


def call_isolated(
    function: Callable[..., Result],
    *arguments: object,
    python: str = sys.executable,
    cores: Sequence[int] | None = None,
    environment: Mapping[str, str] | None = None,
) -> Result:
    """Arguments and result travel as JSON. OpenBLAS settings are never inherited."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    request = json.dumps([function.__module__, function.__name__, arguments])
    finished = subprocess.run(
        pinned(cores or usable_cores(), python, "-B", __file__, request),
        env={**inherited, **(environment or {})},
        stdout=subprocess.PIPE,
        check=False,
    )
    if finished.returncode:
        raise BenchError(f"{function.__name__}{arguments} ended with status {finished.returncode}")
    return cast(Result, json.loads(finished.stdout.splitlines()[-1]))


def serve(request: str) -> None:
    module, name, arguments = json.loads(request)
    try:
        print(json.dumps(getattr(importlib.import_module(module), name)(*arguments)))
    except BenchError as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    serve(sys.argv[1])
