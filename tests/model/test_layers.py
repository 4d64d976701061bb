"""Every layer's tensors, results and gradients, against the NumPy references."""

import numpy as np
import pytest

from capstan_ctypes import PROTOTYPES, Executor
from checks import assert_near
from layer_cases import CASES
from reference_training import in_float64
from samples import normal

BUFFERS = ("running_mean", "running_var", "num_batches_tracked")


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def prepared(e, case, random):
    """Disturbs every tensor, so that none can hide behind starting at zero or one."""
    layer = case.make(e)
    layer.set_training(case.training)
    state = layer.state()
    for name, array in state.arrays().items():
        if array.dtype == np.float32:
            state[name].write(array + random.uniform(-0.2, 0.2, array.shape))
    return layer


def expected_results(case, parameters, inputs):
    results = case.forward(parameters, *inputs)
    return results if isinstance(results, list) else [results]


def is_real(x):
    return x is not None and x.dtype.kind == "f"


def widened(inputs):
    return [x.astype(np.float64) if is_real(x) else x for x in inputs]


def slope(function, array, direction, step=1e-6):
    """A central difference, taken by moving `array` in place."""
    saved = array.copy()
    array[...] = saved + step * direction
    above = function()
    array[...] = saved - step * direction
    below = function()
    array[...] = saved
    return (above - below) / (2 * step)


def directions(random, shape):
    """A few single elements, and then all at once."""
    size = int(np.prod(shape))
    for index in random.permutation(size)[:6]:
        yield (np.arange(size) == index).reshape(shape)
    yield random.standard_normal(shape) / np.sqrt(size)


def test_every_kind_of_layer_has_a_case(e, monkeypatch):
    called, create = set(), Executor.create
    monkeypatch.setattr(e, "create", lambda name, *a: called.add(name) or create(e, name, *a))
    for case in CASES.values():
        case.make(e)
    assert called == {name for name, (_, p) in PROTOTYPES.items() if p.get("layer") == "int64_t*"}


def test_names_shapes_and_dtypes(e, case):
    arrays = case.make(e).arrays()
    assert {name: array.shape for name, array in arrays.items()} == case.shapes
    for name, array in arrays.items():
        assert array.dtype == (np.int64 if name == "num_batches_tracked" else np.float32)


@pytest.mark.parametrize("recorded", [False, True], ids=["now", "tape"])
def test_forward(e, case, random, recorded):
    layer, inputs = prepared(e, case, random), case.draw_inputs(random)
    expected = expected_results(case, in_float64(layer.arrays()), widened(inputs))
    if recorded:
        tape = e.tape()
        results = [tape.keep(y) for y in layer.forward(*inputs, tape=tape, results=len(expected))]
        tape.run()
    else:
        results = layer.forward(*inputs, results=len(expected))
    for result, want in zip(results, expected, strict=True):
        assert result.dtype == "float32"
        assert_near(result.numpy(), want)


def test_gradients(e, case, random):
    layer, inputs = prepared(e, case, random), case.draw_inputs(random)
    parameters, wide = in_float64(layer.arrays()), widened(inputs)
    weights = [normal(random, *y.shape) for y in expected_results(case, parameters, wide)]

    def reference_loss():
        results = expected_results(case, parameters, wide)
        return sum(np.sum(y * w) for y, w in zip(results, weights, strict=True))

    state, tape = layer.state(), e.tape()
    tensors = [None if x is None else e.tensor(x) for x in inputs]
    variables = {name: (state[name], p) for name, p in parameters.items() if name not in BUFFERS}
    variables |= {f"input {i}": (tensors[i], x) for i, x in enumerate(wide) if is_real(x)}
    loss = e.tensor(np.float32(0))
    for y, w in zip(layer.forward(*tensors, tape=tape, results=len(weights)), weights, strict=True):
        loss = tape.apply("add", loss, tape.apply("sum", tape.apply("multiply", y, w)))
    kept = [tape.keep(g) for g in tape.gradients(loss, [t for t, _ in variables.values()])]
    tape.run()

    for (name, (_, array)), tensor in zip(variables.items(), kept, strict=True):
        gradient = tensor.numpy()
        assert gradient.shape == array.shape, name
        tolerance = 2e-5 * max(float(np.abs(gradient).max()), 1e-3)
        for direction in directions(random, array.shape):
            expected = slope(reference_loss, array, direction)
            assert np.sum(gradient * direction) == pytest.approx(expected, abs=tolerance), name
