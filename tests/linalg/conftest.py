"""An executor for each provider of the CPU, or one for the device that CAPSTAN_BACKEND names."""

import os

import pytest

from algebra import Algebra
from capstan_ctypes import Executor

ON_DEVICE = os.environ.get("CAPSTAN_BACKEND", "cpu") not in ("cpu", "auto")
PROVIDERS = os.environ.get("CAPSTAN_TEST_PROVIDERS", "" if ON_DEVICE else "capstan,eigen lapack")


@pytest.fixture(scope="session", params=PROVIDERS.split() or [""])
def executor(request):
    with Executor(CAPSTAN_PROVIDERS=request.param, CAPSTAN_POISON="1") as opened:
        yield opened


@pytest.fixture
def la(executor):
    return Algebra(executor)
