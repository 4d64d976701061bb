"""Every op gives the same values whatever the provider, on batches, tapes and views."""

import numpy as np
import pytest

import views
from checks import assert_close
from references import USES
from residuals import LARGEST, THRESHOLD, assert_small, every_dtype, norm, random, wide
from specs import LINEAR_ALGEBRA

EPSILONS = 10 * THRESHOLD  # of the largest element: the matrices are small, and fairly conditioned
every_use = pytest.mark.parametrize("use", USES, ids=str)


def record(tape, use, inputs):
    count = len(LINEAR_ALGEBRA[use.op]["results"])
    return tape.apply(use.op, *inputs, results=count, **use.attributes)


def test_every_op_has_a_reference():
    assert {use.op for use in USES} == LINEAR_ALGEBRA.keys()


@every_use
def test_values(executor, use):
    tape = executor.tape()
    kept = []
    for dtype, view in (
        ("float32", views.permuted),
        ("float64", views.strided),
        ("complex64", views.inset),
        ("complex128", views.plain),
    ):
        inputs = use.inputs(dtype)
        results = record(tape, use, [view(tape, x) for x in inputs])
        kept += [
            (dtype, tape.keep(y), e) for y, e in zip(results, use.expected(inputs), strict=True)
        ]
    tape.run()
    for dtype, y, expected in kept:
        if expected.dtype.kind in "fc":
            assert np.finfo(y.dtype).eps == np.finfo(dtype).eps
        assert_close(y.numpy(), expected, EPSILONS, cancels=True, context=dtype)


@pytest.mark.parametrize("use", [use for use in USES if use.differentiable], ids=str)
def test_first_and_second_gradients(executor, use):
    tape, step = executor.tape(), 1e-6
    arrays = use.inputs("float64")
    inputs = [executor.tensor(x) for x in arrays]
    varied = [(t, x) for t, x in zip(inputs, arrays, strict=True) if x.dtype == np.float64]

    def loss_of(values):
        terms = [tape.apply("multiply", y, random(y.shape, "float64", 9)) for y in values]
        sums = [tape.apply("sum", tape.apply("square", term)) for term in terms]
        return tape.apply("sum", tape.apply("stack", *sums))

    first_loss = loss_of(record(tape, use, inputs))
    firsts = tape.gradients(first_loss, [t for t, _ in varied])
    second_loss = loss_of(firsts)
    seconds = tape.gradients(second_loss, [t for t, _ in varied])
    losses = [tape.keep(first_loss), tape.keep(second_loss)]
    kept = [[tape.keep(g) for g in pair] for pair in zip(firsts, seconds, strict=True)]
    for (tensor, x), gradients in zip(varied, kept, strict=True):
        direction = random(x.shape, "float64", 7)
        sides = []
        for offset in (step, -step, 0):
            tensor.write(x + offset * direction)
            tape.run()
            sides.append([loss.numpy() for loss in losses])
        for gradient, above, below, _ in zip(gradients, *sides, strict=True):
            terms = gradient.numpy() * direction
            bound = 1e-7 * (np.abs(terms).sum() + abs(above))
            assert abs(terms.sum() - (above - below) / (2 * step)) <= bound


def test_batches_broadcast_and_a_lone_vector_is_one_column(la):
    for n in (3, 40):
        a, b = random((2, 1, n, n), "float64"), random((3, n, 2), "float64")
        assert_close(la.solve(a, b), np.linalg.solve(a, b), 1e5, cancels=True)
        assert_close(la.solve(a, b[0, :, 0]), np.linalg.solve(a, b[0, :, 0]), 1e5, cancels=True)
        assert la.solve(a[:0], b).shape == (0, 3, n, 2)


def test_integers_become_float64(la):
    assert_close(la.solve(np.int32([[2, 0], [0, 4]]), np.int64([1, 1])), np.float64([0.5, 0.25]))
    assert la.solve(np.int32([[2]]), np.float32([1])).dtype == np.float32
    assert la.svdvals(np.eye(2, dtype=bool)).dtype == np.float64


@every_dtype
def test_blas_on_large_operands(la, dtype):
    a, b = random((LARGEST, 70), dtype), random((LARGEST, LARGEST), dtype)
    expected = wide(a).conj().T @ b
    assert_small(la.gemm(a, b, op_a=2) - expected, norm(expected), dtype, "gemm")
    assert_small(
        la.gemv(b, a[:, 0].conj(), op_a=1)[None] - expected[0], norm(expected), dtype, "gemv"
    )
    assert_close(la.nrm2(b.ravel()), np.linalg.norm(wide(b)), THRESHOLD)
    assert_close(la.dot(b.ravel(), b.ravel(), conjugate=1), np.vdot(wide(b), b), 10 * THRESHOLD)


@every_dtype
def test_norms_neither_overflow_nor_underflow(la, dtype):
    limits = np.finfo(dtype)
    x = np.array([3, 4j if "complex" in dtype else 4, 0])
    for scale in (float(limits.max) / 8, float(limits.smallest_normal), 1, 0):
        assert_close(la.nrm2((x * scale).astype(dtype)), 5 * scale, 4)
        assert_close(la.vector_norm((x * scale).astype(dtype), order=3), 91 ** (1 / 3) * scale, 16)
    assert la.nrm2(np.zeros(0, dtype)) == 0
    assert la.nrm2(np.array([np.inf, 1], dtype)) == np.inf
    assert np.isnan(la.nrm2(np.array([np.nan, 1], dtype)))


def test_a_beta_of_zero_hides_nan(la):
    ones = np.ones((17, 17), np.float32)
    y = la.gemm(ones, ones, ones * np.nan, None, np.float32(0))
    assert_close(y, ones * 17)
