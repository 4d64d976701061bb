"""CG, BiCGSTAB and GMRES."""

import itertools

import numpy as np
import pytest

from checks import refused
from sparse_api import FLOATING, SOLVERS, Sparse, assert_solved, normal, system

each_solver = pytest.mark.parametrize("solver", SOLVERS)
each_dtype = pytest.mark.parametrize("dtype", FLOATING)


def tight(dtype):
    return 100 * float(np.finfo(dtype).eps)


def poisson(n):
    return 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)


def solve(executor, solver, a, b, **options):
    return Sparse.from_dense(executor, a).solve(solver, b, **options)


@each_solver
@each_dtype
def test_each_size(executor, rng, solver, dtype):
    for n, jacobi in itertools.product([0, 1, 2, 3, 17, 100, 500], [False, True]):
        a, b = system(rng, solver, n, dtype)
        x, report = solve(executor, solver, a, b, rtol=tight(dtype), jacobi=jacobi)
        assert_solved(a, b, x, report, tight(dtype))
        assert min(n, 1) <= report.iterations <= 120


@each_solver
@each_dtype
@pytest.mark.parametrize("jacobi", [False, True])
def test_scale_changes_nothing(executor, rng, solver, dtype, jacobi):
    a, b = system(rng, solver, 30, dtype)
    usual = solve(executor, solver, a, b, jacobi=jacobi)[1].iterations
    huge = 2.0 ** (np.finfo(dtype).maxexp - 28)
    for of_a, of_b in [(huge, huge), (1 / huge, 1 / huge), (1, huge), (1, 1 / huge), (huge, 1)]:
        x, report = solve(executor, solver, a * of_a, b * of_b, jacobi=jacobi)
        assert_solved(a * of_a, b * of_b, x, report, 1e-5)
        assert abs(report.iterations - usual) <= 1


@pytest.mark.parametrize("solver", ["cg", "gmres"])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_there_are_as_many_iterations_as_distinct_eigenvalues(executor, rng, solver, dtype):
    q = np.linalg.qr(normal(rng, (40, 40), dtype))[0]
    a, b = q * np.resize([1, 2, 3, 5, 8], 40) @ q.conj().T, normal(rng, 40, dtype)
    assert solve(executor, solver, a, b, rtol=1e-10)[1].iterations == 5


@each_solver
def test_an_ill_conditioned_system(executor, rng, solver):
    a, b = poisson(200), rng.random(200)
    assert_solved(a, b, *solve(executor, solver, a, b, rtol=1e-9, restart=10**9), 1e-9)


@each_solver
def test_jacobi_undoes_a_badly_scaled_diagonal(executor, rng, solver):
    a, b = system(rng, solver, 100, "float64")
    a += np.diag(np.logspace(0, 6, 100))
    x, report = solve(executor, solver, a, b, rtol=1e-10, jacobi=True)
    assert_solved(a, b, x, report, 1e-10)
    assert report.iterations < 20
    with refused("NOT_CONVERGED"):
        solve(executor, solver, a, b, rtol=1e-10, max_iterations=20)


def test_gmres_restarts(executor, rng):
    a, b = system(rng, "gmres", 100, "complex128")
    results = [solve(executor, "gmres", a, b, rtol=1e-10, restart=r) for r in (1, 5, 100)]
    for result in results:
        assert_solved(a, b, *result, 1e-10)
    assert results[0][1].iterations > results[1][1].iterations > results[2][1].iterations


@each_solver
def test_a_guess_is_used_and_no_input_changes(executor, rng, solver):
    a, b = system(rng, solver, 50, "float64")
    exact, matrix = np.linalg.solve(a, b), Sparse.from_dense(executor, a)
    assert matrix.solve(solver, b, guess=exact)[1].iterations == 0
    right, near = executor.tensor(b), executor.tensor(exact + 1e-4)
    x, report = matrix.solve(solver, right, guess=near)
    assert_solved(a, b, x, report, 1e-5)
    assert 0 < report.iterations < matrix.solve(solver, b)[1].iterations
    for tensor, before in [(right, b), (near, exact + 1e-4), (matrix.to_dense(), a)]:
        np.testing.assert_array_equal(tensor.numpy(), before)


@each_solver
def test_zero_gives_zero(executor, solver):
    x, report = solve(executor, solver, poisson(3), np.zeros(3), guess=np.ones(3), rtol=0)
    assert (x.tolist(), report.converged, report.iterations, report.residual) == ([0] * 3, 1, 0, 0)


@each_solver
def test_a_column_integers_and_an_absolute_tolerance(executor, solver):
    a, b = poisson(30), np.arange(30).reshape(30, 1)
    x, report = solve(executor, solver, a, b, rtol=0, atol=1e-3)
    assert x.shape == (30, 1)
    assert np.linalg.norm(b - a @ x) == pytest.approx(report.residual, abs=1e-9)
    assert report.residual <= 1e-3
    assert_solved(a, b * 1j, *solve(executor, solver, a, b * 1j), 1e-5)


