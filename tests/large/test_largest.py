"""Tensors at the limit of 2^31 - 1 elements, and of over 2^32 bytes. These need about 9 GB."""

import numpy as np
import pytest

from capstan_ctypes import CONSTANTS, CapstanError, Executor

MOST = CONSTANTS["MAX_ELEMENTS"]


@pytest.fixture
def e():
    with Executor(CAPSTAN_BACKEND="cpu") as executor:
        yield executor


def zeros_ending_in(e, last, count):
    return e.apply("pad", last, widths=[count - last.size, 0])


def tail(e, x, count=3):
    return e.apply("slice", x, bounds=[-count, MOST, 1]).numpy().tolist()


def test_the_last_of_the_most_elements_is_reached(e):
    x = zeros_ending_in(e, np.uint8([1, 7, 2]), MOST)
    assert x.shape == (MOST,)
    assert e.apply("argmax", x).numpy() == MOST - 2
    assert e.apply("sum", x).numpy() == 10
    assert e.apply("take", x, np.int64([MOST - 1, -2, 0])).numpy().tolist() == [2, 7, 0]
    assert tail(e, e.apply("add", x, x)) == [2, 14, 4]
    assert e.apply("slice", e.apply("flip", x), bounds=[0, 3, 1]).numpy().tolist() == [2, 7, 1]
    with pytest.raises(CapstanError, match="LIMIT_EXCEEDED"):
        e.apply("concat", x, np.uint8([0]))


def test_bytes_past_2_to_the_32_are_reached(e):
    rows, columns = 2**15 + 1, 2**15
    x = zeros_ending_in(e, np.float32([1, 7, 2]), rows * columns)
    assert e.apply("argmax", x).numpy() == rows * columns - 2
    tape = e.tape()
    matrix = tape.apply("reshape", x, shape=[rows, columns])
    row_sums = tape.keep(tape.apply("matmul", matrix, np.ones(columns, np.float32)))
    column_sums = tape.keep(tape.apply("sum", matrix, axes=[0]))
    tape.run()
    assert (tail(e, row_sums), tail(e, column_sums)) == ([0, 0, 10], [1, 7, 2])
    assert tail(e, e.apply("square", x)) == [1, 49, 4]
