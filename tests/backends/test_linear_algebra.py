"""What is particular to linear algebra on a device; `linalg` has the rest.

Building kernels is the cost, so each op gets one or two dtypes here.
"""

import os

import numpy as np
import pytest

from algebra import Algebra, provider
from capstan_ctypes import Executor
from checks import assert_close, refused
from references import USES
from residuals import THRESHOLD, assert_solves, random

BACKEND = os.environ.get("CAPSTAN_BACKEND")
CPU_PROVIDERS = ("eigen", "lapack")


@pytest.fixture(scope="module")
def mixed():
    """It may fall back to the CPU."""
    with Executor(CAPSTAN_POISON="1", CAPSTAN_FALLBACK="1") as opened:
        yield opened


@pytest.fixture(scope="module")
def generated():
    """Like `mixed`, but without the plug-in's own kernels."""
    with Executor(CAPSTAN_POISON="1", CAPSTAN_FALLBACK="1", CAPSTAN_PROVIDERS=f"-{BACKEND}") as e:
        yield e


def check_on_one_tape(executor, **dtypes):
    """The second run is recorded where it can be, and the third replays that."""
    tape, kept = executor.tape(), []
    for op, dtype in dtypes.items():
        use = next(use for use in USES if use.op == op)
        inputs = use.inputs(dtype)
        expected = use.expected(inputs)
        results = tape.apply(op, *inputs, results=len(expected), **use.attributes)
        kept += [(op, tape.keep(y), e) for y, e in zip(results, expected, strict=True)]
    for _ in range(3):
        tape.run()
        for op, y, expected in kept:
            assert_close(y.numpy(), expected, 10 * THRESHOLD, cancels=True, context=op)


def test_blas_needs_no_cpu(device):
    reals = dict.fromkeys(("gemv", "dot", "axpy", "nrm2"), "float32")
    check_on_one_tape(device, **reals, gemm="float64", geam="complex64", trsm="complex128")


def test_factorisations(device, mixed):
    check_on_one_tape(
        device if BACKEND == "cuda" else mixed,
        lu_factor="complex64",
        cholesky="float64",
        qr="complex128",
        svdvals="float32",
        eigvalsh="complex64",
        eigvals="float64",
    )


@pytest.mark.parametrize(("n", "dtype"), [(3, "complex64"), (32, "float32"), (70, "complex128")])
def test_generated_solves(generated, n, dtype):
    la = Algebra(generated)
    a, b = random((5, 1, n, n), dtype), random((2, n, 3), dtype)
    assert_solves(a, la.solve(a, b), b, n)
    # Only its likely error shows the pivot of twin columns to be lost.
    a[3, 0, :, -1] = a[3, 0, :, 0]
    a[4] = 0
    with refused("SINGULAR", f"of the batch is singular: pivot {n - 1} "):
        la.solve(a, b)
    a[4, 0, 0, -1] = np.nan
    with refused("NOT_FINITE"):
        la.solve(a, b)


def test_a_failed_check_stops_a_tape_before_a_routine(mixed):
    """The mock of cuSOLVER aborts if it is given NaN."""
    tape, a, counter = mixed.tape(), mixed.tensor(np.full((3, 3), np.nan)), mixed.tensor(0.0)
    tape.assign(counter, tape.apply("add", counter, 1.0))
    factor = tape.keep(tape.apply("cholesky", a))
    with refused("NOT_FINITE", "(cholesky)"):
        tape.run()
    a.write(np.diag([1.0, 1.0, -1.0]))
    with refused("NOT_POSITIVE_DEFINITE", "order 3 "):
        tape.run()
    assert counter.numpy() == 0
    a.write(4 * np.eye(3))
    tape.run()
    assert counter.numpy() == 1
    assert_close(factor.numpy(), 2 * np.eye(3))


def test_who_serves(device, mixed, generated):
    one, many, b = np.eye(40), np.tile(np.eye(4), (100, 1, 1)), np.ones(40)
    own = ("cuda",) if BACKEND == "cuda" else CPU_PROVIDERS
    assert provider(mixed, "svd", one) in own
    assert provider(mixed, "solve", one, b) in own
    assert provider(mixed, "trsm", one, b) == ("cuda" if BACKEND == "cuda" else "capstan")
    assert provider(mixed, "svd", many) in CPU_PROVIDERS
    assert provider(mixed, "trsm", many, b[:4]) == provider(mixed, "inv", many) == "capstan"
    assert provider(generated, "svd", one) in CPU_PROVIDERS
    assert provider(generated, "trsm", one, b) == "capstan"
    with Executor(CAPSTAN_FALLBACK="1", CAPSTAN_PROVIDERS="eigen") as executor:
        assert provider(executor, "trsm", one, b) == provider(executor, "inv", many) == "eigen"
    if BACKEND == "cuda":
        assert provider(device, "svd", many) == "cuda"
        with Executor(CAPSTAN_FALLBACK="1", CAPSTAN_PROVIDERS="cuda") as executor:
            assert provider(executor, "inv", many) == "cuda"
    else:
        with refused("UNAVAILABLE", "has no Svd"):
            provider(device, "svd", one)
