"""Each call to a device fails in turn: an error, no leak, and an executor that still works."""

import itertools

import numpy as np
import pytest

from capstan_ctypes import CapstanError
from checks import assert_close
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
                assert_close(work(e, path), expected)
            except CapstanError as error:
                errors.append((error.status, "fell off" in error.message))
            has_struck, mock.fails_call = mock.fails_call == 0, 0
            assert_close(work(e, path), expected)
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
