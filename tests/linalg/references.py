"""A small use of each op of linear algebra, with what NumPy or SciPy make of it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import scipy.linalg

from residuals import adjoint, random, turned, wide

BATCH = (2, 3)


@dataclass
class Use:
    op: str
    shapes: list  # of each input after the batch; "positive" for a positive definite matrix
    reference: Callable  # of one index of the batch
    attributes: dict = field(default_factory=dict)
    differentiable: bool = False

    def __str__(self):
        return "-".join([self.op, *(f"{k}={v}" for k, v in self.attributes.items())])

    def inputs(self, dtype):
        def make(seed, shape):
            if shape == "positive":
                root = random((*BATCH, 4, 4), dtype, seed)
                return (root @ adjoint(root) + 4 * np.eye(4)).astype(dtype)
            if shape == "pivots":
                return np.tile(np.int32([2, 1, 3, 3]), (*BATCH, 1))
            return random((*BATCH, *shape) if shape else (), dtype, seed)

        return [make(*pair) for pair in enumerate(self.shapes)]

    def expected(self, inputs):
        def at(index):
            given = [x if x.ndim == 0 else x[index] for x in inputs]
            results = self.reference(*(x if x.dtype == np.int32 else wide(x) for x in given))
            return results if isinstance(results, tuple) else (results,)

        columns = zip(*map(at, np.ndindex(BATCH)), strict=True)
        return [np.reshape(ys, BATCH + np.shape(ys[0])) for ys in columns]


def phases(vectors):
    sizes = np.abs(vectors)
    first = np.argmax(sizes >= 0.8913 * sizes.max(0), 0)
    return np.sign(vectors[first, np.arange(len(first))]).conj()


def svd(a):
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    return u / phases(vh.T), s, vh * phases(vh.T)[:, None]


def eigh(a):
    w, v = np.linalg.eigh(a)
    return w, v * phases(v)


def eig(a):
    w, v = np.linalg.eig(a)
    order = np.argsort(w.real, kind="stable")
    return w[order] + 0j, (v * phases(v))[:, order] + 0j


def lstsq(a, b):
    x, _, rank, s = np.linalg.lstsq(a, b)
    return x, np.sum(np.abs(a @ x - b) ** 2, 0), rank, s


def lu_solve(lu, pivots, b):
    return scipy.linalg.lu_solve((lu, pivots), b)


def products():
    for op_a, op_b in ((0, 0), (1, 2), (2, 3), (3, 1)):
        ops = {"op_a": op_a, "op_b": op_b}
        a = (4, 3) if op_a in (1, 2) else (3, 4)
        b = (5, 4) if op_b in (1, 2) else (4, 5)

        def gemm(a, b, c, alpha, beta, ops=ops):
            return alpha * turned(a, ops["op_a"]) @ turned(b, ops["op_b"]) + beta * c

        def gemv(a, x, y, alpha, beta, op=op_a):
            return alpha * turned(a, op) @ x + beta * y

        def geam(a, b, alpha, beta, ops=ops):
            return alpha * turned(a, ops["op_a"]) + beta * turned(b, ops["op_b"])

        yield Use("gemm", [a, b, (3, 5), (), ()], gemm, ops, True)
        yield Use("gemv", [a, (4,), (3,), (), ()], gemv, {"op_a": op_a}, True)
        yield Use("geam", [a, (4, 3) if op_b in (1, 2) else (3, 4), (), ()], geam, ops, True)


def norms():
    for order in (2, 1, 0, 3, -1, np.inf, -np.inf):
        named = {"axes": [-1], "order": order}
        yield Use("vector_norm", [(7,)], lambda x, p=order: np.linalg.norm(x, p), named, True)
    for order in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf):
        named = {"fro": {}, "nuc": {"nuclear": 1}}.get(order, {"order": order})
        has_gradient = order not in ("nuc", 2, -2)
        yield Use(
            "matrix_norm", [(3, 4)], lambda a, p=order: np.linalg.norm(a, p), named, has_gradient
        )


SQUARE = ["positive"]
SYSTEM = ["positive", (4, 2)]
USES = [
    *products(),
    *norms(),
    Use("gemm", [(3, 4), (4, 5)], np.matmul),
    Use("dot", [(9,), (9,)], np.dot, {}, True),
    Use("dot", [(9,), (9,)], np.vdot, {"conjugate": 1}),
    Use("axpy", [(), (9,), (9,)], lambda alpha, x, y: alpha * x + y, {}, True),
    Use("scal", [(), (9,)], np.multiply, {}, True),
    Use("nrm2", [(9,)], np.linalg.norm, {}, True),
    Use("trsm", SYSTEM, lambda a, b: np.linalg.solve(np.tril(a), b), {}, True),
    Use("lu_factor", [(4, 4)], scipy.linalg.lu_factor),
    Use("lu", [(5, 3)], scipy.linalg.lu),
    Use("cholesky", SQUARE, np.linalg.cholesky, {}, True),
    Use("cholesky", SQUARE, lambda a: np.linalg.cholesky(a, upper=True), {"upper": 1}, True),
    Use("qr", [(5, 3)], lambda a: tuple(np.linalg.qr(a))),
    Use("qr_triangle", [(3, 5)], lambda a: np.linalg.qr(a, "r")),
    Use("svd", [(3, 5)], svd),
    Use("svdvals", [(5, 3)], np.linalg.svdvals),
    Use("eigh", SQUARE, eigh),
    Use("eigvalsh", SQUARE, np.linalg.eigvalsh),
    Use("eig", [(4, 4)], eig),
    Use("eigvals", [(4, 4)], lambda a: eig(a)[0]),
    Use("solve", SYSTEM, np.linalg.solve, {}, True),
    Use("lu_solve", ["positive", "pivots", (4, 2)], lu_solve, {}, True),
    Use("cholesky_solve", SYSTEM, lambda a, b: scipy.linalg.cho_solve((a, True), b), {}, True),
    Use("inv", SQUARE, np.linalg.inv, {}, True),
    Use("pinv", [(3, 6)], np.linalg.pinv),
    Use("lstsq", [(8, 3), (8, 2)], lstsq),
    Use("det", [(4, 4)], np.linalg.det, {}, True),
    Use("slogdet", SQUARE, lambda a: tuple(np.linalg.slogdet(a)), {}, True),
    Use("matrix_rank", [(3, 5)], np.linalg.matrix_rank),
    Use("cond", SQUARE, np.linalg.cond),
    Use("diagonal", [(3, 5)], lambda x: np.diagonal(x, 1), {"k": 1}, True),
    Use("trace", [(5, 4)], lambda x: np.trace(x, -2), {"k": -2}, True),
]
