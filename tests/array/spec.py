"""How an op's reference and its cases are written down."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from capstan_ctypes import numpy_dtype
from dtypes import COMPLEXES, INTEGERS, floating, is_double, promote

SEED = 0x1234_5678_9ABC  # of the executor's generator, before each use of an op
TESTED = "the dtype under test"  # as the value of a `dtype` attribute
LARGE = 50_000  # elements, from which threads may share a case
RANK_8 = (2, 1, 2, 3, 2, 1, 2, 3)


@dataclass(frozen=True)
class X:
    """An input in the dtype under test.

    Floats are exact in float32, and spread evenly so that none tie. Integers span `scale` times
    the range. With `among`, the elements are drawn from those values instead.
    """

    shape: tuple[int, ...]
    low: float = -2
    high: float = 2
    among: tuple[float, ...] = ()
    scale: int = 4

    def make(self, dtype, rng):
        def spread():
            count = math.prod(self.shape)
            places = (rng.permutation(count) + rng.uniform(0.25, 0.75, count)) / max(count, 1)
            return (self.low + places * (self.high - self.low)).astype(np.float32)

        values = rng.choice(self.among, math.prod(self.shape)) if self.among else spread()
        if dtype in COMPLEXES:
            values = values * 1j if self.among else values + 1j * spread()
        elif dtype == "bool":
            values = values > (self.low + self.high) / 2
        elif dtype in INTEGERS:
            values = np.rint(values * (1 if self.among else self.scale)).astype(np.int64)
            values = np.abs(values) if dtype == "uint8" else values
        return values.astype(numpy_dtype(dtype)).reshape(self.shape)


class Case:
    """Each input is an X, an array that is used as it is, or None."""

    def __init__(self, *inputs, **attributes):
        self.inputs = inputs
        self.attributes = attributes
        shapes = [x.shape for x in inputs if x is not None] + [attributes.get("shape", ())]
        self.size = max(abs(math.prod(shape)) for shape in shapes)

    def make(self, dtype, later_dtype=None):
        """Every X but the first gets `later_dtype`, if there is one."""
        rng = np.random.default_rng(self.size)
        typed = [i for i, x in enumerate(self.inputs) if isinstance(x, X)]
        inputs = list(self.inputs)
        for i in typed:
            inputs[i] = inputs[i].make(dtype if i == typed[0] else later_dtype or dtype, rng)
        attributes = {k: dtype if v is TESTED else v for k, v in self.attributes.items()}
        return Use(inputs, attributes, typed, dtype)


@dataclass(frozen=True)
class Use:
    """A case with its data."""

    inputs: list
    attributes: dict
    typed: list[int]  # which inputs were an X
    dtype: str

    def __str__(self):
        inputs = [None if x is None else f"{x.dtype}{list(x.shape)}" for x in self.inputs]
        return f"{inputs} {self.attributes}"


@dataclass(frozen=True)
class Spec:
    """What an op does.

    The reference gets the promoted inputs, with floats in double precision, and its floating-point
    results stand for the promoted precision. An error may be `tolerance` epsilons of the result.
    """

    reference: Callable
    takes: tuple[str, ...]  # every other dtype must be refused
    cases: list[Case]  # the first is small, and is also used for promotion and refusals
    tolerance: float = 0
    floats: bool = False  # integers and booleans become float32
    cancels: bool = False  # errors are relative to the largest result, or to 1 if that is more
    raw: bool = False  # the reference works in the dtypes themselves

    def expected(self, use):
        """Each result, as its dtype and its values."""
        dtype = promote(*[use.inputs[i].dtype.name for i in use.typed] or [use.dtype])
        dtype = floating(dtype) if self.floats else dtype
        inputs = list(use.inputs)
        for i in use.typed:
            inputs[i] = inputs[i].astype(numpy_dtype(dtype), order="C")
            if inputs[i].dtype.kind in "fc" and not self.raw:
                inputs[i] = inputs[i].astype(np.promote_types(dtype, np.float64))
        results = self.reference(*inputs, **use.attributes)
        results = [np.asarray(y) for y in (results if isinstance(results, list) else [results])]
        single = {"float64": "float32", "complex128": "complex64"}
        names = {} if self.raw or is_double(dtype) else single
        return [(names.get(y.dtype.name, y.dtype.name), y) for y in results]


def uses_of(spec):
    """Large cases take one dtype of each size in bytes."""
    for case, dtype in itertools.product(spec.cases, spec.takes):
        small_only = ("bool", "complex64", "bfloat16", *(("int32", "int64") * spec.floats))
        if case.size < LARGE or dtype not in small_only:
            yield case.make(dtype)


def indices(shape, low, high, dtype=np.int64):
    return np.random.default_rng(high).integers(low, high, shape).astype(dtype)


def flags(shape):
    return indices(shape, 0, 3) > 0
