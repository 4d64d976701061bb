"""Each test runs one of the examples in docs/examples.md from an installed package."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from projects import ROOT


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """Copies a folder of bindings/ out of the checkout, as a user would, and gives the copy."""

    def copy(folder):
        source = ROOT / "bindings" / folder
        return Path(shutil.copytree(source, tmp_path_factory.mktemp("example") / source.name))

    return copy


@pytest.fixture(scope="session")
def torch_python():
    """An interpreter with PyTorch and NumPy: the benchmarks', which is installed on first use."""
    command = [sys.executable, "-B", "-c", "import peers; print(peers.peers_python())"]
    return subprocess.check_output(command, cwd=ROOT / "tests/bench", text=True).strip()