@each_solver
def test_the_iteration_limit(executor, solver):
    a, b = poisson(100), np.ones(100)
    x, report = solve(executor, solver, a, b, max_iterations=25, allow_unconverged=1)
    assert (report.converged, report.iterations) == (0, 25)
    assert report.residual == pytest.approx(np.linalg.norm(b - a @ x))
    assert report.relative_residual == pytest.approx(report.residual / 10)
    words = f"limit. After 25 iteration(s) in float64, the residual is {report.residual:.3g}"
    with refused("NOT_CONVERGED", words):
        solve(executor, solver, a, b, max_iterations=25)


@each_solver
def test_a_tolerance_beyond_the_precision_ends_early(executor, rng, solver):
    a, b = system(rng, solver, 100, "float32")
    with refused("NOT_CONVERGED", "stopped falling"):
        solve(executor, solver, a, b, rtol=1e-12, max_iterations=2**62)


@each_solver
@each_dtype
def test_a_singular_system_is_solved_only_if_it_has_a_solution(executor, solver, dtype):
    a = poisson(20).astype(dtype)
    a[0, 0] = a[-1, -1] = 1
    b = a @ np.arange(20, dtype=dtype) ** 2
    assert_solved(a, b, *solve(executor, solver, a, b, rtol=1e-4), 1e-4)
    for singular, right in [(a, np.ones_like(b)), (0 * a, b)]:
        with refused("NOT_POSITIVE_DEFINITE" if solver == "cg" else "NOT_CONVERGED"):
            solve(executor, solver, singular, right)


@pytest.mark.parametrize("diagonal", [[1.0, -1.0], [-1.0, -2.0], [3.0, 2.0, -1.0]])
@pytest.mark.parametrize("jacobi", [False, True])
def test_cg_refuses_an_indefinite_matrix(executor, diagonal, jacobi):
    with refused("NOT_POSITIVE_DEFINITE"):
        solve(executor, "cg", np.diag(diagonal), np.ones(len(diagonal)), jacobi=jacobi)


def test_cg_does_not_accept_what_it_makes_of_an_unsymmetric_matrix(executor):
    with refused("NOT_CONVERGED"):
        solve(executor, "cg", [[1.0, 5.0], [-5.0, 1.0]], [1.0, 2.0])


def test_breakdown_and_stagnation(executor):
    shift, b = np.roll(np.eye(6), 1, 0), np.eye(6)[0]
    with refused("NOT_CONVERGED", "broke down. After 1 iteration"):
        solve(executor, "bicgstab", shift, b)
    with refused("NOT_CONVERGED", "stopped falling"):
        solve(executor, "gmres", shift, b, restart=5, max_iterations=2**62)
    assert_solved(shift, b, *solve(executor, "gmres", shift, b, restart=6), 1e-5)


@each_solver
@pytest.mark.parametrize("bad", [np.nan, np.inf, complex(0, -np.inf)])
def test_what_is_not_finite_is_named(executor, solver, bad):
    a, b, spoilt = poisson(2), np.ones(2), np.array([1, bad])
    with refused("NOT_FINITE", "the matrix"):
        solve(executor, solver, np.diag(spoilt), 0 * b)
    with refused("NOT_FINITE", "b holds"):
        solve(executor, solver, a, spoilt)
    with refused("NOT_FINITE", "the guess"):
        solve(executor, solver, a, b, guess=spoilt)
    with refused("NOT_FINITE", "overflows"):
        solve(executor, solver, a * 1e-200, b * 1e200, allow_unconverged=1)


@each_solver
def test_bad_arguments(executor, solver):
    matrix, b = Sparse.from_dense(executor, [[1.0, 1.0], [1.0, 0.0]]), np.ones(2)
    with refused("SHAPE_MISMATCH", "square"):
        solve(executor, solver, np.ones((2, 3)), b)
    with refused("SHAPE_MISMATCH", "b is float64[2,2]"):
        matrix.solve(solver, np.eye(2))
    with refused("SHAPE_MISMATCH", "guess"):
        matrix.solve(solver, b, guess=np.ones(3))
    for options in [{"rtol": -1}, {"atol": np.nan}, {"restart": -1}, {"max_iterations": -1}]:
        with refused("OUT_OF_RANGE"):
            matrix.solve(solver, b, **options)
    for lacking in (matrix, Sparse.from_dense(executor, np.eye(2)).with_values([1.0, 0.0])):
        with refused("INVALID_ARGUMENT", "diagonal, which in row 1"):
            lacking.solve(solver, b, jacobi=True)
