"""New layers draw their parameters from PyTorch's distributions."""

import numpy as np
import pytest
from scipy import stats

from capstan_ctypes import Executor
from checks import assert_same_bits, changed
from layer_cases import CASES, attention, batch_norm, convolution, encoder, linear, maker, recurrent
from samples import mlp


def within(bound):
    return stats.uniform(-bound, 2 * bound)


def by_fan_in(count):
    return within(count**-0.5)


ATTENTION = {"in_proj_weight": within((6 / (4 * 256)) ** 0.5), "out_proj.weight": by_fan_in(256)}
ATTENTION |= {"in_proj_bias": 0, "out_proj.bias": 0}
ENCODER = {"linear1": by_fan_in(256), "linear2": by_fan_in(513)}
ENCODER |= {"norm1.weight": 1, "norm1.bias": 0, "norm2.weight": 1, "norm2.bias": 0}
BATCH_NORM = {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1, "num_batches": 0}

# For each tensor, by a part of its name: a distribution or a constant.
EXPECTED = {
    "linear": (linear((50,), 400).make, {"": by_fan_in(50)}),
    "conv1d": (convolution((1, 8, 9), 400, (5,), (1,), (0,), (1,), 2).make, {"": by_fan_in(20)}),
    "conv2d": (convolution((1, 8, 9, 9), 400, (3, 2), groups=4).make, {"": by_fan_in(12)}),
    "embedding": (maker("embedding", 100, 200), {"": stats.norm()}),
    "batch_norm": (batch_norm((1, 5), True).make, BATCH_NORM),
    "layer_norm": (CASES["layer_norm"].make, {"weight": 1, "bias": 0}),
    "rms_norm": (CASES["rms_norm"].make, {"weight": 1}),
    "lstm": (recurrent("lstm", (1, 7), 80, 2, True).make, {"": by_fan_in(80)}),
    "gru": (recurrent("gru", (1, 7), 100, 2, True).make, {"": by_fan_in(100)}),
    "attention": (attention((1, 256)).make, ATTENTION),
    "encoder": (encoder((1, 256)).make, ATTENTION | ENCODER),
}


@pytest.mark.parametrize("kind", EXPECTED)
def test_distribution(e, kind):
    make, expected = EXPECTED[kind]
    for name, array in make(e).arrays().items():
        (want,) = (value for part, value in expected.items() if part in name)
        if isinstance(want, int):
            assert np.all(array == want), name
        else:
            assert stats.kstest(array.ravel(), want.cdf).pvalue > 1e-4, name
            assert np.abs(array).max() <= np.float32(want.support()[1]), name


def test_no_two_parameters_start_alike(e):
    arrays = EXPECTED["lstm"][0](e).arrays()
    assert len({array.ravel()[:8].tobytes() for array in arrays.values()}) == len(arrays)


def test_the_seed_decides_the_weights(e):
    first, second = mlp(e).arrays(), mlp(e).arrays()
    assert changed(first, second) == first.keys()
    with Executor() as other:
        assert_same_bits(mlp(other).arrays(), first)
    e.seed(1)
    assert changed(first, mlp(e).arrays()) == first.keys()
    e.seed(0)
    assert_same_bits(mlp(e).arrays(), first)
