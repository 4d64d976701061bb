"""Functions that are recorded once for each shape."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import capstan as cs
from capstan import nn


def counted(function, **options):
    """The compiled function, and a list that grows by one with each recording."""
    recordings = []

    def spy(*inputs, **named):
        recordings.append(None)
        return function(*inputs, **named)

    return cs.jit(spy, **options), recordings


def test_it_records_once_for_each_shape_dtype_and_other_value():
    scale, recordings = counted(lambda x, by=2: x * by)
    earlier = scale(np.ones(2, np.float32))
    assert scale(np.float32([3, 4])).tolist() == [6, 8]
    assert earlier.tolist() == [2, 2] and len(recordings) == 1
    assert scale(np.ones(3, np.float32)).shape == (3,)
    ones = cs.ones(2, cs.int32)
    assert [scale(ones, by=by).dtype for by in (1, 1.0, 1)] == [cs.int32, cs.float32, cs.int32]
    assert len(recordings) == 4
    assert [bool(cs.signbit(scale(ones, zero))[0]) for zero in (0.0, -0.0)] == [False, True]


def test_containers_go_in_and_come_out():
    @cs.jit(max_tapes=2)
    def split(batch, axes):
        return {"sum": cs.sum(batch["x"][0] + batch["y"], axes), "rest": (batch["y"], "text", None)}

    for number in (1, 2):
        result = split({"x": [cs.ones((2, 3))], "y": np.full(3, number)}, [0, 1])
        assert float(result["sum"]) == 6 * (1 + number)
        assert result["rest"][0].tolist() == [number] * 3 and result["rest"][1:] == ("text", None)


def test_the_least_recently_used_tape_goes_with_its_memory(executor):
    double, recordings = counted(lambda x: x * 2, max_tapes=3)
    used = []
    for length in range(10_000, 10_050):
        double(np.ones(1))
        double(np.ones(length))
        used.append(executor.bytes_in_use)
    assert len(recordings) == 51
    assert max(used) < 1.1 * used[2]


def test_arguments_change_in_place_as_they_would_without_it():
    total = cs.zeros(2)

    @cs.jit
    def accumulate(x, step):
        x += step
        total[...] += x

    tensor, array = cs.zeros(2), np.zeros(2, np.float32)
    for x in (tensor, tensor, array):
        accumulate(x, cs.ones(2))
    assert (tensor.tolist(), array.tolist(), total.tolist()) == ([2, 2], [1, 1], [4, 4])


def test_it_follows_modes_freezing_and_clipping():
    model, x = nn.Sequential(nn.Linear(1, 100), nn.Dropout()), cs.ones((1, 1))
    forward, recordings = counted(model)
    assert cs.any(forward(x) != forward(x))
    for _ in range(2):
        model.eval()
        assert np.allclose(forward(x), model[0](x))
    assert len(recordings) == 2

    sgd = cs.optim.SGD(model, lr=1)
    step = cs.jit(lambda x: sgd.minimize(cs.sum(model(x))))

    def moves():
        before = [tensor.read() for tensor in (model[0].weight, model[0].bias)]
        step(x)
        return [
            np.mean(before[0] - model[0].weight.read()),
            np.mean(before[1] - model[0].bias.read()),
        ]

    assert np.allclose(moves(), [1, 1])
    model.freeze("0.bias")
    assert np.allclose(moves(), [1, 0])
    sgd.set_clip_norm(1)
    assert np.allclose(moves(), [0.1, 0])


def test_a_parameter_as_an_argument_is_still_trained():
    model = nn.Module()
    model.a, model.b = nn.Parameter(cs.ones(1)), nn.Parameter(cs.ones(1))
    sgd = cs.optim.SGD(model, lr=1)
    step = cs.jit(lambda parameter: sgd.minimize(cs.sum(parameter)))
    for parameter in (model.a, model.b, model.b):
        step(parameter)
    assert (float(model.a), float(model.b)) == (0, -1)


def test_it_nests_with_itself_and_with_gradients():
    square = cs.jit(lambda x: cs.sum(x * x))
    slope = cs.jit(cs.grad(square))
    assert [slope(cs.asarray([x])).tolist() for x in (1.0, 3.0)] == [[2], [6]]


def test_threads_get_their_own_results(executor):
    double = cs.jit(lambda x: x * 2)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda n: int(double(cs.asarray(n, device=executor))), range(200))
    assert list(results) == list(range(0, 400, 2))


def test_a_failure_names_its_cause_and_spoils_nothing():
    table = cs.arange(3)
    look_up = cs.jit(lambda places: cs.take(table, places))
    with pytest.raises(IndexError):
        look_up(np.array([3]))
    assert look_up(np.array([2])).tolist() == [2]
    with pytest.raises(TypeError, match="not set"):
        look_up({1})
    with pytest.raises(cs.Error, match="no elements yet"):
        cs.jit(lambda x: x if x > 0 else -x)(cs.ones(()))
    with pytest.raises(cs.Error, match="max_tapes"):
        cs.jit(abs, max_tapes=0)
