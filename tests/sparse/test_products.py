"""A sparse matrix times a dense operand, and its gradients."""

import numpy as np
import pytest

from capstan_ctypes import Executor
from checks import refused
from sparse_api import FLOATING, Sparse, assert_product, normal, thinned

SHAPES = [(0, 0), (0, 4), (4, 0), (1, 1), (9, 17), (500, 33), (33, 500)]
# Every way that a row can be cut into vectors, on each instruction set.
WIDTHS = [*range(10), 15, 16, 17, 31, 32, 48, 64, 119]


def kept(tape, *values):
    tensors = [tape.keep(value) for value in values]
    tape.run()
    return [tensor.numpy() for tensor in tensors]


@pytest.fixture
def on_target(target):
    with Executor(CAPSTAN_CPU_TARGET=target, CAPSTAN_POISON="1") as opened:
        yield opened


def banded(rng, diagonals, dtype):
    """Bands of every height, which end where an entry is missing or has moved."""
    offsets = rng.choice(np.arange(-30, 30), diagonals, replace=False)
    kept = sum(np.eye(500, k=k, dtype=bool) for k in offsets) > 0
    for row in np.cumsum(range(20)):
        kept[row] = np.roll(kept[row], row % 2)
        kept[row, row] ^= row % 3 == 0
    return np.where(kept, normal(rng, kept.shape, dtype), 0).astype(dtype)


@pytest.mark.parametrize("dtype", FLOATING)
def test_each_shape(on_target, rng, dtype):
    for shape in SHAPES:
        a = thinned(rng, shape, dtype)
        matrix, n = Sparse.from_dense(on_target, a), shape[1]
        for x_shape in [(n,), (2, 3, n, 5), (3, n, 1), *((n, width) for width in WIDTHS)]:
            x = normal(rng, x_shape, dtype)
            assert_product(matrix.times(x).numpy(), a, x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_banded_matrices(on_target, rng, dtype):
    for diagonals in [1, 2, 3, 4, 5, 7, 27, 32, 33]:
        a, x = banded(rng, diagonals, dtype), normal(rng, 500, dtype)
        matrix = Sparse.from_dense(on_target, a)
        y = matrix.times(x).numpy()
        assert_product(y, a, x)
        # Rows in another order form no bands, and their sums have the same bits.
        order = rng.permutation(500)
        shuffled = Sparse.from_dense(on_target, a[order])
        assert shuffled.times(x).numpy().tobytes() == y[order].tobytes()
        x[100] = np.nan
        np.testing.assert_array_equal(np.isnan(matrix.times(x).numpy()), a[:, 100] != 0)


@pytest.mark.parametrize(
    ("own", "other"), [("float32", "float64"), ("float64", "complex64"), ("complex64", "float32")]
)
def test_dtypes_are_promoted(executor, rng, own, other):
    a, x = thinned(rng, (20, 30), own), normal(rng, (30, 3), other)
    assert_product(Sparse.from_dense(executor, a).times(x).numpy(), a, x)


def test_only_stored_entries_meet_nan(executor):
    y = Sparse.from_dense(executor, [[1.0, 0.0], [1.0, 1.0]]).times([2.0, np.nan]).numpy()
    np.testing.assert_array_equal(y, [2, np.nan])


@pytest.mark.parametrize("width", [1, 2])
def test_errors_do_not_pile_up_in_a_long_row(executor, width):
    n = 300_000
    matrix = Sparse.from_dense(executor, np.full((1, n), 0.1, "float32"))
    y = matrix.times(np.ones((n, width), "float32")).numpy()
    np.testing.assert_allclose(y, n / 10, rtol=3e-5)


@pytest.mark.parametrize("width", [1, 20])
def test_threads_change_no_bit(rng, width):
    a, x = thinned(rng, (500, 500), "float32"), normal(rng, (500, width), "float32")
    results = []
    for threads in "123":
        with Executor(CAPSTAN_THREADS=threads) as executor:
            results.append(Sparse.from_dense(executor, a).times(x).numpy().tobytes())
    assert len(set(results)) == 1


def test_a_tape_reads_views_and_fresh_values(executor, rng):
    a, x = thinned(rng, (30, 30), "complex128"), normal(rng, (4, 30), "complex128")
    matrix, tape, state = Sparse.from_dense(executor, a), executor.tape(), executor.tensor(x[0])
    y = tape.keep(matrix.transpose(tape, True).times(tape.apply("matrix_transpose", x), tape))
    tape.assign(state, matrix.times(state, tape))
    values = matrix.values()
    matrix.free()
    for factor in (1, 2):
        before = state.numpy()
        tape.run()
        assert_product(y.numpy(), factor * a.conj().T, x.T)
        assert_product(state.numpy(), factor * a, before)
        values.write(2 * values.numpy())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (23, 40), (300, 7)])
@pytest.mark.parametrize("rest", [None, ((), 1), ((), 37), ((2, 3), 2)])
def test_first_and_second_derivatives_match_the_dense_ones(executor, rng, dtype, shape, rest):
    a = thinned(rng, shape, dtype)
    x = executor.tensor(normal(rng, (*rest[0], shape[1], rest[1]) if rest else shape[1], dtype))
    matrix = Sparse.from_dense(executor, a)
    values = matrix.values()

    def derivatives(product):
        tape = executor.tape()

        def size(value):
            return tape.apply("sum", tape.apply("square", value))

        first = tape.gradients(size(product(tape)), [values, x])
        second = tape.gradients(tape.apply("add", *map(size, first)), [values, x])
        return kept(tape, *first, *second)

    sparse = derivatives(lambda tape: matrix.times(x, tape))
    dense = derivatives(lambda tape: tape.apply("matmul", matrix.to_dense(tape), x))
    for actual, expected in zip(sparse, dense, strict=True):
        slack = 64 * np.finfo(dtype).eps * abs(expected).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=slack, strict=True)


def test_gradients_pass_through_a_transpose_and_computed_values(executor, rng):
    a, x, g = thinned(rng, (8, 5), "float64"), rng.random((8, 3)), rng.random((5, 3))
    matrix, tape, operand = Sparse.from_dense(executor, a), executor.tape(), executor.tensor(x)
    squares = tape.apply("square", matrix.values())
    squared = matrix.with_values(squares)
    squares.free()
    loss = tape.apply(
        "sum", tape.apply("multiply", squared.transpose(tape).times(operand, tape), g)
    )
    found = kept(tape, *tape.gradients(loss, [matrix.values(), squared.values(), operand]))
    expected = [(2 * a * (x @ g.T))[a != 0], (x @ g.T)[a != 0], a**2 @ g]
    for pair in zip(found, expected, strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-13)


def test_a_recorded_matrix_serves_only_its_tape(executor):
    tape = executor.tape()
    turned = Sparse.from_dense(executor, np.eye(2)).transpose(tape)
    with refused("INVALID_HANDLE", "tape"):
        turned.to_dense()
    with refused("INVALID_HANDLE", "another tape"):
        turned.to_dense(executor.tape())
    tape.free()
    with refused("INVALID_HANDLE"):
        turned.to_dense(executor.tape())
    with refused("INVALID_HANDLE"):
        turned.values()
    turned.free()


@pytest.mark.parametrize("shape", [(), (2,), (2, 3), (3, 2, 3)])
def test_an_operand_of_the_wrong_shape_is_refused(executor, shape):
    matrix = Sparse.from_dense(executor, np.ones((2, 3)))
    for tape in (0, executor.tape()):
        with refused("SHAPE_MISMATCH", "sparse 2 x 3"):
            matrix.times(np.ones(shape), tape)
