"""References and cases for the ops that work element by element."""

import numpy as np
from scipy import special

from dtypes import BITS, COMPARABLE, COMPUTABLE, INTEGERS, NUMBERS, ORDERED, REALS
from spec import Case, Spec, X, flags

SHAPES = [
    (3, 5),
    (),
    (0,),
    (2, 0, 3),
    (1,),
    (67,),
    (3, 2, 17),
    (2, 1, 2, 1, 2, 1, 2, 3),
    (259, 271),
]
BROADCASTS = [
    ((4, 1), (19,)),
    ((), (35,)),
    ((5, 33), ()),
    ((5, 33), (5, 1)),
    ((2, 1, 3, 1), (4, 1, 5)),
    ((2, 1, 2, 1, 2, 1, 2, 1), (2, 1, 2, 1, 2, 1, 2)),
    ((0, 1), (1, 3)),
    ((259, 1), (271,)),
    ((701, 3), (3,)),
    ((701, 1), (701, 3)),
]


def unary(reference, takes, tolerance=0, domain=(-2, 2), variants=({},), **options):
    cases = [Case(X(shape, *domain), **variants[0]) for shape in SHAPES]
    cases += [Case(X((37,), *domain), **attributes) for attributes in variants[1:]]
    return Spec(reference, takes, cases, tolerance, **options)


def binary(reference, takes, tolerance=0, first=(-2, 2), second=(-2, 2), **options):
    pairs = [(shape, shape) for shape in SHAPES] + BROADCASTS
    cases = [Case(X(a, *first), X(b, *second)) for a, b in pairs]
    return Spec(reference, takes, cases, tolerance, **options)


def function(reference, domain=(-2, 2)):
    return unary(reference, COMPUTABLE, 4, domain, floats=True)


def activation(reference, tolerance=4, **options):
    return unary(reference, COMPARABLE, tolerance, (-4, 4), floats=True, **options)


def rounding(reference, takes=COMPARABLE):
    def rounded(x):
        if x.dtype.kind in "iu":
            return x
        return reference(x.astype(np.float64) if x.dtype == bool else x)

    return unary(rounded, takes, domain=(-9, 9))


def powers():
    """Squares and cubes have loops of their own."""
    spec = binary(power, NUMBERS, 8, first=(0.3, 3))
    spec.cases.extend(Case(X((3, 67)), np.array(n, np.uint8)) for n in (2, 3))
    return spec


def power(a, b):
    if a.dtype.kind not in "iu":
        return np.power(a, b)
    whole = np.power(a, np.where(b < 0, b & 1, b))
    return np.where((b < 0) & (a != 1) & (a != -1), 0, whole).astype(a.dtype)


def log1p(x):
    """NumPy's cancels for complex numbers near 0."""
    return (
        np.log(1 + x.astype(np.clongdouble)).astype(x.dtype) if x.dtype.kind == "c" else np.log1p(x)
    )


def sign(x):
    return np.where(x == 0, 0, x / np.hypot(x.real, x.imag)) if x.dtype.kind == "c" else np.sign(x)


def clip(x, low=None, high=None):
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def gelu_tanh(x):
    # 1 + tanh(u) is 2 * expit(2u), which does not cancel.
    return x * special.expit(2 * np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))


POSITIVE = (0.05, 5)
UNIT = (-0.95, 0.95)
CLIPS = [Case(X(a), X(b, -2, 0), X(a, -0.5, 2)) for a, b in [((3, 5), (5,)), *BROADCASTS]]
CLIPS += [Case(X((37,)), X(())), Case(X((37,)), None, X((37,))), Case(X((4,)))]
WHERES = [Case(flags(shape), X(shape), X(shape)) for shape in SHAPES]
WHERES += [Case(flags(a), X(b), X(a)) for a, b in BROADCASTS]

