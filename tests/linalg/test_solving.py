"""Residuals of the solvers, and the numbers that come from factorisations."""

import itertools

import numpy as np
import pytest

from checks import assert_close
from residuals import (
    THRESHOLD,
    adjoint,
    assert_small,
    assert_solves,
    epsilon,
    every_dtype,
    every_shape,
    every_size,
    matrices,
    norm,
    random,
    turned,
    wide,
    with_spectrum,
)


@every_dtype
@every_size
def test_solve_and_inverse(la, n, dtype):
    for kind, a in matrices((n, n), dtype, regular=True):
        for sides in (0, 1, 40) if kind == "ordinary" else (1,):
            b = random((n, sides), dtype)
            assert_solves(a, la.solve(a, b), b, kind)
        assert_solves(a, la.inv(a), np.eye(n), kind)


@every_dtype
@every_size
def test_solves_that_reuse_factors(la, n, dtype):
    b = random((n, 3), dtype)
    for kind, a in matrices((n, n), dtype, regular=True):
        factors = la.lu_factor(a)
        for op in range(4):
            assert_solves(turned(a, op), la.lu_solve(*factors, b, op_a=op), b, f"{kind} {op}")
    for upper, (kind, a) in enumerate(matrices((n, n), dtype, regular=True, hermitian=True)):
        factor = la.cholesky(a, upper=upper % 2)
        assert_solves(a, la.cholesky_solve(factor, b, upper=upper % 2), b, kind)


@every_dtype
@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 8, 13, 16, 31, 32])
def test_batches_of_small_systems(la, n, dtype):
    for count, sides in ((3, 1), (37, 2), (16, 35), (1000, 1)):
        a, b = random((count, n, n), dtype), random((count, n, sides), dtype, 1)
        x = wide(la.solve(a, b))
        scale = np.abs(a).sum(1).max(1) * np.abs(x).sum(1).max(1)
        assert_small((a @ x - b) / scale[:, None, None], 1, dtype, f"{count} x {sides}")


@every_dtype
@every_size
def test_trsm(la, n, dtype):
    a = (random((n, n), dtype) / max(n, 1) + 2 * np.eye(n)).astype(dtype)
    options = list(itertools.product((0, 1), (0, 1), range(4), (0, 1)))
    for right, upper, op, unit in options if n == 5 else options[n % 5 :: 5]:
        triangle = np.triu(a) if upper else np.tril(a)
        if unit:
            np.fill_diagonal(triangle, 1)
        b = random((3, n) if right else (n, 3), dtype)
        x = la.trsm(a, b, np.array(2, dtype), right=right, upper=upper, op_a=op, unit=unit)
        system = [turned(triangle, op), x, 2 * b]
        assert_solves(*(m.T if right else m for m in system), (right, upper, op, unit))


@every_dtype
@every_shape
def test_least_squares_pseudo_inverse_and_rank(la, shape, dtype):
    b = random((shape[0], 2), dtype)
    for rank in {min(shape), min(shape) // 2}:
        a = with_spectrum(shape, dtype, np.linspace(1, 2, rank))
        expected = np.linalg.pinv(wide(a), rtol=1e-3)
        assert_small(la.pinv(a) - expected, norm(expected), dtype, rank)
        x, residuals, found, s = la.lstsq(a, b)
        assert found == la.matrix_rank(a) == rank
        assert_small(x - expected @ b, norm(b), dtype, rank)
        misfit = np.sum(np.abs(wide(a) @ x - b) ** 2, 0)
        assert_small(np.diag(residuals - misfit), norm(b) ** 2, dtype, rank)
        assert_small(np.diag(s - np.linalg.svdvals(wide(a))), 2, dtype, rank)


@every_dtype
@every_size
def test_determinants_and_condition_numbers(la, n, dtype):
    a = with_spectrum((n, n), dtype, np.geomspace(0.5, 2, n))
    bound = THRESHOLD * epsilon(dtype) * max(n, 1)
    expected = np.linalg.slogdet(wide(a))
    sign, log = la.slogdet(a)
    assert abs(sign - expected.sign) <= bound and abs(log - expected.logabsdet) <= bound
    assert abs(la.det(a) / np.linalg.det(wide(a)) - 1) <= bound
    for order in (2, -2, 1, -np.inf, "fro", "nuc") if 0 < n <= 70 else (1,) * (n > 0):
        named = {"fro": {"order": 0}, "nuc": {"nuclear": 1}}.get(order, {"order": order})
        assert abs(la.cond(a, **named) / np.linalg.cond(wide(a), order) - 1) <= bound


def test_a_determinant_whose_partial_products_overflow(la):
    assert_close(la.det(np.diag([1e200, 1e200, -1e-200, 1e-200])), -1, 2000)
    assert la.det(np.diag(np.float32([2**100, 2**100, 2**-100, 2**-100]))) == 1
    assert la.det([[1, 2], [3, 4]]) == pytest.approx(-2, rel=1e-15)
    assert la.slogdet(np.zeros((3, 3))) == [0, -np.inf]


def test_a_singular_matrix_is_infinitely_ill_conditioned(la):
    for order in (2, 1, 0):
        assert la.cond(np.float64([[1, 0], [0, 0]]), order=order) == np.inf
        assert la.cond(np.zeros((2, 2)), order=order) == np.inf


@every_dtype
def test_scaling_rows_or_columns_does_not_make_a_matrix_singular(la, dtype):
    for n in (3, 40):
        a = with_spectrum((n, n), dtype, np.linspace(1, 2, n))
        scales = (2.0 ** np.linspace(-40, 40, n).round()).astype(a.real.dtype)
        b = random((n,), dtype)
        expected = np.linalg.solve(wide(a), b)
        assert_close(la.solve(a * scales[:, None], b * scales), expected, 3000, cancels=True)
        assert_close(la.solve(a * scales, b) * scales, expected, 3000, cancels=True)


def test_the_shortest_solution_of_a_rank_deficient_system(la):
    x, _, rank, _ = la.lstsq(np.ones((3, 2)), np.float64([2, 2, 2]))
    assert_close(x, [1, 1], 8)
    assert rank == 1


def test_the_svd_of_a_wide_matrix(la):
    a = np.float64([[3, 2, 2], [2, 3, -2]])
    u, s, vh = la.svd(a)
    assert_close(s, [5, 3], 8)
    assert_close(u * s @ vh, a, 8, cancels=True)
    assert_close(adjoint(u) @ u, np.eye(2), 8, cancels=True)


@every_dtype
def test_least_squares_whose_singular_values_have_no_reciprocals(la, dtype):
    a = (np.diag([4, 2]) * float(np.finfo(dtype).smallest_normal) / 64).astype(dtype)
    assert_small(la.lstsq(a, a)[0] - np.eye(2), 1, dtype, "denormal")
