"""Devices under threads and fork."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from capstan_ctypes import CapstanError, load
from device_api import Device, in_new_process


def test_executors_run_side_by_side_and_move_between_threads(opencl):
    def work(e, value):
        x = e.tensor(np.full(2, value, np.float32))
        for _ in range(21):
            x = e.apply("negative", x)
        return x.numpy()[0]

    with ThreadPoolExecutor(4) as pool:
        executors = list(pool.map(Device, [opencl] * 3))
        assert list(pool.map(work, executors * 4, range(12))) == [-i for i in range(12)]
        list(pool.map(Device.close, executors))


def test_shutting_down_waits_for_the_calls_on_other_threads(example):
    started = threading.Barrier(4, timeout=60)
    ones = np.ones((48, 48), np.float32)

    def work():
        e = Device(example)
        x = e.tensor(ones)
        started.wait()
        try:
            while True:
                y = e.apply("matmul", x, x)
                memory, hold = y.hold()
                y.free()
                assert (memory == 48).all()
                load().call("capstan_release_memory", hold)
        except CapstanError as error:
            return error.status

    with ThreadPoolExecutor(3) as pool:
        workers = [pool.submit(work) for _ in range(3)]
        started.wait()
        load().call("capstan_shut_down")
        assert [worker.result() for worker in workers] == ["INVALID_HANDLE"] * 3


FORK = """
from capstan_ctypes import CapstanError

def attempt(action):
    try:
        print(action(), flush=True)
    except CapstanError as error:
        print(error.status, "forked" in error.message, flush=True)

def negate(e):
    return e.apply("negative", np.float32([1, 2])).numpy()[0]

def in_child(*actions):
    if (child := os.fork()) == 0:
        for action in actions:
            attempt(action)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

Device("auto").describe()
in_child(lambda: negate(Device(sys.argv[1])))
e = Device("opencl")
negate(e)
in_child(
    lambda: negate(e),
    lambda: Device("opencl"),
    lambda: negate(Device("auto")),
    lambda: load().call("capstan_shut_down"),
)
print(negate(e))
"""


EXIT = """
import ctypes
e = Device("opencl")
x = e.tensor(np.ones((64, 64), np.float32))
print(e.apply("negative", x).numpy()[0, 0], flush=True)
for _ in range(50):
    x = e.apply("negative", x)
ctypes.CDLL(None).exit(0)
"""


def test_the_process_may_exit_with_work_queued_on_a_device(opencl):
    assert in_new_process(EXIT) == "-1.0\n"


def test_a_child_cannot_use_a_back_end_that_its_parent_started(opencl, example):
    refusal = "UNAVAILABLE True"
    expected = ["-1.0", refusal, refusal, "-1.0", "None", "-1.0"]
    assert in_new_process(FORK, example).splitlines() == expected
