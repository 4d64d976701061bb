"""References and cases for reductions, running sums and sorting."""

import math

import numpy as np

from dtypes import COMPARABLE, COMPUTABLE
from spec import RANK_8, Case, Spec, X

# A shape and the axes to reduce.
FILLED = [
    ((3, 5), (1,)),
    ((), ()),
    ((1,), ()),
    ((67,), (0,)),
    ((5, 35), ()),
    ((35, 19), (0,)),
    ((19, 35), (-1,)),
    ((0, 3), (1,)),
    ((4, 1, 3), (1,)),
    ((3, 4, 18), (1,)),
    ((3, 4, 18), (2, 0)),
    ((3, 4, 18), (0, 1)),
    ((2, 3, 2, 3, 2), (1, 3)),
    (RANK_8, (0, 3, -2)),
    ((70_001,), ()),
    ((2, 40_003), (1,)),
    ((3001, 23), (0,)),
    ((259, 271), (1,)),
    ((2, 1031, 35), (1,)),
    ((9, 5, 1601), (0, 2)),
]
EMPTY = [((0,), ()), ((3, 0), (1,)), ((0, 3), (0,)), ((2, 0, 3), (0, 1))]
# A shape and one axis.
ALONG = [
    ((3, 5), -1),
    ((1,), 0),
    ((0,), 0),
    ((3, 0), 0),
    ((0, 3), 0),
    ((67,), 0),
    ((35, 19), 0),
    ((3, 18, 4), 1),
    (RANK_8, 3),
    ((70_001,), 0),
    ((259, 271), 0),
    ((259, 271), 1),
]


def reduction(function, takes, tolerance=0, uses=FILLED + EMPTY, more=(), among=(), **options):
    def reference(x, keepdims=0, axes=(), **rest):
        """The function reduces the last axis, on which NumPy sums pairwise."""
        reduced = sorted(axis % x.ndim for axis in axes) or list(range(x.ndim))
        kept = [axis for axis in range(x.ndim) if axis not in reduced]
        length = math.prod(x.shape[axis] for axis in reduced)
        rows = x.transpose(kept + reduced).reshape([x.shape[axis] for axis in kept] + [length])
        y = function(np.ascontiguousarray(rows), axis=-1, **rest)
        return np.expand_dims(y, tuple(reduced)) if keepdims else y

    cases = [
        Case(X(shape, -1, 2, among if math.prod(shape) > 70 else ()), keepdims=i % 2, axes=axes)
        for i, (shape, axes) in enumerate(uses)
    ]
    cases += [Case(X((4, 3))), *more]
    return Spec(reference, takes, cases, tolerance, cancels=tolerance > 0, **options)


def accumulating(function):
    def reference(x, axis=-1):
        if x.dtype.kind in "biu":
            return function(x, axis=axis, dtype=np.int64)
        return function(x, axis=axis, dtype=np.promote_types(x.dtype, "g")).astype(x.dtype)

    return reference


def var(x, axis, correction=0):
    freedom = x.shape[axis] - correction
    return np.var(x, axis, ddof=correction) if freedom > 0 else np.full(x.shape[:-1], np.nan)


def median(x, axis):
    return np.median(x, axis) if x.size else np.full(x.shape[:-1], np.nan)


def argsort(x, axis=-1, descending=0):
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def sort(x, axis=-1, descending=0):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)


def top_k(x, k, axis=-1, largest=1):
    places = np.take(argsort(x, axis, largest), np.arange(k), axis)
    return [np.take_along_axis(x, places, axis), places]


CORRECTED = [Case(X((4, 7)), axes=(1,), correction=c) for c in (1, 2.5, 7, 8)]
# Long products stay finite, and long runs of flags are not all decided by their first few.
UNITS = (1, -1) * 2000 + (2,)
WITH_ZEROS = [Case(X((40, 4), among=(0, 1.5, -2, 3)), axes=(1,))]
SORTS = [Case(X((4, 6)))]
SORTS += [Case(X(shape), axis=axis, descending=d) for shape, axis in ALONG for d in (0, 1)]
TOPS = [Case(X((4, 6)), k=2), Case(X((4, 6)), k=0), Case(X((4, 6)), k=6), Case(X((4, 600)), k=1)]
TOPS += [
    Case(X(shape), k=min(k, shape[axis]), axis=axis, largest=largest)
    for shape, axis in ALONG
    for k, largest in ((3, 1), (150, 0))
]
SCANS = [Case(X((4, 6)))] + [Case(X(shape, -1, 2), axis=axis) for shape, axis in ALONG]

SPECS = {
    "sum": reduction(accumulating(np.sum), COMPUTABLE, 8),
    "prod": reduction(accumulating(np.prod), COMPUTABLE, 16, more=WITH_ZEROS, among=UNITS),
    "min": reduction(np.min, COMPARABLE, uses=FILLED),
    "max": reduction(np.max, COMPARABLE, uses=FILLED),
    "mean": reduction(np.mean, COMPUTABLE, 8, floats=True),
    "var": reduction(var, COMPARABLE, 8, more=CORRECTED, floats=True),
    "std": reduction(
        lambda x, **rest: np.sqrt(var(x, **rest)), COMPARABLE, 8, more=CORRECTED, floats=True
    ),
    "median": reduction(median, COMPARABLE, 0.5, floats=True),
    "argmax": reduction(np.argmax, COMPARABLE, uses=FILLED),
    "argmin": reduction(np.argmin, COMPARABLE, uses=FILLED),
    "any": reduction(np.any, COMPUTABLE, among=(0,) * 200 + (1,)),
    "all": reduction(np.all, COMPUTABLE, among=(1,) * 200 + (0,)),
    "cumulative_sum": Spec(accumulating(np.cumsum), COMPUTABLE, SCANS, 16, cancels=True),
    "sort": Spec(sort, COMPARABLE, SORTS),
    "argsort": Spec(argsort, COMPARABLE, SORTS),
    "top_k": Spec(top_k, COMPARABLE, TOPS),
}
