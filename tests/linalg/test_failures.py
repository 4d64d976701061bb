"""What cannot be factorised or solved gets its own error, and changes nothing."""

import numpy as np
import pytest

from checks import assert_close, refused
from references import USES
from residuals import LARGEST, every_dtype, random

FACTORISING = [
    *("lu_factor", "lu", "cholesky", "qr", "qr_triangle", "svd", "svdvals", "eigh", "eigvalsh"),
    *("eig", "eigvals", "inv", "pinv", "det", "slogdet", "matrix_rank", "cond"),
]


def singular_matrices(dtype):
    yield np.array([[2, 4], [3, 6]], dtype)
    yield np.arange(1, 10).reshape(3, 3).astype(dtype)
    yield np.array([[0.1, 0.3], [0.2, 0.6]], dtype)
    for n in (1, 5, 40, min(LARGEST, 200)):
        yield np.zeros((n, n), dtype)
        yield random((n + 2, n + 1), dtype) @ random((n + 1, n + 2), dtype)
        twins = random((n + 1, n + 1), dtype)
        twins[-1] = twins[0]
        yield twins
        yield twins.T


@every_dtype
def test_singular(la, dtype):
    for a in singular_matrices(dtype):
        b = np.ones(len(a), dtype)
        factors = la.lu_factor(a)
        for run, inputs in ((la.solve, (a, b)), (la.inv, (a,)), (la.lu_solve, (*factors, b))):
            with refused("SINGULAR", "the matrix is singular"):
                run(*inputs)
    with refused("SINGULAR", "pivot 1 "):
        la.trsm(np.diag([1, 0, 1]).astype(dtype), np.ones(3, dtype))


@every_dtype
def test_not_positive_definite(la, dtype):
    for n, bad in ((1, 0), (3, -1), (70, 0), (70, -1)):
        a = np.eye(n, dtype=dtype)
        a[n // 2, n // 2] = bad
        with refused("NOT_POSITIVE_DEFINITE", f"order {n // 2 + 1} "):
            la.cholesky(a)


@pytest.mark.parametrize("op", FACTORISING)
def test_not_finite(la, op):
    for dtype, bad, n in (
        ("float32", np.nan, 3),
        ("float64", -np.inf, 40),
        ("complex128", complex(0, np.nan), 3),
    ):
        a = np.eye(n, dtype=dtype)
        a[-1, 1] = bad
        with refused("NOT_FINITE", f"capstan_apply: {op}: the matrix holds NaN or infinity"):
            getattr(la, op)(a)


def test_a_system_with_no_right_hand_side_is_still_checked(la):
    with refused("SINGULAR", "singular"):
        la.solve(np.zeros((2, 2)), np.ones((2, 0)))


def test_factors_that_overflow(la):
    for n in (2, 40):
        a = np.eye(n)
        a[:2, :2] = [[1e308, 1e308], [-1e308, 1e308]]
        with refused("NOT_FINITE", "overflow"):
            la.solve(a, np.ones(n))


def test_the_matrix_of_a_batch_is_named(la):
    for n in (2, 40):
        a = np.tile(np.eye(n), (5, 7, 1, 1))
        a[2, 3, -1, -1] = 0
        with refused("SINGULAR", f"matrix 17 of the batch is singular: pivot {n - 1} "):
            la.inv(a)
        with refused("NOT_POSITIVE_DEFINITE", "matrix 17 of the batch"):
            la.cholesky(a)


def test_a_tape_stops_there_changes_nothing_and_can_run_again(executor):
    tape = executor.tape()
    a, counter = executor.tensor(np.ones((2, 2))), executor.tensor(0.0)
    tape.assign(counter, tape.apply("add", counter, 1.0))
    x = tape.keep(tape.apply("solve", a, np.float64([2, 4])))
    with refused("SINGULAR", "(solve): the matrix is singular"):
        tape.run()
    assert counter.numpy() == 0 and not x.numpy().any()
    a.write([[2, 0], [0, 2]])
    tape.run()
    assert counter.numpy() == 1
    assert_close(x.numpy(), [1, 2])


def test_pivots_are_checked(la):
    for pivots in ([0, 2], [-1, 1]):
        with refused("OUT_OF_RANGE", "out of range for an extent of 2"):
            la.lu_solve(np.eye(2), np.int32(pivots), np.ones(2))
    with refused("SHAPE_MISMATCH", "pivots"):
        la.lu_solve(np.eye(2), np.int32([0]), np.ones(2))


@pytest.mark.parametrize("use", {use.op: use for use in USES}.values(), ids=str)
def test_wrong_shapes_and_dtypes(executor, use):
    inputs = use.inputs("float64")
    tape = executor.tape()
    if use.op not in ("diagonal",):
        with refused("DTYPE", use.op):
            tape.apply(use.op, *(x.astype(np.float16) for x in inputs), **use.attributes)
    if use.op not in ("axpy", "scal"):
        with refused(("SHAPE_MISMATCH", "OUT_OF_RANGE"), use.op):
            tape.apply(use.op, np.float64(1), *inputs[1:], **use.attributes)
    if use.shapes[0] == "positive" and use.op != "cond":
        with refused("SHAPE_MISMATCH", "square"):
            tape.apply(use.op, inputs[0][..., :3], *inputs[1:], **use.attributes)


def test_what_has_no_gradient_says_so(executor):
    tape, a = executor.tape(), executor.tensor(np.eye(3))
    with refused("INVALID_ARGUMENT", "svdvals cannot be differentiated"):
        tape.gradients(tape.apply("sum", tape.apply("svdvals", a)), [a])