SPECS = {
    "add": binary(np.add, NUMBERS, 0.5),
    "subtract": binary(np.subtract, NUMBERS, 0.5),
    "multiply": binary(np.multiply, NUMBERS, 2),
    "divide": binary(np.divide, COMPUTABLE, 3, second=POSITIVE, floats=True),
    "floor_divide": binary(np.floor_divide, ORDERED, first=(-9, 9), second=(0.3, 3)),
    "remainder": binary(np.remainder, ORDERED, 0.5, first=(-9, 9), second=(0.3, 3)),
    "pow": powers(),
    "maximum": binary(np.maximum, COMPARABLE),
    "minimum": binary(np.minimum, COMPARABLE),
    "atan2": binary(np.arctan2, COMPARABLE, 4, floats=True),
    "hypot": binary(np.hypot, COMPARABLE, 2, floats=True),
    "copysign": binary(np.copysign, COMPARABLE, floats=True),
    "logaddexp": binary(np.logaddexp, COMPARABLE, 2, floats=True, cancels=True),
    "negative": unary(np.negative, NUMBERS),
    "positive": unary(np.positive, NUMBERS),
    "abs": unary(np.abs, NUMBERS, 2),
    "sign": unary(sign, NUMBERS, 2),
    "square": unary(np.square, NUMBERS, 2),
    "sqrt": function(np.sqrt, POSITIVE),
    "reciprocal": function(np.reciprocal, POSITIVE),
    "clip": Spec(clip, ORDERED, CLIPS),
    "where": Spec(np.where, COMPUTABLE, WHERES),
    "equal": binary(np.equal, COMPUTABLE),
    "not_equal": binary(np.not_equal, COMPUTABLE),
    "less": binary(np.less, COMPARABLE),
    "less_equal": binary(np.less_equal, COMPARABLE),
    "greater": binary(np.greater, COMPARABLE),
    "greater_equal": binary(np.greater_equal, COMPARABLE),
    "isnan": unary(np.isnan, COMPUTABLE),
    "isinf": unary(np.isinf, COMPUTABLE),
    "isfinite": unary(np.isfinite, COMPUTABLE),
    "signbit": unary(np.signbit, COMPARABLE, floats=True),
    "logical_and": binary(np.logical_and, COMPUTABLE),
    "logical_or": binary(np.logical_or, COMPUTABLE),
    "logical_xor": binary(np.logical_xor, COMPUTABLE),
    "logical_not": unary(np.logical_not, COMPUTABLE),
    "bitwise_and": binary(np.bitwise_and, BITS),
    "bitwise_or": binary(np.bitwise_or, BITS),
    "bitwise_xor": binary(np.bitwise_xor, BITS),
    "bitwise_invert": unary(np.invert, BITS),
    "bitwise_left_shift": binary(np.left_shift, INTEGERS, second=(-1, 17)),
    "bitwise_right_shift": binary(np.right_shift, INTEGERS, first=(-1e8, 1e8), second=(-1, 17)),
    "exp": function(np.exp),
    "expm1": function(np.expm1),
    "log": function(np.log, POSITIVE),
    "log1p": function(log1p, (-0.9, 5)),
    "log2": function(np.log2, POSITIVE),
    "log10": function(np.log10, POSITIVE),
    "sin": function(np.sin, (-7, 7)),
    "cos": function(np.cos, (-7, 7)),
    "tan": function(np.tan, (-1.4, 1.4)),
    "asin": function(np.arcsin, UNIT),
    "acos": function(np.arccos, UNIT),
    "atan": function(np.arctan),
    "sinh": function(np.sinh),
    "cosh": function(np.cosh),
    "tanh": function(np.tanh),
    "asinh": function(np.arcsinh),
    "acosh": function(np.arccosh, (1.05, 5)),
    "atanh": function(np.arctanh, UNIT),
    "ceil": rounding(np.ceil),
    "floor": rounding(np.floor),
    "round": rounding(np.rint, COMPUTABLE),
    "trunc": rounding(np.trunc),
    "real": unary(np.real, NUMBERS),
    "imag": unary(np.imag, NUMBERS),
    "conj": unary(np.conj, NUMBERS),
    "complex": binary(lambda a, b: np.stack(np.broadcast_arrays(a, b), -1) @ [1, 1j], REALS),
    "relu": activation(lambda x: np.maximum(x, 0), 0),
    "leaky_relu": activation(
        lambda x, slope=0.01: np.where(x > 0, x, slope * x),
        1,
        variants=({}, {"slope": 3}, {"slope": -0.5}),
    ),
    "elu": activation(elu, variants=({}, {"alpha": 0.25}, {"alpha": -2})),
    "selu": activation(lambda x: 1.0507009873554804934 * elu(x, 1.6732632423543772848)),
    "silu": activation(lambda x: x * special.expit(x)),
    "softplus": activation(lambda x: np.logaddexp(x, 0)),
    "gelu": activation(lambda x: x * special.ndtr(x), 2, cancels=True),
    "gelu_tanh": activation(gelu_tanh, 2, cancels=True),
    "sigmoid": activation(special.expit),
}
