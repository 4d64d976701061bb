"""The device that CAPSTAN_BACKEND names, and the CPU to compare it with."""

import pytest

from capstan_ctypes import Executor


@pytest.fixture(scope="module")
def device():
    """One for many tests, so that they share the kernels that it has built."""
    with Executor(CAPSTAN_POISON="1", CAPSTAN_FALLBACK="0") as opened:
        assert not opened.text("capstan_describe_executor").startswith("backend=cpu")
        yield opened


@pytest.fixture
def cpu():
    with Executor(CAPSTAN_BACKEND="cpu") as opened:
        yield opened
