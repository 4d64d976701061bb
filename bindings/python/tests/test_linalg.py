"""capstan.linalg, beside NumPy's and SciPy's."""

import pickle

import numpy as np
import pytest
import scipy.linalg

import capstan as cs
from checks import numbers, on_tape

A = numbers(4, 4, dtype=float) + np.eye(4)
ARRAYS = {
    "a": A,
    "p": A @ A.T,
    "z": A + 1j * A.T**2,
    "tall": numbers(5, 3, dtype=float),
    "batch": numbers(2, 3, 4, 4, dtype=float),
    "v": numbers(4, dtype=float),
    "single": A.astype(np.float32),
    "whole": np.array([[1, 2], [3, 4]]),
}
ORDERS = ["1", "-1", "2", "-2", "np.inf", "-np.inf"]

NUMPYS = [
    "solve(a, v)",
    "solve(batch, a)",
    "solve(z, [1, 2, 3, 4])",
    "solve(single, [1, 2, 3, 4])",
    "solve([[0.1, 0.2], [0.3, 0.7]], [0.1, 1])",
    "solve(whole, whole)",
    "inv(batch)",
    "pinv(tall)",
    "pinv(np.ones((3, 2), np.float32))",
    "pinv(z, 0.3)",
    "pinv(a, hermitian=True, rtol=None)",
    "pinv(batch, [0.01, 0.2, 0.4])",
    "pinv(np.ones((0, 2, 3)), [])",
    "lstsq(tall, np.arange(5))",
    "lstsq(tall, np.eye(5), rcond=-1)",
    "lstsq(tall.T, [1, 2, 3])",
    "det(whole)",
    "slogdet(z)",
    "matrix_rank(np.ones((3, 2)))",
    "matrix_rank(v)",
    "matrix_rank(batch, [0.1, 0.4, 1])",
    "matrix_rank(a, hermitian=True, rtol=0.3)",
    "cond(tall)",
    *(f"cond(batch, {p})" for p in [*ORDERS, "'fro'", "'nuc'"]),
    "trace(batch, offset=1)",
    "trace(whole, dtype=np.float32)",
    "diagonal(batch, offset=-1)",
    "norm(batch, keepdims=True)",
    "norm(3)",
    *(f"norm(v, {p})" for p in [*ORDERS, "0", "0.5"]),
    *(f"norm(batch, {p}, (3, 1), True)" for p in [*ORDERS, "None", "'nuc'"]),
    "norm(z, axis=0)",
    "vector_norm(batch, axis=(0, 2, 3), ord=3)",
    "matrix_norm(batch, keepdims=True)",
    "cholesky(p)",
    "cholesky(p, upper=True)",
    "svd(z, compute_uv=False, hermitian=True)",
    "svdvals(tall)",
    "eigvalsh(z)",
    "eigvalsh(a, 'U')",
    *(f"matrix_power(whole, {n})" for n in (-3, 0, 1, 6)),
    "matmul(whole, [0.1, 0.2])",
    "matrix_transpose(batch)",
    "vecdot(z, a, axis=0)",
    "outer(v, [1, 2])",
    "cross(tall.T, [1, 2, 3], axis=0)",
    "tensordot(batch, a)",
    "multi_dot([np.ones(5), tall, tall.T, np.eye(5, 4), z, v])",
    "tensorinv(a.reshape(2, 2, 4))",
    "tensorsolve(a.reshape(4, 2, 2), whole, axes=[0])",
]
SCIPYS = [
    "lu(tall)",
    "lu(tall, permute_l=True)",
    "lu(tall, p_indices=True)",
    "lu(batch, permute_l=True)",
    "lu(np.vander(np.linspace(-1, 2, 50_000), 2), permute_l=True)",
    "lu(np.vander(np.linspace(-1, 2, 50_000), 2), p_indices=True)",
    "lu_factor(z)",
    "lu_solve(lu_factor(z), v, trans=2)",
    "cho_solve(cho_factor(p), a)",
    "cho_solve((np.linalg.cholesky(p), True), v)",
    "solve_triangular(z, v)",
    "solve_triangular(z, a, 'C', lower=True, unit_diagonal=True)",
]
FORMULAS = [
    (
        "gemm(z, a, p, alpha=0.1j, beta=-2, trans_a='C', trans_b=1)",
        "0.1j * z.conj().T @ a.T - 2 * p",
    ),
    ("gemm(whole, whole, alpha=0.1)", "0.1 * whole @ whole"),
    ("gemm(single, a, alpha=0.1)", "0.1 * (single @ a)"),
    ("gemv(z, v, v, beta=0.1, trans_a='R')", "z.conj() @ v + 0.1 * v"),
    ("geam(a, z, alpha=0.1, trans_b='T')", "0.1 * a + z.T"),
    ("dot(z, a)", "z @ a"),
    ("vdot(z, a)", "np.vdot(z, a)"),
    ("axpy(0.1, v, [1, 2, 3, 4])", "0.1 * v + [1, 2, 3, 4]"),
    ("scal(0.1, whole)", "0.1 * whole"),
    ("scal([0.1], v)", "0.1 * v"),
    ("axpy([0.1], v, v)", "1.1 * v"),
    (
        "gemm(batch, a, alpha=[[[0.1]], [[0.2]], [[0.3]]])",
        "batch @ a * [[[0.1]], [[0.2]], [[0.3]]]",
    ),
    ("nrm2([3e200, 4e200])", "5e200"),
    ("trsm(a, p, alpha=0.1, side='right', lower=True)", "0.1 * p @ np.linalg.inv(np.tril(a))"),
]


