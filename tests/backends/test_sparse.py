"""Sparse products, their gradients and the solvers on a device, with no kernel on the CPU."""

import numpy as np
import pytest

from sparse_api import FLOATING, Sparse, assert_product, assert_solved, normal, system, thinned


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
@pytest.mark.parametrize("solver", ["cg", "bicgstab", "gmres"])
def test_sparse_solvers(device, solver):
    a, b = system(np.random.default_rng(2), solver, 50, "complex64")
    assert_solved(a, b, *Sparse.from_dense(device, a).solve(solver, b, jacobi=True), 1e-5)
