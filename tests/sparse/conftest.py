import numpy as np
import pytest

from capstan_ctypes import Executor

pytest.register_assert_rewrite("checks", "sparse_api")


@pytest.fixture
def executor():
    """Poisoned, so that reading memory before it is written shows."""
    with Executor(CAPSTAN_POISON="1") as opened:
        yield opened


@pytest.fixture
def rng():
    return np.random.default_rng(7)