def run(call, module):
    results = eval(call, {**vars(module), **ARRAYS, "np": np})
    return results if isinstance(results, tuple) else (results,)


def assert_close(tensor, expected):
    expected = np.asarray(expected)
    assert isinstance(tensor, cs.Tensor) and tensor.shape == expected.shape
    if expected.dtype.kind in "fc":
        assert tensor.dtype.name == expected.dtype.name
    tolerance = 1e-5 if expected.dtype == np.float32 else 1e-11
    np.testing.assert_allclose(tensor, expected, tolerance, tolerance)


@pytest.mark.parametrize(
    ("call", "reference", "module"),
    [(call, call, np.linalg) for call in NUMPYS]
    + [(call, call, scipy.linalg) for call in SCIPYS]
    + [(call, formula, np) for call, formula in FORMULAS],
)
def test_a_call_gives_the_same_at_once_and_on_a_tape(call, reference, module):
    with cs.Tape() as tape:
        kept = [tape.keep(value) for value in run(call, cs.linalg)]
    tape.run()
    for *results, expected in zip(run(call, cs.linalg), kept, run(reference, module), strict=True):
        for result in results:
            assert_close(result, expected)


@pytest.mark.parametrize("name", ["inv", "lu", "cholesky", "qr", "svd", "eigh", "pinv"])
def test_a_vast_batch_of_empty_matrices_takes_no_memory(name):
    with cs.Executor("cpu", memory_limit=1 << 24):
        results = run(f"{name}(np.ones((10**9, 0, 0)))", cs.linalg)
        assert all(x.shape[:2] == (10**9, 0) for x in results)


def test_it_has_all_of_numpys_names():
    assert set(np.linalg.__all__) <= set(dir(cs.linalg))


def test_the_pseudo_inverse_does_not_invert_rounding_errors():
    assert_close(cs.linalg.pinv(np.ones((60, 50))), np.full((50, 60), 1 / 3000))


def test_least_squares_of_deficient_rank_has_no_residuals():
    x, residuals, rank, _ = cs.linalg.lstsq(np.ones((3, 2)), [2, 2, 2])
    assert_close(x, [1.0, 1.0])
    assert_close(residuals, np.zeros(0))
    assert int(rank) == 1


