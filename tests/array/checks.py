"""Assertions that the tests share."""

import contextlib

import numpy as np
import pytest

from capstan_ctypes import CapstanError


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


@contextlib.contextmanager
def refused(*statuses, saying=""):
    with pytest.raises(CapstanError) as caught:
        yield
    assert caught.value.status in statuses, caught.value
    assert caught.value.message
    assert saying in caught.value.message
