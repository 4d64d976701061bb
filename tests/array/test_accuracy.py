"""Pointwise ops over the whole range of each dtype: NaN, infinities, signed zeros and extremes."""

import itertools

import numpy as np
import pytest
from scipy import special

import specs_pointwise
from checks import assert_close, assert_identical, assert_where
from dtypes import COMPLEXES, INTEGERS, REALS
from specs import OPS, SPECS

POINTWISE = [name for name in specs_pointwise.SPECS if name not in ("where", "clip", "complex")]
# The largest error, in units in the last place. The other ops are exact.
ULPS = {
    **dict.fromkeys(["add", "subtract", "multiply", "divide", "square", "sqrt"], 0.501),
    **dict.fromkeys(["reciprocal", "remainder"], 0.501),
    **dict.fromkeys(["exp", "log", "pow", "hypot", "floor_divide", "leaky_relu"], 2),
    **dict.fromkeys(["expm1", "log1p", "log2", "log10", "sin", "cos", "tan"], 4),
    **dict.fromkeys(["asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"], 4),
    **dict.fromkeys(["asinh", "acosh", "atanh", "logaddexp"], 4),
    **dict.fromkeys(["elu", "selu", "silu", "softplus", "sigmoid", "gelu", "gelu_tanh"], 4),
}
# Below a magnitude of 1, these have the absolute error that they have there.
ABSOLUTE = ("logaddexp", "gelu", "gelu_tanh")
# Neither the array API standard nor PyTorch settles the sign of their zeros.
EITHER_ZERO = ("maximum", "minimum", "sign", "relu", "silu", "gelu", "gelu_tanh", "elu", "selu")


def floor_divide(a, b):
    """Of infinity, the standard prefers the plain quotient to NumPy's NaN."""
    return np.where(np.isinf(a), a / b, np.floor_divide(a, b))


REFERENCES = {name: SPECS[name].reference for name in POINTWISE} | {
    "floor_divide": floor_divide,
    "gelu": lambda x: x * special.ndtr(x.astype(float)),
}


def landmarks(dtype):
    info = np.finfo(dtype)
    edge, whole = np.log(info.max), 1 / info.eps
    values = [0, info.tiny, 1e-30, 1e-10, info.eps, 0.1, 0.5 - info.eps / 4, 0.5, 1 - info.eps / 2]
    values += [1, 1 + info.eps, 1.5, np.pi / 2, 2, 2.5, 3, np.pi, 10, 20, 100, 1e4, 1e10, 1e20]
    values += [edge - 2, edge - 0.01, edge + 0.5, edge + 1, whole - 0.5, whole + 1, 2.0**31]
    values += [2.0**62, np.sqrt(info.max) * 2, info.max / 2, info.max, np.inf]
    return np.array([np.nan, *values, *(-np.array(values, dtype))], dtype)


def sweep(dtype, count, seed):
    rng = np.random.default_rng(seed)
    info = np.finfo(dtype)
    magnitudes = [
        np.exp2(rng.uniform(info.minexp, info.maxexp - 0.01, count)),
        np.exp2(rng.uniform(-12, 24, count)),
        rng.uniform(0, 4, count),
        rng.uniform(0, np.log(info.max) + 1, count),
        1 + rng.choice([-1, 1], count) * np.exp2(rng.uniform(-info.nmant, -1, count)),
        rng.integers(1, 1 << 16, count) * (np.pi / 2),
    ]
    values = np.concatenate(magnitudes)
    return rng.permutation(values * rng.choice([-1, 1], values.size)).astype(dtype)


def operands(name, values, *sweeps):
    """Every combination of the values, then the sweeps."""
    grids = np.meshgrid(*[values] * len(OPS[name]["inputs"]))
    return [np.append(grid, sweeps[i] if sweeps else values[:0]) for i, grid in enumerate(grids)]


