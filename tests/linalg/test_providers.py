"""Asking which provider serves an op on the CPU, and forcing or excluding one."""

import os
import shutil
import threading

import numpy as np
import pytest

from algebra import Algebra, provider
from capstan_ctypes import CapstanError, Executor, load
from checks import refused
from processes import run_python
from residuals import assert_solves, random

pytestmark = pytest.mark.skipif(
    "lapack" not in load().text("capstan_describe_backends"), reason="the plug-in is not built"
)


def on_cpu(providers):
    return Executor(CAPSTAN_BACKEND="cpu", CAPSTAN_PROVIDERS=providers)


@pytest.mark.parametrize(
    ("providers", "small", "large"),
    [
        ("", "capstan", "lapack"),
        ("-lapack", "capstan", "eigen"),
        ("-capstan", "lapack", "lapack"),
        ("eigen", "eigen", "eigen"),
        ("eigen,lapack", "lapack", "lapack"),
    ],
)
def test_who_serves(providers, small, large):
    with on_cpu(providers) as executor:
        assert provider(executor, "solve", np.eye(4), np.ones(4)) == small
        assert provider(executor, "solve", np.eye(99), np.ones(99)) == large
        assert provider(executor, "svd", np.eye(99)) == large
        assert provider(executor, "gemm", np.eye(4), np.eye(4)) == "capstan"
        tape = executor.tape()
        tape.keep(tape.apply("cholesky", np.eye(99)))
        assert f"Cholesky({large})" in tape.describe()


def test_bad_choices():
    with pytest.raises(CapstanError, match='CAPSTAN_PROVIDERS: there is no provider named "mkl"'):
        on_cpu("eigen,-mkl")
    with (
        on_cpu("-eigen,-lapack") as executor,
        refused("UNAVAILABLE", "none of the providers"),
    ):
        executor.apply("cholesky", np.eye(3))
    with pytest.raises(CapstanError, match="lapack is a provider"):
        Executor(CAPSTAN_BACKEND="lapack")


def test_the_library_alone_does_everything(tmp_path):
    alone = load(shutil.copy(load().raw._name, tmp_path))
    with Executor(alone, CAPSTAN_BACKEND="cpu", CAPSTAN_PROVIDERS="") as executor:
        assert provider(executor, "eig", np.eye(99)) == "eigen"
    with pytest.raises(CapstanError, match=r"libcapstan_backend_lapack.* no such file"):
        Executor(alone, CAPSTAN_PROVIDERS="lapack")


@pytest.mark.parametrize("providers", ["eigen", "lapack"])
def test_on_a_thread_with_a_small_stack(providers):
    a, b = random((400, 400), "complex128"), random((400, 1), "complex128")
    solutions = []
    with on_cpu(providers) as executor:
        usual = threading.stack_size(256 << 10)
        thread = threading.Thread(target=lambda: solutions.append(Algebra(executor).solve(a, b)))
        thread.start()
        threading.stack_size(usual)
        thread.join()
    assert_solves(a, solutions[0], b, providers)


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer needs its address space")
def test_openblas_is_not_loaded_where_it_could_be_refused_memory():
    program = """
import resource, numpy, test_providers as t
resource.setrlimit(resource.RLIMIT_AS, (1 << 40, 1 << 40))
print(t.provider(t.on_cpu(""), "svd", numpy.eye(99)))
"""
    assert run_python(program) == "eigen\n"
