"""Inputs that defeat naive reductions, sorts, norms and losses."""

import itertools

import numpy as np
import pytest

from checks import assert_close, assert_identical
from dtypes import REALS
from running import eager
from spec import Use
from specs import SPECS

INF, NAN = np.inf, np.nan


def assert_like_reference(targets, name, x, **attributes):
    spec, use = SPECS[name], Use([x], attributes, [0], x.dtype.name)
    expected = spec.expected(use)
    for target, executor in targets.items():
        for y, (_, values) in zip(eager(executor, name, use), expected, strict=True):
            assert_close(y, values, spec.tolerance, spec.cancels, f"{name} {use} {target}")


def with_oddities(dtype, length):
    """Rows with NaNs or infinities at the ends, in the middle, and throughout."""
    rows = []
    places = [[0], [-1], [length // 2, -1], slice(None)]
    for value, place in itertools.product([NAN, -NAN, INF, -INF], places):
        rows.append(np.random.default_rng(len(rows)).choice([-1, 1, 1], length).astype(dtype))
        rows[-1][place] = value
    rows.append(np.resize(np.array([INF, -0.0, 0.0, -INF], dtype), length))
    return np.array(rows)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize(
    "name",
    ["sum", "prod", "min", "max", "mean", "var", "median", "argmax", "argmin", "any", "all"],
)
def test_reductions_of_nan_and_infinity(name, dtype, targets):
    for length in (3, 70):
        x = with_oddities(dtype, length)
        assert_like_reference(targets, name, x, axes=(1,))
        assert_like_reference(targets, name, x.T, axes=(0,))
    for row in with_oddities(dtype, 70_001)[[1, 2, 14]]:
        assert_like_reference(targets, name, row)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("length", [3, 70, 700])
def test_rows_with_nan_and_infinity(length, dtype, targets):
    x = with_oddities(dtype, length)
    for down in (0, 1):
        assert_like_reference(targets, "sort", x, descending=down)
        assert_like_reference(targets, "argsort", x, descending=down)
        assert_like_reference(targets, "top_k", x, k=2, largest=down)
    for name in ("cumulative_sum", "softmax"):
        assert_like_reference(targets, name, x)
    for name in ("max_pool1d", "avg_pool1d"):
        assert_like_reference(targets, name, x, kernel=3, padding=1)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, dtype)
        for name in ("sum", "prod", "min", "max", "any", "all")
        for dtype in (*REALS, "complex64", "int32", "int64", "uint8", "bool")
        if dtype in SPECS[name].takes
    ],
)
def test_row_reductions_see_every_column_once(name, dtype, targets):
    usual, odd = {"min": (1, 0), "all": (1, 0), "prod": (1, 3)}.get(name, (0, 1))
    for width in (2, 7, 8, 9, 16, 17, 31, 40, 64, 65, 128, 129, 333, 1027):
        x = np.where(np.eye(width + 1, width, dtype=bool), odd, usual).astype(dtype)
        assert_like_reference(targets, name, x, axes=(1,))


@pytest.mark.parametrize("dtype", ["float32", "int64", "bool"])
def test_the_first_extreme_of_a_very_long_row(dtype, targets):
    for length, places in itertools.product((1 << 18, 300_007), ([0], [-1], [4687, 200_000, -2])):
        x = np.zeros(length, dtype)
        x[places] = NAN if dtype == "float32" and len(places) > 1 else 1
        assert_like_reference(targets, "argmax", x)
        assert_like_reference(targets, "argmin", (1 - x).astype(dtype))


@pytest.mark.parametrize("dtype", [*REALS, "int32", "int64"])
def test_top_k_of_ordered_and_tied_rows(dtype, targets):
    rising = np.arange(1501, dtype=dtype)
    x = np.array([rising, -rising, rising % 7, rising * 0])
    for k, largest in itertools.product((1, 5, 60), (0, 1)):
        assert_like_reference(targets, "top_k", x, k=k, largest=largest)


