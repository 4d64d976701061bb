"""The Java example, on files that SciPy writes, against SciPy's direct solver and NumPy."""

import numpy as np
import pytest
from scipy import io, sparse
from scipy.sparse.linalg import spsolve

from projects import attempt, run


@pytest.fixture(scope="module")
def program(example):
    return example("java/example") / "SolveAndFit.java"


def files_of(folder, a, b):
    paths = [folder / name for name in ("matrix é.mtx", "b.mtx", "x.mtx")]
    for path, matrix in zip(paths, (a, b[:, None]), strict=False):
        with path.open("wb") as file:
            io.mmwrite(file, matrix, symmetry=None)
    return paths


def flow_on_a_grid(side, wind):
    """Diffusion, whose matrix is symmetric and positive definite until there is a wind."""
    line = sparse.diags([-1.0 - wind, 2.0 + wind, -1.0], [-1, 0, 1], (side, side))
    return sparse.kronsum(line, line, "csc")


@pytest.mark.parametrize(("method", "wind"), [("cg", 0), ("bicgstab", 0.2), ("gmres", 0.2)])
def test_a_system_is_solved(program, tmp_path, method, wind):
    a = flow_on_a_grid(100, wind)
    b = np.random.default_rng(1).standard_normal(a.shape[0])
    paths = files_of(tmp_path, a, b)
    assert "10000 unknowns" in run("java", program, method, *paths)
    x = io.mmread(paths[-1])[:, 0]
    assert np.linalg.norm(b - a @ x) <= 1e-10 * np.linalg.norm(b)
    np.testing.assert_allclose(x, spsolve(a, b), rtol=0, atol=1e-6)


def test_a_model_with_a_repeated_column_is_fitted(program, tmp_path):
    random = np.random.default_rng(2)
    samples = random.standard_normal((2000, 20))
    samples[:, -1] = samples[:, 0]
    targets = 3 + samples @ np.arange(20) + random.normal(0, 0.1, 2000)
    paths = files_of(tmp_path, samples, targets)
    printed = run("java", program, "fit", *paths)
    design = np.column_stack([np.ones(2000), samples])
    expected = np.linalg.lstsq(design, targets)[0]
    np.testing.assert_allclose(io.mmread(paths[-1])[:, 0], expected, rtol=0, atol=1e-9)
    assert "rank 20 of 21" in printed
    error = np.sqrt(np.mean((design @ expected - targets) ** 2))
    assert float(printed.split()[-1]) == pytest.approx(error, rel=1e-3)


def test_a_system_without_a_solution_gets_a_reason_and_no_file(program, tmp_path):
    paths = files_of(tmp_path, sparse.coo_array(np.ones((2, 2))), np.array([1.0, 2.0]))
    status, _, errors = attempt("java", program, "gmres", *paths)
    assert status == 1
    assert "residual" in errors
    assert not paths[-1].exists()
