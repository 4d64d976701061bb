"""References and cases for the ops that create, move and index elements."""

import math

import numpy as np

from capstan_ctypes import numpy_dtype
from dtypes import COMPUTABLE, EVERY, NUMBERS, ORDERED
from spec import RANK_8, TESTED, Case, Spec, X, indices

END, START = 2**63 - 1, -(2**63)
BIG = (259, 271)


def moves(reference, *cases, takes=EVERY):
    return Spec(reference, takes, list(cases), raw=True)


def flatten(x, first=1):
    return x.reshape(*x.shape[:first], math.prod(x.shape[first:]))


def sliced(x, bounds=()):
    return x[(*(slice(*bounds[i : i + 3]) for i in range(0, len(bounds), 3)), ...)]


def pad(x, widths=(), value=0):
    before, after = (list(widths[i::2]) + [0] * (x.ndim - len(widths) // 2) for i in (0, 1))
    y = np.full([sum(parts) for parts in zip(before, x.shape, after, strict=True)], value, x.dtype)
    y[tuple(slice(b, b + n) for b, n in zip(before, x.shape, strict=True))] = x
    return y


def scatter_add(x, places, updates, axis=0):
    y = x.copy()
    np.add.at(y, (slice(None),) * (axis % x.ndim) + (places,), updates)
    return y


def arange(dtype, start, stop, step=1):
    return (start + step * np.arange(max(0, math.ceil((stop - start) / step)))).astype(dtype)


TRIANGLES = [Case(X((3, 5))), Case(X((0, 3))), Case(X(RANK_8)), Case(X(BIG), k=7)]
TRIANGLES += [Case(X((2, 19, 17)), k=k) for k in (-30, -2, 1, 30)]
# Evenly spaced indices, and some whose ends alone look so.
PROGRESSIONS = [np.arange(1, 99, 3), np.arange(98, 0, -2), np.full(35, 7), np.array([0, 1, 9, 3])]

SPECS = {
    "full": moves(
        lambda dtype, shape=(), value=0: np.full(shape, value, numpy_dtype(dtype)),
        *(Case(dtype=TESTED, shape=s, value=3) for s in [(3, 5), (), (0, 2), (67,), RANK_8, BIG]),
        Case(dtype=TESTED, shape=(4,)),
        Case(dtype=TESTED),
    ),
    "arange": moves(
        arange,
        Case(dtype=TESTED, start=0, stop=67),
        Case(dtype=TESTED, start=3, stop=200, step=7),
        Case(dtype=TESTED, start=100, stop=1.5, step=-3),
        Case(dtype=TESTED, start=5, stop=5),
        Case(dtype=TESTED, start=5, stop=0),
        takes=ORDERED,
    ),
    "eye": moves(
        lambda dtype, rows, cols, k=0: np.eye(rows, cols, k).astype(numpy_dtype(dtype)),
        Case(dtype=TESTED, rows=3, cols=5),
        Case(dtype=TESTED, rows=0, cols=5),
        *(Case(dtype=TESTED, rows=19, cols=17, k=k) for k in (-30, -2, 1, 30)),
    ),
    "astype": moves(
        lambda x, dtype: x.astype(numpy_dtype(dtype)),
        Case(X((3, 5)), dtype=TESTED),
        *(Case(X(s), dtype=d) for s in [(), (0,), RANK_8, BIG] for d in ("complex64", "bool")),
    ),
    "stop_gradient": moves(lambda x: x, *(Case(X(s)) for s in [(3, 5), (), (0,), RANK_8, BIG])),
    "tril": moves(np.tril, *TRIANGLES, takes=COMPUTABLE),
    "triu": moves(np.triu, *TRIANGLES, takes=COMPUTABLE),
    "reshape": moves(
        lambda x, shape=(): x.reshape(shape),
        Case(X((3, 4)), shape=(2, 6)),
        Case(X((3, 4, 5)), shape=(-1, 5)),
        Case(X((3, 4, 6)), shape=(3, 2, -1, 3)),
        Case(X((1, 1))),
        Case(X(()), shape=(1,) * 8),
        Case(X((0, 3)), shape=(5, 0)),
        Case(X((0, 3)), shape=(-1, 2)),
        Case(X(RANK_8), shape=(-1,)),
        Case(X(BIG), shape=BIG[::-1]),
    ),
    "flatten": moves(
        flatten,
        Case(X((2, 3, 4))),
        Case(X((0, 3, 4))),
        *(Case(X(RANK_8), first=first) for first in (0, 3, -1)),
    ),
    "expand_dims": moves(
        lambda x, axis=0: np.expand_dims(x, axis),
        Case(X((3, 5))),
        Case(X(()), axis=-1),
        Case(X((0, 2)), axis=2),
        Case(X(RANK_8[1:]), axis=-3),
    ),
    "squeeze": moves(
        lambda x, axes=None: np.squeeze(x, axes),
        Case(X((3, 1, 5))),
        Case(X(())),
        Case(X((1, 0, 1)), axes=(-1,)),
        Case(X(RANK_8), axes=(5, 1)),
    ),
    "permute_dims": moves(
        lambda x, axes=(): x.transpose(axes),
        Case(X((3, 5)), axes=(1, 0)),
        Case(X(())),
        Case(X((2, 0, 3)), axes=(2, 0, 1)),
        *(Case(X((3, 17, 19)), axes=a) for a in [(0, 1, 2), (1, 0, 2), (-1, 0, 1), (2, 1, 0)]),
        Case(X(RANK_8), axes=(7, 2, 0, 5, 3, 1, 6, 4)),
        Case(X((5, 7, 45, 47)), axes=(0, 2, 3, 1)),
    ),
    "matrix_transpose": moves(
        lambda x: x.swapaxes(-1, -2),
        *(Case(X(s)) for s in [(3, 5), (0, 2), (1, 9), (2, 33, 17), RANK_8, BIG]),
    ),
    "broadcast_to": moves(
        lambda x, shape=(): np.broadcast_to(x, shape),
        Case(X((3, 1)), shape=(2, 3, 19)),
        Case(X(())),
        Case(X(()), shape=(67,)),
        Case(X((1, 3)), shape=(0, 3)),
        Case(X((2, 1, 2, 1, 1, 3)), shape=RANK_8),
        Case(X((271,)), shape=BIG),
        Case(X((259, 1)), shape=BIG),
    ),
    "slice": moves(
        sliced,
        Case(X((4, 5)), bounds=(1, 3, 1)),
        Case(X(())),
        Case(X((0, 3)), bounds=(0, END, 2, END, START, -1)),
        *(
            Case(X((3, 37)), bounds=(0, END, 1, *bounds))
            for bounds in [
                *[(2, -3, 1), (-30, 99, 3), (5, 5, 1), (9, 2, 1), (START, END, END)],
                *[(END, START, -1), (-2, 3, -4), (2, 9, -1), (END, START, START), (-99, 0, -1)],
            ]
        ),
        Case(X(RANK_8), bounds=(END, START, -1) * 4 + (0, END, 2) * 4),
        *(Case(X((2, 301)), bounds=(0, END, 1, 1, END, step)) for step in (2, 3, 4, 5, -2)),
        Case(X((400, 600)), bounds=(3, -3, 1, 1, END, 2)),
    ),
    "flip": moves(
        lambda x, axes=None: np.flip(x, axes),
        *(Case(X(s)) for s in [(3, 5), (), (0, 2), (67,), RANK_8]),
        Case(X((3, 4, 19)), axes=(-1, 0)),
        *(Case(X((2, 3, 1, 5, 3)), axes=axes) for axes in [(1, 3), (1, 2, 3), (0, 4), (2,)]),
        *(Case(X((2, 5, width)), axes=(1,)) for width in (2, 3, 7, 17, 33, 65, 1100)),
        *(Case(X((2, 37, width)), axes=(1,)) for width in range(2, 10)),
        *(Case(X(BIG), axes=axes) for axes in [(0,), (1,), (0, 1)]),
        Case(X((2, 16_387, 2)), axes=(1,)),
    ),
    "pad": moves(
        pad,
        Case(X((3, 5)), widths=(1, 2, 0, 3)),
        Case(X(())),
        Case(X((0, 2)), widths=(2, 1), value=1),
        Case(X((3, 17, 2)), widths=(0, 0, 19, 0), value=7),
        Case(X(RANK_8), widths=(0, 1, 1, 0) * 4, value=2),
        Case(X(BIG), widths=(1, 1, 2, 2)),
    ),
    "concat": moves(
        lambda *xs, axis=0: np.concatenate(xs, axis),
        Case(X((3, 5)), X((2, 5))),
        Case(X((4,))),
        Case(X((0, 3)), X((0, 2)), axis=1),
        Case(X((3, 17)), X((3, 0)), X((3, 1)), X((3, 33)), axis=-1),
        Case(*(X((2, i % 3, 2)) for i in range(40)), axis=1),
        Case(X(RANK_8), X(RANK_8), axis=5),
        *(Case(X(BIG), X(BIG), axis=axis) for axis in (0, 1)),
    ),
    "split": moves(
        lambda x, axis, sizes: np.split(x, np.cumsum(sizes)[:-1], axis),
        Case(X((3, 5)), axis=1, sizes=(2, 3)),
        Case(X((4,)), axis=0, sizes=(4,)),
        Case(X((0, 3)), axis=0, sizes=(0, 0)),
        Case(X((2, 37, 3)), axis=-2, sizes=(17, 0, 1, 19)),
        Case(X(RANK_8), axis=3, sizes=(1, 2)),
        Case(X(BIG), axis=1, sizes=(200, 71)),
    ),
    "stack": moves(
        lambda *xs, axis=0: np.stack(xs, axis),
        Case(X((3, 5)), X((3, 5))),
        Case(X(()), X(()), X(())),
        Case(X((0,)), axis=1),
        Case(X((3, 19)), X((3, 19)), X((3, 19)), axis=-1),
        *(Case(*[X((2, 67))] * count, axis=-1) for count in (2, 4, 5, 6)),
        Case(X(RANK_8[1:]), X(RANK_8[1:]), axis=4),
        *(Case(X(BIG), X(BIG), axis=axis) for axis in (1, 2)),
    ),
    "unstack": moves(
        lambda x, axis=0: list(np.moveaxis(x, axis, 0)),
        *(Case(X(s)) for s in [(3, 5), (4,), (0, 2), (2, 0)]),
        Case(X(RANK_8), axis=-1),
        Case(X((259, 2, 135)), axis=1),
    ),
    "take": moves(
        lambda x, places, axis=0: np.take(x, places, axis),
        Case(X((5, 3)), indices((7,), -5, 5)),
        Case(X((5,)), indices((), 0, 5)),
        Case(X((5, 3)), indices((0,), 0, 5)),
        Case(X((0, 3)), indices((4,), 0, 3), axis=1),
        Case(X((3, 37)), indices((2, 19), -37, 37, np.int32), axis=-1),
        Case(X((2, 200, 17)), indices((9,), 0, 200, np.uint8), axis=1),
        *(Case(X((3, 99, width)), places, axis=1) for places in PROGRESSIONS for width in (1, 3)),
        Case(X(RANK_8), indices((4,), -3, 3), axis=3),
        *(Case(X(BIG), indices((300,), -259, 259), axis=axis) for axis in (0, 1)),
        Case(X((70_001,)), indices((70_003,), 0, 70_001)),
    ),
    "take_along_axis": moves(
        lambda x, places, axis=-1: np.take_along_axis(x, places, axis),
        Case(X((3, 5)), indices((3, 4), -5, 5)),
        Case(X((5,)), indices((0,), 0, 5)),
        Case(X((5, 19)), indices((7, 19), 0, 5, np.int32), axis=0),
        Case(X((3, 5, 1)), indices((1, 6, 4), 0, 5, np.uint8), axis=1),
        Case(X(RANK_8), indices(RANK_8, 0, 2), axis=2),
        *(Case(X(BIG), indices(BIG, -259, 259), axis=axis) for axis in (0, 1)),
    ),
    "scatter_add": Spec(
        scatter_add,
        NUMBERS,
        [
            Case(X((5, 3)), indices((7,), -5, 5), X((7, 3))),
            Case(X((5,)), indices((), 0, 5), X(())),
            Case(X((5, 3)), indices((0,), 0, 5), X((0, 3))),
            Case(X((3, 37)), indices((2, 19), -37, 37, np.int32), X((19,)), axis=-1),
            Case(X((2, 4, 17)), indices((9,), 0, 4, np.uint8), X(()), axis=1),
            Case(X(RANK_8), indices((3,), -3, 3), X(RANK_8), axis=3),
            Case(X((100, 271)), indices((259,), 0, 100), X(BIG)),
            Case(X((70_001,)), indices((70_003,), 0, 70_001), X((70_003,))),
            Case(X((20_001, 3)), indices((5003,), 0, 20_001), X((5003, 3))),
            Case(X((259, 100)), indices((271,), 0, 100), X(BIG), axis=1),
        ],
        8,
        cancels=True,
    ),
    "embedding": moves(
        lambda ids, weight: weight[ids],
        Case(indices((2, 4), 0, 5), X((5, 3))),
        Case(indices((), 0, 5, np.int32), X((5, 67))),
        Case(indices((0,), 0, 5), X((5, 3))),
        Case(indices(RANK_8[1:], 0, 200, np.uint8), X((200, 1))),
        Case(indices((8, 41), 0, 259), X(BIG)),
    ),
}
