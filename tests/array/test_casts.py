"""astype between every pair of dtypes, and the rounding of the 16-bit floats."""

import numpy as np
import pytest

from capstan_ctypes import numpy_dtype
from checks import assert_close, assert_identical, refused
from dtypes import COMPLEXES, EVERY, HALVES, INTEGERS, REALS
from spec import X


def cast(executor, x, dtype):
    return executor.apply("astype", x, dtype=dtype).numpy()


def assert_same_floats(actual, expected, context):
    """Bit for bit, except that one NaN is as good as another."""
    nan = np.isnan(expected)
    assert np.array_equal(np.isnan(actual), nan), context
    assert_identical(actual[~nan], expected[~nan], context)


def every_pattern(half):
    return np.arange(1 << 16, dtype=np.uint16).view(numpy_dtype(half))


@pytest.mark.parametrize("source", EVERY)
@pytest.mark.parametrize("dtype", EVERY)
def test_every_pair(source, dtype, targets):
    x = X((3, 67), 0, 60).make(source, np.random.default_rng(0))
    x[:, ::5] = 0
    for target, executor in targets.items():
        if source in COMPLEXES and dtype not in (*COMPLEXES, "bool"):
            with refused("DTYPE", "imaginary"):
                cast(executor, x, dtype)
        else:
            exact = x.astype(np.float64) if source in HALVES else x
            assert_identical(cast(executor, x, dtype), exact.astype(numpy_dtype(dtype)), target)


@pytest.mark.parametrize("half", HALVES)
@pytest.mark.parametrize("dtype", REALS)
def test_every_half_converts_both_ways(half, dtype, targets):
    x = every_pattern(half)
    wide = x.astype(np.float32).astype(dtype)
    for target, executor in targets.items():
        assert_same_floats(cast(executor, x, dtype), wide, target)
        assert_same_floats(cast(executor, wide, half), x, target)


@pytest.mark.parametrize("half", HALVES)
def test_moving_halves_keeps_every_bit(half, executor):
    x = every_pattern(half).reshape(256, 256)
    assert_identical(executor.apply("matrix_transpose", x).numpy(), x.T)
    assert_identical(executor.apply("flip", x).numpy(), np.flip(x))
    assert_identical(executor.apply("concat", x, x, axis=1).numpy(), np.concatenate([x, x], 1))


@pytest.mark.parametrize("half", HALVES)
@pytest.mark.parametrize("dtype", REALS)
def test_halves_round_once_to_nearest_with_ties_to_even(half, dtype, targets):
    steps = every_pattern(half).astype(np.float32).astype(float)
    steps = steps[: np.argmax(np.isinf(steps))]
    steps = np.append(steps, 2 * steps[-1] - steps[-2])  # where infinity begins
    ties = ((steps[:-1] + steps[1:]) / 2).astype(dtype)
    below = np.arange(ties.size, dtype=np.uint16)
    x = np.concatenate([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)])
    expected = np.concatenate([below, below + below % 2, below + 1])
    for target, executor in targets.items():
        assert_identical(cast(executor, x, half).view(np.uint16), expected, target)
        assert_identical(cast(executor, -x, half).view(np.uint16), expected | 0x8000, target)


@pytest.mark.parametrize("half", HALVES)
def test_a_nan_with_only_low_bits_stays_nan(half, targets):
    x = np.uint32([0x7F800001, 0xFF800001, 0x7FFFFFFF] * 11).view(np.float32)
    for executor in targets.values():
        assert np.isnan(cast(executor, x, half)).all()


@pytest.mark.parametrize("source", REALS + HALVES)
@pytest.mark.parametrize("dtype", INTEGERS)
def test_floats_truncate_and_saturate(source, dtype, targets):
    values = [0, 0.9, 1.5, 254.9, 255.5, 256, 2**31 - 128, 2**31 - 0.5, 2**31, 2**40, 2**63 - 1024]
    values = np.array([*values, 2**63, 1e30, np.inf, np.nan], float)
    x = np.tile(np.append(values, -values), 3).astype(numpy_dtype(source))
    info = np.iinfo(dtype)
    expected = [0 if v != v else int(min(max(v, info.min), info.max)) for v in map(float, x)]
    for target, executor in targets.items():
        assert_identical(cast(executor, x, dtype), np.array(expected, dtype), target)


@pytest.mark.parametrize("source", INTEGERS)
@pytest.mark.parametrize("dtype", (*INTEGERS, *REALS, "bool"))
def test_integers_wrap_or_round(source, dtype, targets):
    values = [256, 2**24 + 1, 2**24 + 3, 2**31, 2**32, 2**53 + 1, 2**60 + 2**36 + 1, 2**63 - 1]
    x = np.tile(np.append(values, -np.array(values) - 1), 3).astype(source)
    for target, executor in targets.items():
        assert_identical(cast(executor, x, dtype), x.astype(dtype), target)


def test_nan_is_true_and_doubles_overflow_to_infinity(executor):
    x = np.float64([np.nan, -0.0, 1e300, -1e300, 1e-300])
    assert_identical(cast(executor, x, "bool"), x != 0)
    assert_close(cast(executor, x, "float32"), [np.nan, 0, np.inf, -np.inf, 0])


def test_any_byte_but_0_is_loaded_as_true(executor):
    x = np.uint8([0, 1, 2, 255])
    created, written = executor.tensor(x.view(bool)), executor.tensor(np.zeros(4, bool))
    executor.call("capstan_tensor_write", written, x, x.nbytes)
    for tensor in (created, written):
        assert_identical(tensor.numpy(), x != 0)
