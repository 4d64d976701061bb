"""Options, memory accounting, native handles and shutting down."""

import ctypes

import numpy as np
import pytest

from capstan_ctypes import Executor, load
from checks import refused
from device_api import Device, floats_at, product
from tape import encode

MEGABYTE = np.zeros(2**18, np.float32)


@pytest.fixture(params=["cpu", "example"])
def backend(request, example):
    return example if request.param == "example" else request.param


def test_options_come_before_the_environment(example, monkeypatch):
    monkeypatch.setenv("CAPSTAN_BACKEND", str(example))
    monkeypatch.setenv("CAPSTAN_THREADS", "3")
    described = Device(None).describe()
    assert described.startswith('backend=example device=0 name="Host memory"')
    assert described.endswith("threads=3")
    described = Device("cpu", threads=2, size=1000).describe()
    assert described.startswith("backend=cpu")
    assert described.endswith("threads=2")


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"size": 8}, "INVALID_ARGUMENT", "size is 8"),
        ({"threads": -1}, "INVALID_ARGUMENT", "threads -1"),
        ({"threads": 257}, "LIMIT_EXCEEDED", "threads 257"),
        ({"memory_limit": -1}, "INVALID_ARGUMENT", "memory_limit -1"),
        ({"device": -1}, "INVALID_ARGUMENT", "device -1"),
        ({"device": 1}, "UNAVAILABLE", "no device 1"),
    ],
)
def test_bad_options_are_refused(example, fields, status, words):
    with refused(status, words):
        Device(example, **fields)


@pytest.mark.parametrize("name", ["cpu", "auto"])
@pytest.mark.parametrize("field", ["device", "queue"])
def test_only_a_plug_in_takes_a_device_or_a_queue(name, field):
    with refused("INVALID_ARGUMENT", "neither a device nor a queue"):
        Device(name, **{field: 1})


@pytest.mark.parametrize(("name", "status"), [("gpu", "UNAVAILABLE"), ("CPU", "INVALID_ARGUMENT")])
def test_an_unknown_back_end_lists_the_choices(name, status):
    with refused(status, "choose from auto, cpu"):
        Device(name)


@pytest.mark.parametrize(
    "variable", ["CAPSTAN_GROUP_SIZE", "CAPSTAN_CACHE_DIR", "CAPSTAN_FALLBACK", "CAPSTAN_POISON"]
)
def test_bad_settings_are_refused(variable):
    with refused("INVALID_ARGUMENT", variable, '"7"'):
        Executor(**{variable: "7"})


def test_bytes_in_use_follow_the_tensors(backend):
    e = Device(backend)
    start = e.bytes_in_use()
    x = e.tensor(MEGABYTE)
    e.load(named=MEGABYTE)
    assert e.bytes_in_use() == start + 2**21
    x.free()
    e.call("free_tensor", "named")
    assert e.bytes_in_use() == start


def test_the_memory_limit_refuses_tensors_until_others_are_freed(backend):
    e = Device(backend, memory_limit=2**21 + 100)
    x = e.tensor(MEGABYTE)
    y = e.apply("exp", x)
    for attempt in (lambda: e.load(z=MEGABYTE), lambda: e.apply("exp", x)):
        with refused("OUT_OF_MEMORY", "memory limit of 2097252"):
            attempt()
    y.free()
    e.load(z=MEGABYTE + 1)
    assert e.named("z").numpy().min() == 1


def test_a_tape_whose_temporaries_pass_the_limit_changes_nothing(backend):
    e = Device(backend, memory_limit=2**20)
    column, total = e.tensor(np.ones((600, 1), np.float32)), e.tensor(np.float32(5))
    tape = e.tape()
    row = tape.apply("reshape", column, shape=[1, 600])
    tape.assign(total, tape.apply("sum", tape.apply("matmul", column, row)))
    before = e.bytes_in_use()
    with refused("OUT_OF_MEMORY", "memory limit"):
        tape.run()
    assert (total.numpy(), e.bytes_in_use()) == (5, before)


def test_a_shared_tensor_without_room_for_its_own_memory_is_unchanged():
    e = Device("cpu", memory_limit=2**20 + 2**19)
    x = e.tensor(MEGABYTE + 1)
    copy = e.apply("reshape", x, shape=[2, -1])
    tape = e.tape()
    tape.assign(copy, tape.apply("negative", copy))
    for attempt in (lambda: copy.write(np.zeros(copy.shape)), copy.hold, tape.run):
        with refused("OUT_OF_MEMORY", "memory limit"):
            attempt()
        assert (copy.numpy() == 1).all()
    x.free()
    tape.run()
    assert (copy.numpy() == -1).all()


