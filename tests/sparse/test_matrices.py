"""Making matrices and taking them apart."""

import itertools
from ctypes import byref, c_int64

import numpy as np
import pytest

from checks import refused
from sparse_api import FLOATING, Sparse, normal, thinned

SHAPES = [(0, 0), (0, 3), (3, 0), (1, 1), (7, 5), (2, 500), (500, 2), (130, 257)]
LAYOUTS = ("csr", "csc", "triplets")


def arrays_of(dense, layout):
    a = dense.T if layout == "csc" else dense
    rows, columns = np.nonzero(a)
    if layout == "triplets":
        return a[rows, columns], rows, columns
    return a[rows, columns], columns, np.searchsorted(rows, np.arange(len(a) + 1))


def assert_holds(matrix, dense):
    assert matrix.sizes() == (*dense.shape, np.count_nonzero(dense))
    np.testing.assert_array_equal(matrix.to_dense().numpy(), dense, strict=True)
    for layout in LAYOUTS:
        found = [tensor.numpy() for tensor in matrix.arrays(layout)]
        assert [x.dtype for x in found] == [dense.dtype, "int32", "int32"]
        for actual, expected in zip(found, arrays_of(dense, layout), strict=True):
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(("shape", "dtype"), list(itertools.product(SHAPES, FLOATING)))
def test_every_way_in_gives_every_way_out(executor, rng, shape, dtype):
    dense = thinned(rng, shape, dtype)
    matrix = Sparse.from_dense(executor, dense)
    assert_holds(matrix, dense)
    assert_holds(matrix.transpose(), dense.T)
    assert_holds(matrix.transpose(conjugate=True).transpose(), dense.conj())
    for layout in LAYOUTS:
        assert_holds(Sparse.create(executor, layout, shape, *arrays_of(dense, layout)), dense)


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (40, 40), (500, 3), (5000, 20)])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_triplets_are_sorted_and_summed_in_their_order(executor, rng, shape, dtype):
    rows, columns = (rng.integers(0, extent, 900) for extent in shape)
    values, dense = normal(rng, 900, dtype), np.zeros(shape, dtype)
    np.add.at(dense, (rows, columns), values)
    assert_holds(Sparse.create(executor, "triplets", shape, values, rows, columns), dense)


def test_a_row_is_sorted_and_keeps_its_stored_zeros(executor):
    matrix = Sparse.create(executor, "csr", (2, 3), [5, 7, 2, -2], [2, 0, 1, 1], [0, 2, 4])
    assert matrix.to_dense().numpy().tolist() == [[7, 0, 5], [0, 0, 0]]
    assert [x.numpy().tolist() for x in matrix.arrays("csr")] == [[7, 5, 0], [0, 2, 1], [0, 2, 3]]


@pytest.mark.parametrize(
    ("given", "kept"), [("int64", "float64"), ("bool", "float64"), ("float16", "float32")]
)
def test_other_values_are_converted(executor, given, kept):
    dense = np.array([[0, 2**24 + 1 if given == "int64" else 1]], given)
    assert_holds(Sparse.from_dense(executor, dense), dense.astype(kept))


def test_nan_is_not_a_zero(executor):
    assert Sparse.from_dense(executor, [[np.nan, 0, -0.0, np.inf]]).sizes() == (1, 4, 2)


def test_memory_grows_with_the_entries_alone(executor):
    n = 2**31 - 1
    rows, columns = [n - 1, 0, 5], [0, n - 1, 5]
    matrix = Sparse.create(executor, "triplets", (n, n), [1.0, 2.0, 3.0], rows, columns)
    found = [x.numpy().tolist() for x in matrix.transpose().arrays("triplets")]
    assert found == [[1, 3, 2], [0, 5, n - 1], [n - 1, 5, 0]]
    assert executor.bytes_in_use() < 10_000
    with refused("LIMIT_EXCEEDED"):
        matrix.to_dense()


def test_a_million_empty_rows_can_be_multiplied(executor):
    n = 10**6
    matrix = Sparse.create(executor, "triplets", (n, n), [2.0, 3.0], [n - 1, 7], [1, n - 1])
    y = matrix.times(np.arange(n, dtype=float)).numpy()
    assert dict(zip(*np.nonzero(y), y[y != 0], strict=True)) == {7: 3 * (n - 1), n - 1: 2}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_array_that_a_caller_holds_is_the_matrix_own(executor, rng, layout):
    dense = thinned(rng, (20, 20), "float64")
    given = [executor.tensor(x) for x in arrays_of(dense, layout)]
    given[1:] = [executor.apply("astype", x, dtype="int32") for x in given[1:]]
    matrix = Sparse.create(executor, layout, dense.shape, *given)
    for tensor in given + matrix.arrays(layout):
        tensor.write(np.full(tensor.shape, 2**30))
    assert_holds(matrix, dense)
    np.testing.assert_allclose(matrix.times(np.ones(20)).numpy(), dense.sum(1), atol=1e-13)


