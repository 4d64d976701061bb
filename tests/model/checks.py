"""Assertions that the tests share."""

from contextlib import contextmanager

import numpy as np
import pytest

from capstan_ctypes import CapstanError


@contextmanager
def refused(status, *words):
    """The block must fail with this status, and with a message that has each of the words."""
    with pytest.raises(CapstanError) as caught:
        yield
    assert caught.value.status == status, caught.value
    assert caught.value.message
    for word in words:
        assert word in caught.value.message


def assert_close(actual, expected, name=""):
    """Allows for float32 rounding: about 150 units in the last place of the largest element."""
    assert np.shape(actual) == np.shape(expected), name
    scale = np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-5 * scale, err_msg=name)


def assert_all_close(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        assert_close(actual[name], expected[name], name)


def assert_same_bits(actual, expected):
    assert actual.keys() == expected.keys()
    for name, want in expected.items():
        got = actual[name]
        assert (got.dtype, got.shape) == (want.dtype, want.shape), name
        assert got.tobytes() == want.tobytes(), name


def changed(before, after):
    return {name for name in before if before[name].tobytes() != after[name].tobytes()}
