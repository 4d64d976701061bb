"""Assertions that the tests share."""

import contextlib
import ctypes

import numpy as np
import pytest

from capstan_ctypes import CONSTANTS, CapstanError, load


def assert_where(good, actual, expected, context=""):
    if not np.all(good):
        place = tuple(int(i) for i in np.argwhere(~np.asarray(good))[0])
        pytest.fail(
            f"{context}: {np.size(good) - np.count_nonzero(good)} of {np.size(good)} differ; "
            f"{place} is {actual[place]!r} but should be {expected[place]!r}",
            pytrace=False,
        )


def assert_close(actual, expected, epsilons=0, cancels=False, context=""):
    """Within so many epsilons of each element, or if it `cancels`, of the largest or 1."""
    expected = np.asarray(expected)
    assert actual.shape == expected.shape, context
    good = actual == expected
    if not good.all() and actual.dtype.kind in "fcV":
        good |= np.isnan(actual) & np.isnan(expected)
        if epsilons:
            finite = np.isfinite(expected)
            size = np.abs(expected)
            size = size.max(initial=1, where=finite) if cancels else size
            bound = epsilons * float(np.finfo(actual.dtype).eps) * size
            good |= finite & (np.abs(actual - expected) <= bound)
    assert_where(good, actual, expected, context)


def assert_identical(actual, expected, context=""):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    if actual.tobytes() != expected.tobytes():
        a, b = (np.frombuffer(x.tobytes(), f"V{x.itemsize}") for x in (actual, expected))
        assert_where((a == b).reshape(actual.shape), actual, expected, context)


def assert_near(actual, expected, name=""):
    """Allows for float32 rounding: about 150 units in the last place of the largest element."""
    assert np.shape(actual) == np.shape(expected), name
    scale = np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-5 * scale, err_msg=name)


# These three take dictionaries of arrays.


def assert_all_near(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        assert_near(actual[name], expected[name], name)


def assert_same_bits(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        assert_identical(actual[name], expected[name], name)


def changed(before, after):
    return {name for name in before if before[name].tobytes() != after[name].tobytes()}


@contextlib.contextmanager
def refused(status, *words):
    """The block must fail with this status, or one of a tuple, and say each of the words."""
    with pytest.raises(CapstanError) as caught:
        yield
    assert caught.value.status in ([status] if isinstance(status, str) else status), caught.value
    assert caught.value.message
    for word in words:
        assert word in caught.value.message


@contextlib.contextmanager
def captured_log(level):
    """Gives a list, to which each line that is logged at this level is added as bytes."""
    lines = []
    sink_type = ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p)
    sink = sink_type(lambda _level, line, _data: lines.append(line))
    load().call("capstan_set_log_sink", sink, None)
    load().call("capstan_set_log_level", CONSTANTS[f"LOG_{level}"])
    try:
        yield lines
    finally:
        load().call("capstan_set_log_level", CONSTANTS["LOG_OFF"])
        load().call("capstan_set_log_sink", None, None)
