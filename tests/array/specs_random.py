"""References and cases for the ops that draw random numbers."""

import math

import numpy as np

import philox
from dtypes import EVERY, REALS
from spec import RANK_8, SEED, TESTED, Case, Spec, X

SHAPES = [(3, 5), (), (0, 2), (67,), RANK_8, (4 * philox.STREAMS + 1001,)]


def uniform(dtype, shape, low=0, high=1):
    draws = philox.uniform(SEED, dtype, math.prod(shape)).astype(np.float64)
    return low + (high - low) * draws.reshape(shape)


def normal(dtype, shape, mean=0, std=1):
    return mean + std * philox.normal(SEED, dtype, math.prod(shape)).reshape(shape)


def permutation(count):
    order = list(range(count))
    for i, draw in enumerate(philox.uniform(SEED, "float64", count)):
        j = min(int(draw * (i + 1)), i)
        order[i], order[j] = order[j], order[i]
    return np.array(order, np.int64)


def dropout(x, rate=0.5):
    return np.where(uniform("float32", x.shape) > rate, x / np.float64(1 - rate), 0)


def draws(reference, tolerance, **attributes):
    cases = [Case(dtype=TESTED, shape=shape) for shape in SHAPES]
    cases.append(Case(dtype=TESTED, shape=(37,), **attributes))
    return Spec(reference, REALS, cases, tolerance, cancels=True)


DROPOUTS = [Case(X(shape)) for shape in SHAPES]
DROPOUTS += [Case(X((5, 37)), rate=rate) for rate in (0, 0.1, 0.9, 1)]

SPECS = {
    "random_uniform": draws(uniform, 2, low=-3, high=0.5),
    "random_normal": draws(normal, 8, mean=-3, std=0.3),
    "random_permutation": Spec(permutation, EVERY, [Case(count=n) for n in (9, 0, 1, 2, 1001)]),
    "dropout": Spec(dropout, REALS, DROPOUTS, 1.5),
}
