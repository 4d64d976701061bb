"""Random programs of ops, assignments and gradients, each with the results that NumPy gives."""

import math
from dataclasses import dataclass

import numpy as np

from specs import SPECS

BOUND = 8  # on magnitudes, so that rounding errors stay small
COMPLEX_STEP = 1e-30
# Each reference must extend analytically to complex numbers, which gives exact derivatives.
REFERENCES = {name: spec.reference for name, spec in SPECS.items()} | {
    "relu": lambda x: np.where(x.real > 0, x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softmax": lambda x, axis: np.exp(x) / np.exp(x).sum(axis, keepdims=True),
}


@dataclass(frozen=True)
class Step:
    """An op, "assign" (target, source) or "keep". Numbers count the tensors, then the results."""

    op: str
    operands: list[int]
    attributes: dict


def evaluate(step, arrays):
    results = REFERENCES[step.op](*(arrays[i] for i in step.operands), **step.attributes)
    return [np.array(y) for y in (results if isinstance(results, list) else [results])]


def weighted_loss(arrays, terms):
    return sum(np.mean(np.sin(arrays[i])) for i in terms)


class Program:
    """`forward` only reads the tensors. A loss over `terms` follows, then its gradient for each
    tensor as further results, and then `later`, which may also assign."""

    def __init__(self, seed, extents):
        self.rng = np.random.default_rng(seed)
        a, b = self.rng.choice(extents, 2)
        shapes = [(a, b), (a, b), (b, b), (b,), (a, 1), (2, a, b)]
        self.tensors = [self.rng.uniform(-1, 1, s).astype(np.float32).astype(float) for s in shapes]
        self.most_elements = 4 * max(x.size for x in self.tensors)
        self.arrays = list(self.tensors)
        self.forward = self.steps(12, assigns=False)
        self.terms = [len(self.arrays) - 1, self.pick(), self.pick()]
        self.arrays += [np.zeros_like(x) for x in self.tensors]
        self.later = self.steps(14, assigns=True)

    def slope(self, tensors, directions):
        arrays = [x + 1j * COMPLEX_STEP * d for x, d in zip(tensors, directions, strict=True)]
        for step in self.forward:
            arrays += evaluate(step, arrays) if step.op != "keep" else []
        return weighted_loss(arrays, self.terms).imag / COMPLEX_STEP

    def choose(self, options):
        return options[self.rng.integers(len(options))]

    def pick(self, fits=lambda x: True):
        """Favours recent results, which makes chains."""
        numbers = [i for i, x in enumerate(self.arrays) if fits(x)]
        return self.choose(numbers[-3:] if self.rng.random() < 0.5 else numbers)

    def steps(self, count, assigns):
        steps = []
        while len(steps) < count:
            if assigns and self.rng.random() < 0.35:
                steps += self.assignment()
                continue
            step = self.any_op()
            try:
                results = evaluate(step, self.arrays)
            except (ValueError, IndexError):  # the shapes do not fit
                continue
            if all(self.is_tame(y) for y in results):
                steps.append(step)
                self.arrays += results
                if self.rng.random() < 0.3:
                    steps.append(Step("keep", [self.pick()], {}))
        return steps

    def is_tame(self, y):
        return 0 < y.size <= self.most_elements and y.ndim <= 4 and np.abs(y).max() <= BOUND

    def assignment(self):
        target = int(self.rng.integers(len(self.tensors)))
        old = self.arrays[target]
        source = self.pick(lambda x: x.shape == old.shape)
        self.arrays[target] = self.arrays[source]
        steps = [Step("assign", [target, source], {})]
        if source < len(self.tensors) and self.rng.random() < 0.7:  # a swap
            back = Step("assign", [source, len(self.arrays)], {})
            steps = [Step("positive", [target], {}), *steps, back]
            self.arrays.append(old)
            self.arrays[source] = old
        return steps

    def any_op(self):
        first = self.pick()
        x = self.arrays[first]
        alike = self.pick(lambda y: y.shape == x.shape)
        options = [
            (self.choose(["tanh", "sin", "relu", "sigmoid", "negative", "square"]), [], {}),
            (self.choose(["add", "subtract", "multiply"]), [self.pick()], {}),
            (self.choose(["add", "subtract", "multiply"]), [alike], {}),
            ("reshape", [], {"shape": self.arrays[self.pick(lambda y: y.size == x.size)].shape}),
            ("broadcast_to", [], {"shape": self.arrays[self.pick()].shape}),
        ]
        if x.ndim:
            axis = int(self.rng.integers(x.ndim))
            cut = int(self.rng.integers(x.shape[axis] + 1))
            bounds = (0, math.prod(x.shape), 1) * axis + self.choose(
                [(0, cut, 1), (cut, x.size, 2), (cut, -x.size - 1, -1)]
            )
            along = {"axes": (axis,), "keepdims": int(self.rng.integers(2))}
            options += [
                ("matmul", [self.pick()], {}),
                ("matmul", [self.pick(lambda y: y is x or y.shape[-2:-1] == x.shape[-1:])], {}),
                ("permute_dims", [], {"axes": tuple(self.rng.permutation(x.ndim))}),
                (self.choose(["sum", "mean"]), [], along),
                (self.choose(["softmax", "cumulative_sum"]), [], {"axis": axis}),
                (self.choose(["concat", "stack"]), [alike], {"axis": axis}),
                ("split", [], {"axis": axis, "sizes": (cut, x.shape[axis] - cut)}),
                ("slice", [], {"bounds": bounds}),
                ("pad", [], {"widths": (0, 0) * axis + (1, 2)}),
            ]
        op, others, attributes = self.choose(options)
        return Step(op, [first, *others], attributes)
