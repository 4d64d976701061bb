import numpy as np
import pytest

from capstan_ctypes import Executor
from market_files import Files


@pytest.fixture
def files(tmp_path):
    with Executor(CAPSTAN_THREADS="3") as executor:
        yield Files(executor, tmp_path / "matrix.mtx")


@pytest.fixture
def random():
    return np.random.default_rng(0)
