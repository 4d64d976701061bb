"""Ways to hand an array to a tape. Inside one, a view is not copied, so ops meet its strides."""

from dataclasses import replace

import numpy as np


def plain(tape, x):
    return tape.executor.tensor(x)


def permuted(tape, x):
    return tape.apply("permute_dims", x.T, axes=range(x.ndim)[::-1])


def _cut_out(tape, x, step):
    ends = (0, x.ndim - 1)
    parts = [(1, 1 + n * step, step) if i in ends else (0, n, 1) for i, n in enumerate(x.shape)]
    surroundings = 99 if x.dtype.kind in "biu" else np.nan
    whole = np.full([stop + start for start, stop, _ in parts], surroundings, x.dtype)
    whole[tuple(slice(*part) for part in parts)] = x
    return tape.apply("slice", whole, bounds=[n for part in parts for n in part])


def inset(tape, x):
    return _cut_out(tape, x, 1)


def strided(tape, x):
    return _cut_out(tape, x, 2)


def broadcast(tape, x):
    """Keeps the repetition of an array from `repeated`."""
    seed = x[(*(slice(None) if stride else slice(1) for stride in x.strides), ...)]
    return tape.apply("broadcast_to", seed, shape=x.shape)


def repeated(use, axis):
    """The use with each input constant along its first (0) or last (-1) axis.

    Floats become eighths, whose sums are exact: a norm would magnify any rounding of the mean.
    """

    def eighths(x):
        return (np.ceil(x.view(x.real.dtype) * 8) / 8).view(x.dtype)

    def repeat(x):
        if x is None or x.size == 0 or x.ndim == 0:
            return x
        seed = np.take(x, [0], axis)
        return np.broadcast_to(eighths(seed) if x.dtype.kind in "fc" else seed, x.shape)

    return replace(use, inputs=[repeat(x) for x in use.inputs])