def test_memory_that_is_kept_for_reuse_makes_way():
    e = Device("cpu", memory_limit=2**24)
    x = e.tensor(np.ones(2**21 - 2**16, np.float32))
    copy = e.apply("reshape", x, shape=[2, -1])
    e.tensor(MEGABYTE).free()
    copy.write(np.zeros(copy.shape))
    assert x.numpy().all() and not copy.numpy().any()


def test_memory_stays_flat_under_fresh_names(host_mock):
    e = Device("host_mock")
    marks = []
    for step in range(300):
        x, y = f"x{step}", f"y{step}"
        e.load(**{x: np.eye(4), y: np.eye(4)})
        e.run(encode(product(x, x, y), ("RELU", y, x)))
        e.call("free_tensor", x)
        e.call("free_tensor", y)
        marks.append((e.bytes_in_use(), host_mock.live_objects))
    assert len(set(marks)) == 1


def test_a_device_pointer_is_read_and_written_between_calls(backend):
    e = Device(backend)
    e.load(x=np.eye(2), y=np.eye(2))
    x, y = (floats_at(e.pointer(e.named(name)), 4) for name in "xy")
    for instruction in (("RELU", "x", "y"), product("x", "x", "y")):
        for value in (2, 3):
            x[:] = [value, 0, 0, value]
            e.run(encode(instruction))
            assert y[0] == (value if instruction[0] == "RELU" else value**2)
    y[1] = 7
    assert e.named("y").numpy()[0, 1] == 7
    e.run(encode(("ZERO_GRAD", "y")))
    assert not y.any()
    e.load(y=np.ones((2, 2)))
    assert y.all()


def test_a_tensor_is_exposed_on_only_one_side(example):
    e = Device(example)
    held, lent = e.tensor(MEGABYTE), e.tensor(MEGABYTE)
    held.hold()
    assert e.pointer(lent) == e.pointer(lent)
    with refused("INVALID_ARGUMENT", "both"):
        e.pointer(held)
    with refused("INVALID_ARGUMENT", "both"):
        lent.hold()


def test_native_handles_are_the_back_ends_own(backend):
    e = Device(backend)
    with refused("UNAVAILABLE", "native handles"):
        e.native("CUDA_STREAM")
    with refused("INVALID_ARGUMENT", "99"):
        e.create("capstan_native_handle", 99)


def test_executors_share_the_callers_queue(opencl):
    first = Device(opencl)
    queue = first.native("OPENCL_QUEUE")
    second = Device(opencl, queue=queue)
    assert second.native("OPENCL_QUEUE") == queue != Device(opencl).native("OPENCL_QUEUE")
    y = second.apply("negative", np.float32([1, 2]))
    out = np.zeros(2, np.float32)
    read_buffer = ctypes.CDLL("libOpenCL.so.1").clEnqueueReadBuffer
    read_buffer.argtypes = [ctypes.c_size_t] * 9
    assert read_buffer(queue, second.pointer(y), True, 0, 8, out.ctypes.data, 0, 0, 0) == 0
    assert out.tolist() == [-1, -2]


def test_a_load_onto_a_full_device_changes_nothing(mock):
    e = Device("mock")
    e.load(x=[7])
    mock.fails_allocation = True
    for name in ("x", "new"):
        with refused("OUT_OF_MEMORY", "the device is full"):
            e.load(**{name: [1, 2]})
    assert e.named("x").numpy().tolist() == [7]
    with refused("UNKNOWN_TENSOR"):
        e.named("new")


def test_shutting_down_frees_every_executor_but_no_hold(host_mock):
    executors = [Device("cpu"), Device("host_mock")]
    holds = [e.apply("matmul", np.float32([[2]]), np.float32([[3]])).hold() for e in executors]
    for _ in range(2):
        load().call("capstan_shut_down")
    assert host_mock.live_objects == 0
    for e, (memory, hold) in zip(executors, holds, strict=True):
        with refused("INVALID_HANDLE"):
            e.describe()
        assert memory[0] == 6
        load().call("capstan_release_memory", hold)
    assert Device("host_mock").apply("negative", 1.0).numpy() == -1
