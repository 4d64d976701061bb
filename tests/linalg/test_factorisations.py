"""Each factorisation's residuals, on each kind and shape of matrix."""

import numpy as np

from residuals import (
    adjoint,
    assert_orthonormal,
    assert_product,
    assert_small,
    every_dtype,
    every_shape,
    every_size,
    matrices,
    norm,
    random,
    wide,
)


def assert_same_spectrum(values, expected, a, context):
    assert values.dtype == a.real.dtype
    assert_small(np.diag(values - expected), norm(a), a.dtype, context)


def with_rubbish(a, upper):
    """In the triangle that is not to be read."""
    unread = np.triu(np.ones(a.shape, bool), 1)
    return np.where(unread.T if upper else unread, 7, a)


@every_dtype
@every_shape
def test_lu(la, shape, dtype):
    for kind, a in matrices(shape, dtype):
        p, lower, upper = la.lu(a)
        assert_product(a, [p, lower, upper], kind)
        assert np.array_equal(lower, np.tril(lower)) and np.array_equal(upper, np.triu(upper))
        assert np.abs(lower).max(initial=0) <= (1.42 if "complex" in dtype else 1), kind
        both, pivots = la.lu_factor(a)
        assert (pivots.dtype, pivots.shape) == (np.int32, (min(shape),))
        assert np.array_equal(np.triu(both)[: min(shape)], upper)
        rows = np.arange(shape[0])
        for i, other in enumerate(pivots):
            rows[[i, other]] = rows[[other, i]]
        assert np.array_equal(p, np.eye(shape[0])[:, rows])
        assert np.array_equal(la.lu(a, indices=True)[0], np.argsort(rows))


@every_dtype
@every_size
def test_cholesky(la, n, dtype):
    for kind, a in matrices((n, n), dtype, regular=True, hermitian=True):
        for upper in (False, True):
            factor = la.cholesky(with_rubbish(a, upper), upper=upper)
            lower = adjoint(factor) if upper else factor
            assert np.array_equal(lower, np.tril(lower))
            assert (np.diag(lower).real > 0).all() and not np.diag(lower).imag.any()
            assert_product(a, [lower, adjoint(lower)], kind)


@every_dtype
@every_shape
def test_qr(la, shape, dtype):
    for kind, a in matrices(shape, dtype):
        for complete in {False, shape[0] > shape[1]}:
            q, r = la.qr(a, complete=complete)
            assert q.shape == (shape[0], shape[0] if complete else min(shape))
            assert np.array_equal(r, np.triu(r))
            assert_product(a, [q, r], kind)
            assert_orthonormal(q, kind)
        assert np.array_equal(la.qr_triangle(a), r[: min(shape)])


@every_dtype
@every_shape
def test_svd(la, shape, dtype):
    k = min(shape)
    for kind, a in matrices(shape, dtype):
        for full in {False, shape[0] != shape[1]}:
            u, s, vh = la.svd(a, full=full)
            assert (u.shape[1], vh.shape[0]) == (shape if full else (k, k))
            assert (s >= 0).all() and (np.diff(s) <= 0).all()
            assert_product(a, [u[:, :k], np.diag(s), vh[:k]], kind)
            assert_orthonormal(u, kind)
            assert_orthonormal(adjoint(vh), kind)
        assert_same_spectrum(la.svdvals(a), s, a, kind)


@every_dtype
@every_size
def test_eigh(la, n, dtype):
    indefinite = random((n, n), dtype)
    kinds = [("indefinite", indefinite + adjoint(indefinite))]
    for upper, (kind, a) in enumerate(kinds + list(matrices((n, n), dtype, hermitian=True))):
        given = with_rubbish(a, upper % 2) if kind != "tiny" else a
        w, v = la.eigh(given, upper=upper % 2)
        assert (np.diff(w) >= 0).all()
        assert_product(a, [v, np.diag(w), adjoint(v)], kind)
        assert_orthonormal(v, kind)
        assert_same_spectrum(la.eigvalsh(given, upper=upper % 2), w, a, kind)


@every_dtype
@every_size
def test_eig(la, n, dtype):
    rotation = np.roll(np.eye(n, dtype=dtype), 1, 0)
    for kind, a in [*matrices((n, n), dtype), *[("rotation", rotation)] * (n <= 150)]:
        w, v = la.eig(a)
        assert w.dtype == v.dtype == np.promote_types(dtype, np.complex64)
        assert (np.diff(w.real) >= 0).all()
        assert_small(wide(a) @ v - wide(v) * w, norm(a) * norm(v), dtype, kind)
        assert_small(np.diag(np.linalg.norm(wide(v), axis=0) - 1), 1, dtype, kind)
        assert_small(np.full((n, n), wide(w).sum() - np.trace(wide(a))), n * norm(a), dtype, kind)
        if kind in ("ordinary", "rotation") and 0 < n <= 150:
            gaps = np.abs(la.eigvals(a)[:, None] - np.linalg.eigvals(wide(a)))
            assert_small(np.diag(gaps.min(0) + gaps.min(1)), norm(a), dtype, kind)


@every_dtype
def test_eigenvalues_do_not_depend_on_the_units_of_the_unknowns(la, dtype):
    a = random((6, 6), dtype)
    units = (2.0 ** np.array([0, 50, 10, 40, 20, 30])).astype(dtype)
    w, v = la.eig(a * units[:, None] / units)
    gaps = np.abs(w[:, None] - np.linalg.eigvals(wide(a)))
    assert_small(np.diag(gaps.min(0) + gaps.min(1)), norm(a), dtype, "values")
    v = wide(v) / units[:, None]
    v /= np.linalg.norm(v, axis=0)
    assert_small(wide(a) @ v - v * w, norm(a) * norm(v), dtype, "vectors")


@every_dtype
def test_the_eigenvalues_of_a_shuffled_triangle_are_its_diagonal(la, dtype):
    triangle = np.tril(random((20, 20), dtype), -1) + np.eye(20, dtype=dtype)
    for order in (np.arange(20), np.random.default_rng(0).permutation(20)):
        assert np.array_equal(la.eigvals(triangle[order][:, order]), np.ones(20))