def accurate(name, actual, exact):
    if actual.dtype == bool:
        return actual == exact
    info = np.finfo(actual.dtype)
    rounded = exact.astype(actual.dtype)
    size = np.clip(np.abs(rounded), 1 if name in ABSOLUTE else 0, np.nextafter(info.max, 0))
    good = np.abs(actual - exact) <= ULPS.get(name, 0) * np.spacing(size).astype(np.longdouble)
    good |= (actual == rounded) | (np.isnan(actual) & np.isnan(exact))
    if actual.dtype == np.float32:
        good |= (actual == 0) & (np.abs(exact) < info.tiny)
    if name in ("sigmoid", "silu"):  # 0 once the sigmoid itself is denormal
        good |= (actual == 0) & (np.abs(exact) < np.log(info.max) * info.tiny)
    if name not in EITHER_ZERO:
        good &= (exact != 0) | (np.signbit(actual) == np.signbit(exact))
    return good


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("name", [n for n in POINTWISE if "float32" in SPECS[n].takes])
def test_real_values(name, dtype, targets):
    inputs = operands(name, landmarks(dtype), sweep(dtype, 2000, 1), sweep(dtype, 2000, 2))
    if (name, dtype) == ("remainder", "float32"):  # which would flush a denormal on the way
        rest = np.abs(np.fmod(*inputs))
        inputs = [x[~((rest > 0) & (rest < np.finfo(dtype).tiny))] for x in inputs]
    exact = REFERENCES[name](*(x.astype(np.longdouble) for x in inputs))
    for target, executor in targets.items():
        actual = executor.apply(name, *inputs).numpy()
        wrong = ~accurate(name, actual, exact)
        context = f"{target}, first at {[x[wrong][:1] for x in inputs]}"
        assert_where(~wrong, actual, exact, context)


@pytest.mark.parametrize("dtype", REALS)
def test_pow_where_the_exponent_magnifies_the_logarithm(dtype, targets):
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(0.69, 1.43, 20_000), rng.normal(1, 1e-4, 2003)).astype(dtype)
    e = (rng.uniform(-1.4, 1.4, x.size) * np.log(np.finfo(dtype).max) / np.log(x)).astype(dtype)
    exact = x.astype(np.longdouble) ** e
    for target, executor in targets.items():
        actual = executor.apply("pow", x, e).numpy()
        assert_where(accurate("pow", actual, exact), actual, exact, target)


@pytest.mark.parametrize("dtype", REALS)
def test_small_whole_powers(dtype, targets):
    x, e = np.meshgrid(np.array([-4, -2, -0.5, 0.25, 2], dtype), np.arange(-10, 11, dtype=dtype))
    for executor in targets.values():
        assert_close(executor.apply("pow", x, e).numpy(), x**e, 2)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize(
    "name", [n for n in POINTWISE if "int32" in SPECS[n].takes and not SPECS[n].floats]
)
def test_integer_extremes(name, dtype, targets):
    info = np.iinfo(dtype)
    small = np.array([0, 1, 2, 3, 7, 8, 31, 32, 63, 64, 100, -1, -2, -3, -7]).astype(dtype)
    ends = np.array([info.min, info.min + 1, info.max // 3, info.max - 1, info.max], dtype)
    inputs = operands(name, np.append(small, ends))
    expected = SPECS[name].reference(*inputs)
    for target, executor in targets.items():
        assert_identical(executor.apply(name, *inputs).numpy(), expected, target)


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_complex_extremes(dtype, targets):
    large = float(np.finfo(dtype).max) / 8
    z = np.array([large * (3 + 4j), (3 - 4j) * 1e4 / large], dtype)
    whole = np.arange(1, 200).astype(dtype)
    cut = np.array([complex(-4, 0.0), complex(-4, -0.0)], dtype)
    odd = np.array([complex(a, b) for a, b in itertools.product([1, np.inf, np.nan], repeat=2)])
    for executor in targets.values():
        assert_close(executor.apply("abs", z).numpy(), np.abs(z.astype("G")), 2)
        assert_close(executor.apply("divide", z, z).numpy(), [1, 1], 2)
        assert_close(executor.apply("divide", 3 * whole, whole).numpy(), np.full(199, 3))
        assert_close(executor.apply("sign", z).numpy(), [0.6 + 0.8j, 0.6 - 0.8j], 2)
        assert_close(executor.apply("sqrt", cut).numpy(), [2j, -2j])
        assert_close(executor.apply("log", cut).numpy(), np.log(cut.astype("G")), 2)
        for name in ("isnan", "isinf", "isfinite"):
            found = executor.apply(name, odd.astype(dtype)).numpy()
            assert_identical(found, getattr(np, name)(odd), name)


def test_denormals_are_flushed_unless_a_plan_holds_doubles(executor):
    tiny = np.float32([1e-40, 1e-30])
    assert_close(executor.apply("multiply", tiny, np.float32([1, 1e-10])).numpy(), [0, 0])
    assert_identical(executor.apply("astype", tiny, dtype="float64").numpy(), tiny.astype(float))
    assert_close(executor.apply("multiply", np.float64(1e-310), np.float64(2)).numpy(), 2 * 1e-310)
    assert tiny[0] * np.float32(2) > 0, "the caller's floating-point mode has changed"
