"""Compiling and launching the caller's own kernels."""

import re

import numpy as np
import pytest

from capstan_ctypes import CONSTANTS, load
from checks import captured_log, refused
from device_api import Argument, Device, placement, read, scalar, written

SOURCE = """
kernel void axpy(float a, global const float* x, global float* y) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void reverse(global const float* x, global float* y) {
  y[get_global_id(0)] = x[get_global_size(0) - 1 - get_global_id(0)];
}
kernel void positions(global long* groups, global long* items, long base, uchar step) {
  const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  groups[i] = base + get_group_id(0) + 10 * get_group_id(1);
  items[i] = step * get_local_id(0);
}
"""


@pytest.fixture
def e(opencl):
    return Device(opencl)


@pytest.fixture
def axpy(e):
    return e.kernel(SOURCE, "axpy")


def floats(e, *values):
    return e.tensor(np.float32(values))


def test_a_launch_takes_its_scalars_and_tensors_by_position(e, axpy):
    x, y = floats(e, 1, 2), floats(e, 10, 20)
    for a in (2, 3, 2):
        e.launch(axpy, [scalar(a, "float32"), read(x), written(y)], [2])
    assert (x.numpy().tolist(), y.numpy().tolist()) == ([1, 2], [17, 34])


def test_groups_have_several_axes_and_a_kernel_several_results(e):
    groups, items = (e.tensor(np.zeros((2, 4), np.int64)) for _ in range(2))
    arguments = [written(groups), written(items), scalar(2**40, "int64"), scalar(3, "uint8")]
    e.launch(e.kernel(SOURCE, "positions"), arguments, [2, 2], [2, 1])
    assert (groups.numpy() - 2**40).tolist() == [[0, 0, 1, 1], [10, 10, 11, 11]]
    assert items.numpy().tolist() == [[0, 3, 0, 3]] * 2


def test_a_tensor_that_is_read_and_written_is_read_as_it_was(e):
    x = floats(e, 1, 2, 3, 4)
    e.launch(e.kernel(SOURCE, "reverse"), [read(x), written(x)], [4])
    assert x.numpy().tolist() == [4, 3, 2, 1]


def test_known_zeros_and_held_memory_are_seen(e, axpy):
    x = floats(e, 0, 0)
    y = e.create_tensor("capstan_tensor_create", CONSTANTS["FLOAT32"], [2], 1, None, 0)
    memory, _ = x.hold()
    memory[:] = [5, 6]
    e.launch(axpy, [scalar(1, "float32"), read(x), written(y)], [2])
    e.launch(axpy, [scalar(1, "float32"), read(y), written(x)], [2])
    assert memory.tolist() == [10, 12]


def test_a_launch_on_a_tape_runs_each_time_without_a_copy(e, axpy):
    x, y, tape = floats(e, 1, 2), floats(e, 0, 0), e.tape()
    e.launch(axpy, [scalar(2, "float32"), read(x), written(y)], [2], tape=tape)
    axpy.free()
    assert placement(tape.describe()) == (1, 0)
    assert re.search(r't1\[1,2\] = UserKernel\("axpy"\) t0\[1,2\]', tape.describe())
    assert y.numpy().tolist() == [0, 0]
    e.call("capstan_set_profiling", True)
    tape.run()
    x.write([10, 20])
    tape.run()
    assert y.numpy().tolist() == [22, 44]
    assert 'us  UserKernel("axpy")' in e.text("capstan_describe_profile")


def test_launches_keep_their_order_among_other_ops(e, axpy):
    x, y, tape = e.tensor(np.float32([[1, 2], [3, 4]])), floats(e, 1, 1), e.tape()
    before = tape.keep(tape.apply("negative", y))
    flat = tape.apply("reshape", x, shape=[4])
    tail = tape.apply("split", flat, results=2, axis=0, sizes=[2, 2])[1]
    for source in (tail, tape.apply("negative", y), tail):
        e.launch(axpy, [scalar(2, "float32"), read(source), written(y)], [2], tape=tape)
    after = tape.keep(tape.apply("negative", y))
    tape.run()
    assert [t.numpy().tolist() for t in (before, y, after)] == [[-1, -1], [11, 15], [-11, -15]]


