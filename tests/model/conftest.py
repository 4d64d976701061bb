import numpy as np
import pytest

from capstan_ctypes import Executor


@pytest.fixture
def e():
    with Executor() as executor:
        yield executor


@pytest.fixture
def random():
    return np.random.default_rng(0)
