"""Held memory, named tensors, and the process's size over many calls."""

import ctypes
import os
import re
from pathlib import Path

import numpy as np
import pytest

from capstan_ctypes import Executor
from checks import assert_close, assert_identical, refused
from dtypes import EVERY
from tape import encode


class Held:
    """A tensor's own memory, as `array`."""

    def __init__(self, tensor):
        self.library = tensor.executor.library
        self.array, self.hold = tensor.hold()

    def __enter__(self):
        return self.array

    def __exit__(self, *_exception):
        self.library.call("capstan_release_memory", self.hold)


def retrieve(executor, name, count):
    out = np.zeros(count, np.float32)
    executor.call("retrieve_tensor_d2h_into", name, out)
    return out


@pytest.mark.parametrize("dtype", EVERY)
@pytest.mark.parametrize("shape", [(), (0, 3), (3, 5)])
def test_held_memory_is_the_tensor(dtype, shape, executor):
    x = executor.tensor(np.ones(shape), dtype)
    with Held(x) as array:
        assert_identical(array, x.numpy())
        if array.size:
            array[...] = 0
        assert not executor.apply("astype", x, dtype="bool").numpy().any()


def test_held_memory_is_never_left_stale(executor):
    x, other = executor.tensor([1.0, 2.0]), executor.tensor([5.0, 6.0])
    tape = executor.tape()
    old = tape.apply("positive", x)
    tape.assign(x, other)
    tape.assign(other, old)
    zeros = tape.keep(tape.apply("full", dtype="float64", shape=[2]))
    with Held(x) as array, Held(zeros) as kept:
        x.write([3, 4])
        assert_close(array, [3, 4])
        kept[...] = 1
        tape.run()
        assert (array.tolist(), kept.tolist()) == ([5, 6], [0, 0])
        array[0] = 7
        tape.run()
        assert (array.tolist(), other.numpy().tolist()) == ([3, 4], [7, 6])
        executor.assign(x, executor.apply("negative", x))
        assert_close(array, [-3, -4])


@pytest.mark.parametrize("count", [5, 1 << 20])
def test_held_memory_outlives_its_tensor_and_its_executor(count):
    with Executor() as executor:
        x = executor.apply("full", dtype="float32", shape=[count], value=3)
        first, second = Held(x), Held(x)
        x.free()
        with first as array:
            executor.apply("full", dtype="float32", shape=[count], value=4)
            assert (array == 3).all()
        executor.apply("full", dtype="float32", shape=[count], value=5)
    with second as array:
        array += 1
        assert (array == 4).all()
    with refused("INVALID_HANDLE"):
        second.library.call("capstan_release_memory", second.hold)


@pytest.mark.parametrize("count", [5, 1 << 20])
def test_new_tensors_are_zero_in_recycled_memory(count, executor):
    tape = executor.tape()
    value = tape.apply("full", dtype="float32", shape=[count], value=1)
    for make in (
        lambda: executor.create_tensor("capstan_tensor_create", 0, [count], 1, None, 0),
        lambda: tape.keep(value),
    ):
        executor.apply("full", dtype="float32", shape=[count], value=3).free()
        with Held(make()) as array:
            assert not array.any()


def test_a_named_tensor_shares_its_memory(executor):
    executor.load(x=[-1, 2], y=[9, 9])
    x, y = (executor.named(name) for name in "xy")
    executor.run(encode(("RELU", "x", "y")))
    assert_identical(y.numpy(), np.float32([0, 2]))
    executor.assign(x, executor.apply("negative", x))
    assert_close(retrieve(executor, "x", 2), [1, -2])
    executor.call("free_tensor", "x")
    executor.load(y=[1, 2, 3])
    assert (x.numpy().tolist(), y.shape) == ([1, -2], (2,))
    with refused("UNKNOWN_TENSOR"):
        executor.named("x")


def test_lazily_zeroed_named_tensors_are_seen_as_zeros(executor):
    executor.load(held=[1, 2], read=[1, 2], written=[1, 2])
    tensors = [executor.named(n) for n in ("held", "read")]
    with Held(tensors[0]) as array:
        for name in ("held", "read", "written"):
            executor.run(encode(("ZERO_GRAD", name)))
        assert_close(array, [0, 0])
        array[0] = 5
        assert_close(retrieve(executor, "held", 2), [5, 0])
    assert_close(executor.apply("negative", tensors[1]).numpy(), [0, 0])
    executor.named("written").write([3, 4])
    assert_close(retrieve(executor, "written", 2), [3, 4])


def test_two_handles_to_one_tensor_are_one_on_a_tape(executor):
    executor.load(x=[1, 2])
    first, second = (executor.named("x") for _ in range(2))
    tape = executor.tape()
    tape.assign(first, tape.apply("negative", first))
    kept = tape.keep(tape.apply("add", first, second))
    tape.run()
    assert_close(kept.numpy(), [-2, -4])


def resident_megabytes():
    ctypes.CDLL(None).malloc_trim(0)
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def same_op(executor, x, _number):
    executor.apply("add", x, x).free()


def new_shape(executor, _x, number):
    executor.apply("full", dtype="float32", shape=[1000 + number], value=number).free()


def failure(executor, x, number):
    with refused("SHAPE_MISMATCH"):
        executor.apply("reshape", x, shape=[1000 + number])


def whole_tape(executor, x, _number):
    tape = executor.tape()
    loss = tape.apply("sum", x)
    (gradient,) = tape.gradients(loss, [x])
    kept = tape.keep(gradient)
    tape.run()
    with Held(kept):
        for handle in (tape, kept):
            handle.free()


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="sanitizers keep freed memory")
@pytest.mark.parametrize("action", [same_op, new_shape, failure, whole_tape])
def test_memory_stays_flat(action, executor):
    x = executor.tensor(np.ones(500, np.float32))
    sizes = []
    for numbers in (range(3000), range(3000, 13_000)):
        for number in numbers:
            action(executor, x, number)
        sizes.append(resident_megabytes())
    assert sizes[1] - sizes[0] < 1