def test_there_is_no_gradient_through_a_launch(e, axpy):
    x, y, other, tape = floats(e, 1), floats(e, 3), floats(e, 5), e.tape()
    e.launch(axpy, [scalar(2, "float32"), read(x), written(y)], [1], tape=tape)
    loss = tape.apply("multiply", y, other)
    with refused("INVALID_ARGUMENT", "user_kernel cannot be differentiated"):
        tape.gradients(loss, [x])
    beside = tape.keep(tape.gradients(loss, [other])[0])
    tape.run()
    assert beside.numpy() == 5


def test_auto_sends_even_a_small_launch_to_the_gpu(mock):
    mock.is_gpu = True
    e = Device("auto")
    x, y = floats(e, 1), floats(e, 3)
    e.launch(e.kernel(SOURCE, "axpy"), [scalar(2, "float32"), read(x), written(y)], [1])
    assert e.apply("negative", y).numpy() == -5


def test_a_compile_error_returns_the_whole_build_log_and_logs_one_line(e):
    names = [f"unknown_{i}_{'x' * 200}" for i in range(15)]
    with captured_log("ERROR") as lines, refused("COMPILATION", *names, "%s{}"):
        e.kernel('#pragma message "%s{}"\nkernel void f() {' + ";\n".join(names) + "; }", "f")
    assert len(lines) == 1
    assert b"\n" not in lines[0]
    with refused("INVALID_ARGUMENT", 'no kernel named "axpz"'):
        e.kernel(SOURCE, "axpz")
    assert "unknown_" not in load().last_error()


def test_a_back_end_without_a_compiler_says_so(example):
    for backend in ("cpu", example):
        with refused("UNAVAILABLE", "cannot compile source"):
            Device(backend).kernel(SOURCE, "axpy")


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_bad_launch_is_refused_at_once_and_changes_nothing(e, axpy, is_recorded):
    x, y, tape = floats(e, 1), floats(e, 3), e.tape()
    a = scalar(2, "float32")
    good = [a, read(x), written(y)]
    foreign = floats(Device("cpu"), 1)
    null = Argument(CONSTANTS["ARGUMENT_SCALAR"])
    for status, words, arguments, *extents in [
        ("INVALID_ARGUMENT", "takes 3 arguments but was given 2", good[1:], [1]),
        ("INVALID_ARGUMENT", "takes 3 arguments but was given 0", [], [1]),
        ("INVALID_ARGUMENT", "takes 4 bytes", [scalar(2, "float64"), *good[1:]], [1]),
        ("INVALID_ARGUMENT", "takes a scalar", [read(x), *good[1:]], [1]),
        ("INVALID_ARGUMENT", "takes a tensor", [a, a, written(y)], [1]),
        ("INVALID_ARGUMENT", "argument 0: its scalar is null", [null, *good[1:]], [1]),
        ("INVALID_ARGUMENT", "argument 0: 9 is not a kind", [Argument(9), *good[1:]], [1]),
        ("INVALID_ARGUMENT", "argument 2: an earlier", [a, written(y), written(y)], [1]),
        ("INVALID_ARGUMENT", "no argument is written", [a, read(x), read(y)], [1]),
        ("INVALID_HANDLE", "argument 1", [a, read(foreign), written(y)], [1]),
        ("INVALID_ARGUMENT", "1 to 3 axes, not 4", good, [1] * 4),
        ("INVALID_ARGUMENT", "groups[1] is 0", good, [1, 0]),
        ("INVALID_ARGUMENT", "takes groups of up to", good, [1, 1], [2**30, 2**30]),
    ]:
        with refused(status, words):
            e.launch(axpy, arguments, *extents, tape=tape if is_recorded else 0)
    with refused("INVALID_HANDLE", "a kernel"):
        e.launch(x, good, [1])
    tape.run()
    assert y.numpy() == 3
