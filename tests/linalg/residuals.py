"""Test matrices, and LAPACK's way of judging a result: a residual, in units of rounding error."""

import os

import numpy as np
import pytest

THRESHOLD = 30  # as in LAPACK's own tests
DTYPES = ("float32", "float64", "complex64", "complex128")
LARGEST = int(os.environ.get("CAPSTAN_TEST_LARGEST", "500"))
SIZES = [n for n in (0, 1, 2, 3, 5, 17, 32, 33, 70, 150, 500) if n <= LARGEST]
OBLONGS = [(0, 3), (3, 0), (1, 4), (4, 1), (7, 3), (20, 50), (130, 40), (500, 60), (90, 500)]
SHAPES = [(n, n) for n in SIZES] + [shape for shape in OBLONGS if max(shape) <= LARGEST]

every_dtype = pytest.mark.parametrize("dtype", DTYPES)
every_size = pytest.mark.parametrize("n", SIZES)
every_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


def epsilon(dtype):
    return float(np.finfo(dtype).eps)


def wide(x):
    return x.astype(np.promote_types(x.dtype, np.float64))


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def turned(x, op):
    return (x, x.swapaxes(-1, -2), adjoint(x), x.conj())[op]


def norm(x):
    """The largest column sum."""
    return np.abs(wide(x)).sum(-2).max(initial=0)


def random(shape, dtype, seed=0):
    rng = np.random.default_rng([seed, *shape])
    x = rng.standard_normal(shape)
    return (x + 1j * rng.standard_normal(shape) if "complex" in dtype else x).astype(dtype)


def with_spectrum(shape, dtype, values, hermitian=False):
    double = np.promote_types(dtype, np.float64).name
    u = np.linalg.qr(random((shape[0], len(values)), double, 1))[0]
    v = u if hermitian else np.linalg.qr(random((shape[1], len(values)), double, 2))[0]
    return ((u * values) @ adjoint(v)).astype(dtype)


def matrices(shape, dtype, regular=False, hermitian=False):
    """Yields each kind of matrix, by name. The largest size takes only the first three kinds."""
    k = min(shape)
    extreme = float(np.finfo(dtype).max) ** 0.7

    def spread(condition):
        return with_spectrum(shape, dtype, np.geomspace(1, 1 / condition, k), hermitian)

    yield "ordinary", spread(10) if hermitian else random(shape, dtype)
    yield "ill-conditioned", spread(0.01 / epsilon(dtype))
    if not regular:
        yield "rank-deficient", with_spectrum(shape, dtype, np.arange(1, k // 2 + 1), hermitian)
    if max(shape) > 150:
        return
    yield "huge", spread(10) * extreme
    yield "tiny", spread(10) / extreme
    yield "identity", np.eye(*shape, dtype=dtype)
    yield "clustered", with_spectrum(shape, dtype, 1 + np.arange(k) % 2, hermitian)
    if not regular:
        yield "zero", np.zeros(shape, dtype)
        yield "ones", np.ones(shape, dtype)
    if not regular and not hermitian:
        yield "shift", np.eye(*shape, 1, dtype=dtype)
        yield "Jordan", np.eye(*shape, 1, dtype=dtype) + np.eye(*shape, dtype=dtype)


def assert_small(residual, scale, dtype, context):
    """`scale` is the size of what cancelled. The longer side allows for the errors adding up."""
    bound = THRESHOLD * epsilon(dtype) * max(*residual.shape[-2:], 1) * scale
    assert norm(residual) <= bound, context


def assert_product(a, factors, context):
    product = wide(factors[0])
    for factor in factors[1:]:
        product = product @ wide(factor)
    assert product.shape == a.shape, context
    assert_small(product - a, norm(a), a.dtype, context)


def assert_orthonormal(q, context):
    assert_small(adjoint(wide(q)) @ wide(q) - np.eye(q.shape[-1]), 1, q.dtype, context)


def assert_solves(a, x, b, context):
    assert (x.dtype, x.shape[-2:]) == (a.dtype, (a.shape[-1], b.shape[-1])), context
    assert_small(wide(a) @ wide(x) - b, norm(a) * norm(x), a.dtype, context)
