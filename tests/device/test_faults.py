"""A device that fails gives an error, no leak, and an executor that still works."""

import itertools

import numpy as np
import pytest

from capstan_ctypes import CapstanError
from checks import assert_near, refused
from device_api import Device, product
from model_api import Archive, Layer, Optimizer
from tape import encode

X = np.float32([[1, 2], [3, -4]])
STEP = encode(("ZERO_GRAD", "y"), product("x", "x", "y", beta=1), ("TANH", "y", "x"))


def tape_of_bytes(e, _path):
    e.load(x=X / 8, y=X)
    for _ in range(3):
        e.run(STEP)
    return e.named("x").numpy()


def training_and_a_checkpoint(e, path):
    e.seed(1)
    model = Layer(e, "linear", 2, 2, False)
    optimizer = Optimizer.sgd(model, rate=0.01)
    x = e.tensor(X)
    step = optimizer.record_step(model, x, x)
    for _ in range(3):
        step.run()
    model.checkpoint(optimizer).write(path)
    return Archive.from_path(e, path)["weight"].numpy()


def factorisation(e, _path):
    x = e.tensor(X)
    return e.apply("solve", e.apply("matmul", x, x), x).numpy()


@pytest.mark.parametrize(
    ("backend", "work"),
    [
        ("host_mock", tape_of_bytes),
        ("host_mock", training_and_a_checkpoint),
        ("host_mock", factorisation),
        ("mock", tape_of_bytes),
    ],
)
def test_each_call_to_the_device_may_fail(backend, work, request, tmp_path):
    mock = request.getfixturevalue(backend)
    path = tmp_path / "checkpoint"
    expected = work(Device("cpu"), path)
    errors = []
    for call in itertools.count(1):
        with Device(backend) as e:
            mock.fails_call = call
            try:
                # Without a recording, for one, it can go on.
                assert_near(work(e, path), expected)
            except CapstanError as error:
                errors.append((error.status, "fell off" in error.message))
            has_struck, mock.fails_call = mock.fails_call == 0, 0
            assert_near(work(e, path), expected)
        assert mock.live_objects == 0
        if not has_struck:
            break
    assert len(errors) >= 5
    assert set(errors) == {("DEVICE", True)}
    assert set(tmp_path.iterdir()) <= {path}


def test_an_executor_that_cannot_start_leaves_nothing(host_mock):
    host_mock.fails_call = 1
    with pytest.raises(CapstanError, match="fell off"):
        Device("host_mock")
    assert host_mock.live_objects == 0


def test_a_device_fault_is_an_error(host_mock):
    e = Device("host_mock")
    x = e.tensor(np.float32([[2]]))
    host_mock.fails_work = True
    for attempt in (lambda: e.apply("matmul", x, x), lambda: e.call("capstan_synchronize")):
        with refused("DEVICE", "host_mock: the device fell off"):
            attempt()
    host_mock.fails_work = False
    assert e.apply("matmul", x, x).numpy() == 4


def test_a_device_fault_neither_loses_zeros_nor_invents_them(host_mock):
    e = Device("host_mock")
    e.load(x=[[2]], y=[[5]])
    e.run(encode(("ZERO_GRAD", "y")))
    host_mock.fails_work = True
    with refused("DEVICE"):
        e.run(encode(product("x", "x", "y"), ("ZERO_GRAD", "x")))
    assert (e.named("x").numpy(), e.named("y").numpy()) == (2, 0)


def test_a_device_may_fail_at_any_upload_of_a_resumed_fit(mock):
    e = Device("mock")
    model = Layer(e, "linear", 1, 1, False)
    optimizer = Optimizer.sgd(model)
    x = e.tensor(np.ones((8, 1), np.float32))
    halfway = model.checkpoint(optimizer)
    halfway["capstan.fit_place"].write([4, 8, 0, 0])
    for upload in range(1, 4):
        mock.fails_from_upload = 0
        model.restore(halfway, optimizer)
        mock.fails_from_upload = upload
        with refused("DEVICE", "the device fell off"):
            optimizer.fit(x, x, shuffle=True)


def test_a_full_device_fails_a_tape_before_it_starts(host_mock):
    e = Device("host_mock")
    e.load(x=[[-2]], y=[[1]])
    host_mock.fails_allocation = True
    with refused("OUT_OF_MEMORY", "the device is full"):
        e.run(encode(("ZERO_GRAD", "x"), product("x", "x", "y")))
    assert e.named("x").numpy() == -2