@pytest.mark.parametrize("options", [{}, {"full_matrices": False}])
def test_a_wide_matrix_is_the_product_of_its_svd(options):
    a = [[3, 2, 2], [2, 3, -2]]
    result = cs.linalg.svd(a, **options)
    assert [x.shape for x in result] == [x.shape for x in np.linalg.svd(a, **options)]
    assert_close(result.S, [5.0, 3.0])
    assert_close(result.U * result.S @ result.Vh[:2], np.float64(a))


@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr_has_numpys_shapes(mode):
    tall = ARRAYS["tall"]
    result = cs.linalg.qr(tall, mode)
    assert_close(abs(result.R), abs(np.linalg.qr(tall, mode).R))
    assert_close(result.Q @ result.R, tall)
    assert_close(cs.linalg.qr(tall, "r"), result.R[:3].read())


@pytest.mark.parametrize("a", [[[1, 2], [3, 4]], [[0, -1], [1, 0]], [[1 + 0j, 0], [0, 2]]])
def test_eigenvalues_are_real_when_numpys_are(a):
    result = cs.linalg.eig(a)
    for values in (result.eigenvalues, cs.linalg.eigvals(a)):
        assert_close(cs.asarray(np.sort(values)), np.sort(np.linalg.eigvals(a)))
    assert_close(a @ result.eigenvectors, (result.eigenvectors * result.eigenvalues).read())
    assert on_tape(lambda: cs.linalg.eigvals(a)).dtype is cs.complex128


def test_eigh_reads_the_side_that_it_is_told_to():
    result = cs.linalg.eigh(np.triu(ARRAYS["p"]), UPLO="U")
    assert_close(result.eigenvectors * result.eigenvalues @ result.eigenvectors.T, ARRAYS["p"])


@pytest.mark.parametrize(
    ("call", "kind", "mention"),
    [
        ("solve([[2, 4], [3, 6]], [1, 1])", cs.linalg.SingularError, "singular"),
        ("cholesky([[1, 2], [2, 1]])", cs.linalg.NotPositiveDefiniteError, "positive"),
        ("svd([[1, np.nan]])", cs.linalg.NotFiniteError, "NaN"),
    ],
)
def test_each_failure_has_its_own_error_which_is_numpys_too(call, kind, mention):
    with pytest.raises(np.linalg.LinAlgError, match=mention) as caught:
        run(call, cs.linalg)
    assert type(caught.value) is kind is type(pickle.loads(pickle.dumps(caught.value)))
    assert isinstance(caught.value, cs.linalg.LinAlgError)


@pytest.mark.parametrize(
    ("call", "mention"),
    [
        ("inv(tall)", "square"),
        ("inv([[1, 2], [3]])", "inhomogeneous"),
        ("qr(a, 'raw')", "mode is 'raw' but must be one of"),
        ("norm(a, 0)", "ord is 0 but must be one of"),
        ("norm(v, 'fro')", "a number"),
        ("norm(batch, 2)", "one axis or two"),
        ("pinv(a, 0.1, rtol=0.1)", "not both"),
        ("cho_solve(np.eye(2), [1, 2])", "pair"),
        ("gemm(a, a, trans_a='X')", "trans_a"),
        ("provider('salve', a)", "salve"),
    ],
)
def test_a_bad_argument_is_named(call, mention):
    with pytest.raises(ValueError, match=mention):
        run(call, cs.linalg)


def test_gradients_pass_through():
    assert_close(cs.grad(lambda a: cs.linalg.slogdet(a).logabsdet)(A), np.linalg.inv(A).T)


def test_a_provider_can_be_forced_or_excluded():
    assert cs.linalg.provider("solve", A, A) == "capstan"
    for providers in ("eigen", ["-capstan", "-lapack"]):
        with cs.Executor("cpu", providers=providers), cs.Tape():
            assert cs.linalg.provider("solve", cs.asarray(A) * 2, A) == "eigen"
    with pytest.raises(cs.Error, match="eigne"):
        cs.Executor("cpu", providers="eigne")
