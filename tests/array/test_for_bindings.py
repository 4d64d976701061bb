"""The calls that exist for other languages' sake: their own numbers, and their finalisers."""

import threading

import numpy as np
import pytest

from capstan_ctypes import Executor, dtype_code
from checks import assert_identical, refused


def literal(executor, beside, value):
    value = np.asarray(value)
    beside = executor.tensor([1], beside) if beside else 0
    return executor.create_tensor("capstan_tensor_literal", beside, dtype_code(value.dtype), value)


@pytest.mark.parametrize(
    ("beside", "dtypes"),
    [
        (None, "bool int64 float32 complex64"),
        ("bool", "bool int64 float32 complex64"),
        ("uint8", "uint8 uint8 float32 complex64"),
        ("int32", "int32 int32 float32 complex64"),
        ("int64", "int64 int64 float32 complex64"),
        ("float32", "float32 float32 float32 complex64"),
        ("float64", "float64 float64 float64 complex128"),
        ("complex64", "complex64 complex64 complex64 complex64"),
        ("complex128", "complex128 complex128 complex128 complex128"),
    ],
)
def test_a_literal_takes_its_neighbours_dtype(beside, dtypes, executor):
    for value, dtype in zip((True, 200, 0.1, 0.1 - 3j), dtypes.split(), strict=True):
        assert_identical(literal(executor, beside, value).numpy(), np.asarray(value, dtype))


def test_a_literal_must_fit(executor):
    assert literal(executor, "int64", 2**63 - 1).numpy() == 2**63 - 1
    for beside, value in (("uint8", 256), ("uint8", -1), ("int32", 2**31)):
        with refused("OUT_OF_RANGE", beside):
            literal(executor, beside, value)
    with refused("DTYPE", "float32"):
        literal(executor, "float32", np.float32(1))


def finalize(executor, handle):
    executor.library.raw.capstan_finalize(handle)


def test_finalizing_frees_any_handle_once(executor):
    x, kept = executor.tensor([1.0]), executor.tensor([2.0])
    _, hold = x.hold()
    monitor = executor.library.integer("capstan_monitor_create")
    other = Executor()
    orphan = other.tensor([3.0])
    for handle in (x.handle, hold.handle, monitor, other.handle, orphan.handle, 0, 7, -1) * 2:
        finalize(executor, handle)
    for use in (
        x.numpy,
        orphan.numpy,
        other.close,
        lambda: executor.library.call("capstan_release_memory", hold.handle),
        lambda: executor.library.call("capstan_monitor_free", monitor),
    ):
        with refused("INVALID_HANDLE"):
            use()
    assert kept.numpy() == 2


def test_finalizing_from_another_thread_while_the_executor_is_busy(executor):
    a, b = (executor.tensor(np.ones((300, 300), np.float32)) for _ in range(2))
    before = executor.bytes_in_use()
    garbage = [executor.tensor(np.ones(100)) for _ in range(2000)]
    collector = threading.Thread(target=lambda: [finalize(executor, x.handle) for x in garbage])
    collector.start()
    while collector.is_alive():
        executor.assign(a, b)
    assert executor.bytes_in_use() < before + 400_000
    for x in garbage:
        with refused("INVALID_HANDLE"):
            x.numpy()