@pytest.mark.parametrize("name", ["sort", "argsort", "min", "max", "argmax", "argmin", "sum"])
def test_integers_at_the_ends_of_their_range(name, targets):
    for dtype in (np.uint8, np.int32, np.int64):
        info = np.iinfo(dtype)
        near = np.random.default_rng(0).integers(0, 9, (2, 70)).astype(dtype)
        assert_like_reference(targets, name, np.append(info.max - near, info.min + near, 1))


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "expected"),
    [
        ("softmax", [[[1000, 1001], [0, 0]]], {}, [[0.26894142, 0.73105858], [0.5, 0.5]]),
        ("log_softmax", [[-1000, 0, -INF]], {}, [-1000, 0, -INF]),
        ("layer_norm", [[50000, 50001, 50002, 50003]], {"eps": 0}, np.arange(-3, 4, 2) / 5**0.5),
        ("layer_norm", [[7, 7, 7]], {}, [0, 0, 0]),
        ("rms_norm", [[0, 0]], {}, [0, 0]),
        ("var", [[1e6, 1e6 + 1, 1e6 + 2, 1e6 + 3]], {}, 1.25),
        ("median", [[3e38, 3e38]], {}, 3e38),
        ("relu", [[2, NAN, 9]], {}, [2, NAN, 9]),
        ("clip", [[NAN, 1, 1], [0, NAN, 0], [2, 2, NAN]], {}, [NAN] * 3),
        ("dropout", [[INF, 1]], {"rate": 1}, [0, 0]),
        ("bce_with_logits", [[1000, -1000, 1000], [0, 0, 1]], {"reduction": 0}, [1000, 0, 0]),
        ("cross_entropy", [[[1000, 0, -INF]], np.int64([1])], {}, 1000),
        ("where", [np.array([True, False]), [1, NAN], [INF, 2]], {}, [1, 2]),
        ("matmul", [[[0, 1]], [[INF, 1], [1, 1]]], {}, [[NAN, 1]]),
    ],
)
def test_known_answers(name, inputs, attributes, expected, targets):
    for dtype, executor in itertools.product(REALS, targets.values()):
        arrays = [x if isinstance(x, np.ndarray) else np.array(x, dtype) for x in inputs]
        y = executor.apply(name, *arrays, **attributes).numpy()
        np.testing.assert_allclose(y, expected, rtol=3e-7)


def test_long_sums_do_not_stall(executor):
    ones = executor.apply("full", dtype="float32", shape=[20_000_000], value=1)
    assert executor.apply("sum", ones).numpy() == 20_000_000
    assert executor.apply("mean", ones).numpy() == 1
    assert executor.apply("cumulative_sum", ones).numpy()[-1] == 20_000_000


def test_long_sums_are_accurate_along_any_axis(executor):
    tenths = executor.apply("full", dtype="float32", shape=[3_000_000], value=0.1)
    for shape, axis in [((-1,), 0), ((-1, 3), 0), ((3, -1), 1), ((20, -1, 2), 1)]:
        x = executor.apply("reshape", tenths, shape=shape)
        y = executor.apply("sum", x, axes=[axis]).numpy()
        assert_close(y, np.full(y.shape, float(np.float32(0.1)) * x.shape[axis]), 16)


def test_max_pool_gradient_on_a_plane_too_large_for_float32_to_count(executor):
    length = 2**24 + 2
    x = executor.apply("pad", np.float32([1]), widths=[length - 1, 0])
    tape = executor.tape()
    loss = tape.apply("max", tape.apply("max_pool1d", x, kernel=2))
    end = tape.keep(tape.apply("slice", tape.gradients(loss, [x])[0], bounds=[-3, length, 1]))
    tape.run()
    assert_identical(end.numpy(), np.float32([0, 0, 1]))


@pytest.mark.parametrize("name", ["floor_divide", "remainder"])
def test_integer_division_on_both_sides_of_what_a_double_holds(name, targets, random):
    for dtype, bits in [("int32", 31), *(("int64", bits) for bits in (52, 53, 54, 63))]:
        a = random.integers(-(2**bits), 2**bits, 3000, dtype)
        b = random.integers(-(2**bits), 2**bits, 3000, dtype) >> random.integers(
            0, bits, 3000, dtype
        )
        a[::3] -= a[::3] % np.where(b[::3] > 0, b[::3], 1) + 1  # just short of a multiple
        with np.errstate(divide="ignore"):
            expected = getattr(np, name)(a, b)
        for target, executor in targets.items():
            assert_identical(executor.apply(name, a, b).numpy(), expected, f"{bits} {target}")


@pytest.mark.parametrize("name", ["floor_divide", "remainder"])
def test_every_division_of_bytes(name, targets):
    a, b = np.uint8(np.meshgrid(np.arange(256), np.arange(1, 256)))
    for executor in targets.values():
        assert_identical(executor.apply(name, a, b).numpy(), getattr(np, name)(a, b))


@pytest.mark.parametrize("span", [1, 2**16 - 1, 2**16, 2**16 + 1])
def test_argsort_of_integers_near_the_most_that_it_counts(span, targets, random):
    x = random.integers(0, span, 70_001) - 9
    x[:2] = -9, span - 10
    for down in (0, 1):
        assert_like_reference(targets, "argsort", x, descending=down)
