"""Small models and data that the tests share."""

import numpy as np

from model_api import Layer


def normal(random, *shape):
    return random.standard_normal(shape).astype(np.float32)


def regression(random, count=8):
    """Inputs and targets for the models below."""
    return normal(random, count, 3), normal(random, count, 2)


def mlp(e, hidden=5):
    first, second = Layer(e, "linear", 3, hidden, True), Layer(e, "linear", hidden, 2, True)
    return Layer.sequential(e, first, Layer.op(e, "tanh"), second)


def stateful_mlp(e):
    """Training it draws random numbers and changes buffers."""
    return Layer.sequential(
        e,
        Layer(e, "linear", 3, 16, False),
        Layer(e, "batch_norm", 16, 1e-5, 0.1),
        Layer.op(e, "gelu"),
        Layer(e, "dropout", 0.3),
        Layer(e, "linear", 16, 2, True),
    )
