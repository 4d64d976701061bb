"""Sparse products, their gradients and the solvers on a device, with no kernel on the CPU."""

import os

import numpy as np
import pytest

from sparse_api import (
    FLOATING,
    SOLVERS,
    Sparse,
    assert_product,
    assert_solved,
    normal,
    system,
    thinned,
)


def test_sparse_products(device):
    rng, tape, cases = np.random.default_rng(0), device.tape(), []
    for dtype in FLOATING:
        a = thinned(rng, (70, 300), dtype)
        matrix = Sparse.from_dense(device, a)
        for shape in [(300,), (300, 5), (2, 300, 3)]:
            x = normal(rng, shape, dtype)
            cases.append((tape.keep(matrix.times(x, tape)), a, x))
        cases.append(
            (tape.keep(matrix.transpose(tape).to_dense(tape)), a.T, np.eye(70, dtype=dtype))
        )
    tape.run()
    for y, a, x in cases:
        assert_product(y.numpy(), a, x)


@pytest.mark.skipif(os.environ.get("CAPSTAN_BACKEND") != "cuda", reason="it is for cuSPARSE")
@pytest.mark.parametrize("dtype", FLOATING)
def test_cusparse_takes_large_products(device, dtype):
    rng = np.random.default_rng(0)
    a = thinned(rng, (600, 500), dtype)
    matrix = Sparse.from_dense(device, a)
    for shape in ((500,), (500, 3), (2, 500, 4)):
        x, tape = normal(rng, shape, dtype), device.tape()
        y = tape.keep(matrix.times(x, tape))
        assert "cuda's own kernel" in tape.describe()
        tape.run()
        assert_product(y.numpy(), a, x)


def test_other_sparse_products_are_generated(device):
    rng = np.random.default_rng(0)
    for shape in ((9, 17), (600, 501)):
        a, x = thinned(rng, shape, "complex64"), normal(rng, (2, shape[1], 1), "complex64")
        tape = device.tape()
        y = tape.keep(Sparse.from_dense(device, a).times(x, tape))
        assert "own kernel" not in tape.describe()  # the second x is not aligned
        tape.run()
        assert_product(y.numpy(), a, x)


def test_sparse_gradients(device):
    rng, tape = np.random.default_rng(1), device.tape()
    a = thinned(rng, (40, 30), "float32")
    x, g = normal(rng, (30, 7), "float32"), normal(rng, (40, 7), "float32")
    matrix, operand = Sparse.from_dense(device, a), device.tensor(x)
    loss = tape.apply("sum", tape.apply("multiply", matrix.times(operand, tape), g))
    of_values, of_x = map(tape.keep, tape.gradients(loss, [matrix.values(), operand]))
    tape.run()
    assert_product(of_x.numpy(), a.T, g)
    np.testing.assert_allclose(of_values.numpy(), (g @ x.T)[a != 0], atol=1e-5)


# One dtype for them all, so that they share most of their kernels.
@pytest.mark.parametrize("solver", SOLVERS)
def test_sparse_solvers(device, solver):
    a, b = system(np.random.default_rng(2), solver, 50, "complex64")
    assert_solved(a, b, *Sparse.from_dense(device, a).solve(solver, b, jacobi=True), 1e-5)
