"""Each test runs one of the examples in docs/examples.md from an installed package."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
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
def fashion_mnist():
    return Path("/usr/share/datasets/fashion-mnist")


@pytest.fixture(scope="session")
def held_out(fashion_mnist):
    """Fashion-MNIST's test images, and their labels."""
    images, labels = (
        gzip.decompress((fashion_mnist / f"t10k-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    pixels = np.frombuffer(images[16:], np.uint8).reshape(-1, 28, 28)
    return pixels, np.frombuffer(labels[8:], np.uint8)


@pytest.fixture(scope="session")
def torch_python():
    """An interpreter with PyTorch and NumPy: the benchmarks', which is installed on first use."""
    command = [sys.executable, "-B", "-c", "import peers; print(peers.peers_python())"]
    return subprocess.check_output(command, cwd=ROOT / "tests/bench", text=True).strip()
