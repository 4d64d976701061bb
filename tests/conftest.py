"""Fixtures for every suite. Freeing an executor frees all the handles that a test left behind."""

import functools

import numpy as np
import pytest

from capstan_ctypes import CapstanError, Executor

pytest.register_assert_rewrite("checks", "processes", "residuals", "sparse_api")

TARGETS = ("avx512", "avx2", "sse4", "baseline")


@functools.cache
def is_usable(target):
    try:
        Executor(CAPSTAN_CPU_TARGET=target).close()
    except CapstanError:
        return False
    return True


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def executor():
    """Poisoned, so that reading memory before it is written shows."""
    with Executor(CAPSTAN_POISON="1") as opened:
        yield opened


@pytest.fixture(params=TARGETS)
def target(request):
    """The name of each instruction set in turn."""
    if not is_usable(request.param):
        pytest.skip(f"this processor or build lacks {request.param}")
    return request.param


@pytest.fixture
def targets():
    """An executor for each instruction set that this processor has, by name."""
    opened = {name: Executor(CAPSTAN_CPU_TARGET=name) for name in filter(is_usable, TARGETS)}
    assert opened
    yield dict(opened)
    for executor in opened.values():
        executor.close()
