"""Executors for the tests. Freeing one frees all the handles that a test left behind."""

import contextlib

import pytest

from capstan_ctypes import CapstanError, Executor

pytest.register_assert_rewrite("checks")


@pytest.fixture
def executor():
    """Poisoned, so that reading memory before it is written shows."""
    with Executor(CAPSTAN_POISON="1") as opened:
        yield opened


@pytest.fixture
def targets():
    """An executor for each instruction set that this processor has, by name."""
    with contextlib.ExitStack() as stack:
        opened = {}
        for target in ("avx512", "avx2", "sse4", "baseline"):
            with contextlib.suppress(CapstanError):
                opened[target] = stack.enter_context(Executor(CAPSTAN_CPU_TARGET=target))
        assert opened
        yield opened
