import os
import subprocess
import sys
import textwrap

import pytest

import capstan as cs


@pytest.fixture(autouse=True)
def executor():
    with cs.Executor("cpu") as made:
        yield made


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """Large tensors take other routes, which this sends every tensor along."""
    if request.param == "large":
        monkeypatch.setattr(cs._numpy, "QUICKER_TO_COPY", 0)
        monkeypatch.setattr(cs._numpy, "_QUICKER_TO_PERMUTE", 0)
        monkeypatch.setattr(cs._tape, "_WORTH_RECORDING", 0)


@pytest.fixture
def run_python():
    """Runs a program in a process of its own, with capstan imported."""

    def run(source, **environment):
        return subprocess.run(
            [sys.executable, "-B", "-c", "import capstan as cs\n" + textwrap.dedent(source)],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    return run
