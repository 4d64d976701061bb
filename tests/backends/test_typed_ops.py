"""Each typed op and its gradient on a device, against the CPU.

All of an op's cases go on one tape, which makes their kernels one module to build.
"""

import itertools

import numpy as np
import pytest

import views
from checks import assert_close
from running import apply, run, weighted_loss
from spec import uses_of
from specs import OPS, SPECS, defined, has_gradient

VIEWS = (views.plain, views.permuted, views.plain, views.strided, views.plain, views.inset)
# A gradient may be this many epsilons of its largest element from the CPU's.
GRADIENT_EPSILONS = 64


def results_of(executor, name, uses):
    tape = executor.tape()
    kept = []
    for use, view in zip(uses, itertools.cycle(VIEWS)):
        inputs = [None if x is None else view(tape, x) for x in use.inputs]
        kept += [(use, tape.keep(y)) for y in apply(executor, name, inputs, use, tape)]
    return finish(tape, kept)


def gradients_of(executor, name, uses):
    tape = executor.tape()
    kept = []
    for use in uses:
        inputs = [None if x is None else executor.tensor(x) for x in use.inputs]
        loss = weighted_loss(tape, use, apply(executor, name, inputs, use, tape))
        kept += [(use, tape.keep(g)) for g in tape.gradients(loss, [inputs[i] for i in use.typed])]
    return finish(tape, kept)


def finish(tape, kept):
    uses, tensors = zip(*kept, strict=True)
    results = run(tape, tensors)
    for handle in (tape, *tensors):
        handle.free()
    return zip(uses, results, strict=True)


@pytest.mark.parametrize("name", OPS)
def test_results(name, device, cpu):
    spec = SPECS[name]
    uses = list(uses_of(spec))
    for (use, y), (_, expected) in zip(
        results_of(device, name, uses), results_of(cpu, name, uses), strict=True
    ):
        assert y.dtype == expected.dtype
        # Each side is within the op's tolerance of the truth.
        assert_close(y, expected, 2 * spec.tolerance, spec.cancels, f"{name} {use}")


@pytest.mark.parametrize("name", [name for name in OPS if has_gradient(name)])
def test_gradients(name, device, cpu):
    cases = [case for case in SPECS[name].cases if defined(name, case.make("float64"))]
    uses = [case.make("float32") for case in cases] + [cases[0].make("float64")]
    for (use, g), (_, expected) in zip(
        gradients_of(device, name, uses), gradients_of(cpu, name, uses), strict=True
    ):
        assert_close(g, expected, GRADIENT_EPSILONS, cancels=True, context=f"{name} {use}")


def test_a_long_sum_loses_nothing(device):
    ones = device.apply("full", dtype="float32", shape=[20_000_000], value=1)
    assert device.apply("sum", ones).numpy() == np.float32(20_000_000)
    assert device.apply("cumulative_sum", ones).numpy()[-1] == np.float32(20_000_000)


def test_nan_large_logits_and_a_large_mean(device):
    tape, with_nan = device.tape(), [2, np.nan, 9]
    cases = [
        ("relu", with_nan, {}, with_nan),
        ("max", with_nan, {}, np.nan),
        ("argmax", with_nan, {}, 1),
        ("softmax", [[1000, 1001], [0, 0]], {}, [[0.26894142, 0.73105858], [0.5, 0.5]]),
        ("layer_norm", [50000, 50001, 50002, 50003], {"eps": 0}, np.arange(-3, 4, 2) / 5**0.5),
    ]
    kept = [tape.keep(tape.apply(op, np.float32(x), **named)) for op, x, named, _ in cases]
    for y, (op, _, _, expected) in zip(run(tape, kept), cases, strict=True):
        assert_close(y, expected, 4, context=op)