def test_values_are_shared_but_a_transpose_is_a_copy(executor):
    matrix = Sparse.from_dense(executor, [[0.0, 1.0], [2.0, 0.0]])
    turned, values = matrix.transpose(), executor.tensor([1j, 2j])
    other = matrix.with_values(values)
    matrix.values().write([3, 4])
    values.write([5j, 6j])
    assert_holds(matrix, np.array([[0.0, 3], [4, 0]]))
    assert_holds(turned, np.array([[0.0, 2], [1, 0]]))
    matrix.free()
    assert_holds(other, np.array([[0, 5j], [6j, 0]]))


@pytest.mark.parametrize(
    ("layout", "shape", "arrays", "words"),
    [
        ("csr", (2, 3), ([1.0], [0], [0, 1]), "row offsets are int64[2] but must be a vector of 3"),
        ("csr", (2, 3), ([1.0], [0], [1, 1, 1]), "go from 1 to 1"),
        ("csr", (2, 3), ([1.0, 2.0], [0, 1], [0, 1, 1]), "go from 0 to 1"),
        ("csr", (2, 3), ([1.0], [0], [0, 1, 2]), "row offset 2 is 2"),
        ("csr", (2, 3), ([1.0], [0], [0, -1, 1]), "row offset 1 is -1"),
        ("csr", (3, 3), ([1.0, 2.0], [0, 1], [0, 2, 1, 2]), "offset 2 is 1, which is less"),
        ("csr", (1, 3), ([1.0], [3], [0, 1]), "entry 0 is in column 3, but there are 3"),
        ("csr", (1, 3), ([1.0], [-1], [0, 1]), "in column -1"),
        ("csr", (1, 3), ([1.0], [2**32], [0, 1]), "in column 4294967296"),
        ("csr", (1, 3), ([1.0], [0, 1], [0, 1]), "column indices are int64[2]"),
        ("csr", (1, 3), ([[1.0]], [0], [0, 1]), "values are float64[1,1]"),
        ("csc", (2, 1), ([1.0], [2], [0, 1]), "in row 2"),
        ("csc", (2, 1), ([1.0], [0], [0, 1, 1]), "column offsets"),
        ("triplets", (2, 2), ([1.0, 1.0], np.int32([0, 2]), [0, 0]), "entry 1 is in row 2"),
        ("triplets", (0, 0), ([1.0], [0], [0]), "there are 0 rows"),
        ("triplets", (-1, 2), ([], [], []), "negative"),
    ],
)
def test_malformed_arrays_are_refused(executor, layout, shape, arrays, words):
    with refused("MALFORMED_SPARSE", words):
        Sparse.create(executor, layout, shape, *arrays)


def test_other_bad_calls_are_refused(executor):
    matrix, out = Sparse.from_dense(executor, np.eye(2)), c_int64(77)
    with refused("DTYPE", "column indices are float64"):
        Sparse.create(executor, "csr", (1, 1), [1.0], [0.0], [0, 1])
    with refused("LIMIT_EXCEEDED"):
        Sparse.create(executor, "triplets", (2**31, 1), [], [], [])
    with refused("SHAPE_MISMATCH"):
        Sparse.from_dense(executor, [1.0])
    with refused("SHAPE_MISMATCH"):
        matrix.with_values([1.0])
    with refused("DTYPE"):
        matrix.with_values([1, 2])
    with refused("INVALID_ARGUMENT", "layout"):
        executor.call("capstan_sparse_arrays", matrix, 3, byref(out), None, None)
    with refused("INVALID_ARGUMENT", "null"):
        executor.call("capstan_sparse_to_dense", 0, matrix, None)
    with refused("INVALID_HANDLE", "a sparse matrix"):
        executor.call("capstan_sparse_values", executor.tensor([1.0]), byref(out))
    with refused("INVALID_HANDLE", "a tensor"):
        matrix.times(matrix)
    assert out.value == 77
