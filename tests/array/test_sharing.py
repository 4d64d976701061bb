"""A large copy shares its source's memory until either changes, which no value shows."""

import numpy as np
import pytest

from checks import assert_identical
from tape import encode

COUNT = 1 << 14
BYTES = 4 * COUNT
VALUES = np.arange(COUNT, dtype=np.float32)


def reshaped(e, x):
    return e.apply("reshape", x, shape=[COUNT])


def assigned(e, x):
    y = e.tensor(-VALUES)
    e.assign(y, x)
    return y


def write(e, x):
    x.write(np.ones(COUNT))
    return np.ones(COUNT, np.float32)


def update(e, x):
    e.call("capstan_update", e.library.ops["add"]["code"], x, e.tensor(np.float32(1)))
    return VALUES + 1


def assign(e, x):
    e.assign(x, e.tensor(2 * VALUES))
    return 2 * VALUES


def assign_on_a_tape(e, x):
    tape = e.tape()
    tape.assign(x, tape.apply("add", x, x))
    tape.run()
    return 2 * VALUES


def write_through_a_hold(e, x):
    memory, hold = x.hold()
    memory[0] = 7
    e.library.call("capstan_release_memory", hold)
    return np.append(np.float32(7), VALUES[1:])


@pytest.mark.parametrize("change", [write, update, assign, assign_on_a_tape, write_through_a_hold])
@pytest.mark.parametrize("copy", [reshaped, assigned])
@pytest.mark.parametrize("which", [0, 1])
def test_a_change_to_one_leaves_the_other(copy, change, which, executor):
    x = executor.tensor(VALUES)
    before = executor.bytes_in_use()
    both = [x, copy(executor, x)]
    assert executor.bytes_in_use() < before + BYTES / 2
    expected = change(executor, both[which])
    assert_identical(both[which].numpy(), expected)
    assert_identical(both[1 - which].numpy(), VALUES)


@pytest.mark.parametrize("instruction", [("ZERO_GRAD", "x"), ("ADD", "x", "x", "x")])
def test_a_client_tape_leaves_the_copy_of_a_named_tensor(instruction, executor):
    executor.load(x=VALUES)
    for _ in range(2):
        x = executor.named("x")
        before, copy = x.numpy(), reshaped(executor, x)
        executor.run(encode(instruction))
        assert_identical(x.numpy(), before * (2 if instruction[0] == "ADD" else 0))
        assert_identical(copy.numpy(), before)


def test_a_tape_follows_a_tensor_that_has_moved(executor):
    x = executor.tensor(VALUES)
    tape = executor.tape()
    kept = tape.keep(tape.apply("negative", x))
    tape.run()
    first = reshaped(executor, kept)
    executor.assign(x, executor.tensor(2 * VALUES))
    tape.run()
    assert_identical(kept.numpy(), -2 * VALUES)
    assert_identical(first.numpy(), -VALUES)


def test_held_memory_is_not_shared_until_its_last_hold_ends(executor):
    x = executor.tensor(VALUES)
    (memory, first), (_, second) = x.hold(), x.hold()
    executor.library.call("capstan_release_memory", first)
    copy = reshaped(executor, x)
    memory[:] = 0
    assert_identical(copy.numpy(), VALUES)
    executor.assign(x, copy)
    assert_identical(memory, VALUES)
    executor.library.call("capstan_release_memory", second)
    before = executor.bytes_in_use()
    reshaped(executor, x)
    assert executor.bytes_in_use() < before + BYTES / 2


def test_a_recycled_result_leaves_its_copy(executor):
    x = executor.apply("full", dtype="float32", shape=[1 << 20], value=1)
    copy = executor.apply("reshape", x, shape=[2, -1])
    x.free()
    executor.apply("full", dtype="float32", shape=[1 << 20], value=2)
    assert (copy.numpy() == 1).all()


def test_a_copy_whose_source_was_freed_stays_where_it_is(executor):
    x = executor.apply("full", dtype="float32", shape=[1 << 20], value=1)
    memory, hold = x.hold()
    executor.library.call("capstan_release_memory", hold)
    copy = executor.apply("reshape", x, shape=[2, -1])
    x.free()
    later, hold = copy.hold()
    executor.library.call("capstan_release_memory", hold)
    assert later.ctypes.data == memory.ctypes.data
