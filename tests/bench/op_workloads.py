"""The single ops that the `ops` suite times, with their NumPy and PyTorch equivalents."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIZES = ("small", "large")

Shape = tuple[int, ...]
# Takes the module (numpy or torch), then the inputs. Its result must not be a view.
Peer = Callable[..., Any]


@dataclass(frozen=True)
class Input:
    small: Shape
    large: Shape
    dtype: str = "float32"
    low: float = -2
    high: float = 2
    large_high: float | None = None  # for indices, whose range grows with the table

    @property
    def label(self) -> str:
        return "x".join(map(str, self.large))

    def make(self, size: str, rng: np.random.Generator) -> NDArray[Any]:
        high = self.large_high if size == "large" and self.large_high else self.high
        values = rng.uniform(self.low, high, self.large if size == "large" else self.small)
        return values > 0 if self.dtype == "bool" else values.astype(self.dtype)


@dataclass(frozen=True)
class OpWorkload:
    op: str
    detail: str
    inputs: list[Input]
    numpy: Peer | None  # None where NumPy has nothing like it
    torch: Peer
    attributes: dict[str, Any] = field(default_factory=dict)
    large_attributes: dict[str, Any] = field(default_factory=dict)

    def attributes_for(self, size: str) -> dict[str, Any]:
        return self.attributes | (self.large_attributes if size == "large" else {})

    def data(self, size: str) -> list[NDArray[Any]]:
        rng = np.random.default_rng(0)
        return [x.make(size, rng) for x in self.inputs]


def vector(dtype: str = "float32", low: float = -2, high: float = 2) -> Input:
    return Input((16,), (4_000_000,), dtype, low, high)


def matrix(dtype: str = "float32", low: float = -2, high: float = 2) -> Input:
    return Input((3, 5), (2001, 2001), dtype, low, high)


def ids(small: Shape, large: Shape, small_limit: int, large_limit: int) -> Input:
    return Input(small, large, "int64", 0, small_limit, large_limit)


def detail_of(x: Input, more: str = "") -> str:
    return " ".join(word for word in (more, x.dtype * (x.dtype != "float32")) if word)


def function(name: str) -> Peer:
    return lambda module, *inputs: getattr(module, name)(*inputs)


def network(name: str, **options: Any) -> Peer:
    return lambda torch, *inputs: getattr(torch.nn.functional, name)(*inputs, **options)


def pointwise(op: str, *inputs: Input, torch: str = "", detail: str = "") -> OpWorkload:
    return OpWorkload(
        op, detail_of(inputs[-1], detail), list(inputs), function(op), function(torch or op)
    )


def cast(source: str, dtype: str) -> OpWorkload:
    return OpWorkload(
        "astype",
        f"{source} to {dtype}",
        [vector(source, 0, 200)],
        lambda _, x: x.astype(dtype),
        lambda torch, x: x.to(getattr(torch, dtype)),
        {"dtype": dtype},
    )


def reduction(op: str, x: Input, *axes: int, peer: str = "", **options: Any) -> OpWorkload:
    along = [axes[0] if len(axes) == 1 else axes] if axes else []
    return OpWorkload(
        op,
        detail_of(x, f"over {','.join(map(str, axes)) or 'all'} of {x.label}"),
        [x],
        lambda numpy, a: getattr(numpy, op)(a, *along),
        lambda torch, a: getattr(torch, peer or op)(a, *along, **options),
        {"axes": axes},
    )


def along(op: str, x: Input, axis: int, numpy: Peer, torch: Peer, **attributes: Any) -> OpWorkload:
    """The peers also get the axis."""
    return OpWorkload(
        op,
        detail_of(x, f"along {axis} of {x.label}"),
        [x],
        lambda module, a: numpy(module, a, axis),
        lambda module, a: torch(module, a, axis),
        {"axis": axis, **attributes},
    )


def permute(x: Input, *axes: int) -> OpWorkload:
    return OpWorkload(
        "permute_dims",
        ",".join(map(str, axes)),
        [x],
        lambda _, a: a.transpose(axes).copy(),
        lambda _, a: a.permute(axes).contiguous(),
        {"axes": axes},
    )


def flip(detail: str, x: Input, *axes: int) -> OpWorkload:
    return OpWorkload(
        "flip",
        detail,
        [x],
        lambda numpy, a: numpy.flip(a, axes).copy(),
        lambda _, a: a.flip(axes),
        {"axes": axes},
    )


def join(op: str, axis: int) -> OpWorkload:
    def call(module: Any, *parts: Any) -> Any:
        return getattr(module, op.replace("concat", "concatenate"))(parts, axis)

    return OpWorkload(op, f"along {axis}", [MATRIX, MATRIX], call, call, {"axis": axis})


def take(x: Input, axis: int) -> OpWorkload:
    count, limit = x.large[axis], x.small[axis]
    return OpWorkload(
        "take",
        f"along {axis} of {x.label}",
        [x, ids((limit,), (count,), limit, count)],
        lambda _, a, places: a.take(places, axis),
        lambda _, a, places: a.index_select(axis, places),
        {"axis": axis},
    )


def add_at(numpy: Any, x: Any, places: Any, updates: Any) -> Any:
    y = x.copy()
    numpy.add.at(y, places, updates)
    return y


def scatter(x: Input) -> OpWorkload:
    return OpWorkload(
        "scatter_add",
        f"along 0 of {x.label}",
        [x, ids(x.small[:1], x.large[:1], x.small[0], x.large[0]), x],
        add_at,
        lambda _, a, places, updates: a.index_add(0, places, updates),
    )


def sort(x: Input, axis: int) -> OpWorkload:
    return along("sort", x, axis, function("sort"), function("sort"))


def argsort(x: Input, axis: int) -> OpWorkload:
    return along(
        "argsort",
        x,
        axis,
        lambda _, a, axis: a.argsort(axis, kind="stable"),
        lambda _, a, axis: a.argsort(dim=axis, stable=True),
    )


def numpy_top_3(numpy: Any, x: Any, axis: int) -> Any:
    places = x.argpartition(-3, axis)[..., -3:]
    order = numpy.take_along_axis(x, places, axis).argsort(axis)[..., ::-1]
    places = numpy.take_along_axis(places, order, axis)
    return numpy.take_along_axis(x, places, axis), places


def product(detail: str, a: Shape, b: Shape, dtype: str = "float32") -> OpWorkload:
    inputs = [Input((4,) * len(shape), shape, dtype) for shape in (a, b)]
    return pointwise("matmul", *inputs, detail=detail)


GENERATOR = np.random.default_rng(0)
COUNTS = {"small": 16, "large": 4_000_000}


def draw(op: str, dtype: str, numpy: str, torch: str) -> OpWorkload:
    """The peers get the count as their input."""
    return OpWorkload(
        op,
        dtype * (dtype != "float32"),
        [],
        lambda _, count: getattr(GENERATOR, numpy)(count, dtype),
        lambda module, count: getattr(module, torch)(count, dtype=getattr(module, dtype)),
        {"dtype": dtype, "shape": [COUNTS["small"]]},
        {"shape": [COUNTS["large"]]},
    )


def activation(op: str, numpy: Peer | None = None) -> OpWorkload:
    torch = network("gelu", approximate="tanh") if op == "gelu_tanh" else network(op)
    return OpWorkload(op, "", [VECTOR], numpy, torch)


def numpy_softmax(numpy: Any, x: Any, axis: int) -> Any:
    y = numpy.exp(x - x.max(axis, keepdims=True))
    y /= y.sum(axis, keepdims=True)
    return y


def numpy_log_softmax(numpy: Any, x: Any, axis: int) -> Any:
    y = x - x.max(axis, keepdims=True)
    y -= numpy.log(numpy.exp(y).sum(axis, keepdims=True))
    return y


def conv2d(detail: str, x: Shape, weight: Shape, stride: int = 1) -> OpWorkload:
    groups, padding = x[1] // weight[1], weight[2] // 2
    small = (1 if groups == 1 else 2, 1, *weight[2:])
    sizes = {"stride": stride, "padding": padding}

    def torch(module: Any, a: Any, w: Any, bias: Any) -> Any:
        return module.conv2d(a, w, bias, stride, padding, 1, a.shape[1] // w.shape[1])

    return OpWorkload(
        "conv2d",
        detail,
        [Input((1, small[0], 4, 4), x), Input(small, weight), Input(small[:1], weight[:1])],
        None,
        torch,
        {f"{name}_{axis}": n for name, n in sizes.items() for axis in "hw"} | {"groups": small[0]},
        {"groups": groups},
    )


def pool2d(op: str, kernel: int, stride: int, padding: int) -> OpWorkload:
    sizes = {"kernel": kernel, "stride": stride, "padding": padding}
    return OpWorkload(
        op,
        f"{kernel}x{kernel} by {stride}",
        [IMAGES],
        None,
        network(op, kernel_size=kernel, stride=stride, padding=padding),
        {f"{name}_{axis}": n for name, n in sizes.items() for axis in "hw"},
    )


def attention(detail: str, shape: Shape, causal: bool) -> OpWorkload:
    torch = network("scaled_dot_product_attention", is_causal=causal)
    inputs = [Input((1, 1, 4, 4), shape)] * 3
    return OpWorkload("attention", detail, inputs, None, torch, {"causal": causal})


VECTOR, DOUBLES, INTEGERS = vector(), vector("float64"), vector("int32", 1, 1e6)
POSITIVE, UNIT, FLAGS = vector(low=0.1, high=9), vector(low=-0.99, high=0.99), vector("bool")
COMPLEXES, BYTES = vector("complex128"), vector("uint8", 0, 255)
MATRIX, ROW, COLUMN = matrix(), Input((5,), (2001,)), Input((3, 1), (2001, 1))
TALL = Input((5, 3), (1_000_001, 3))
NARROW = Input((3, 5), (54_001, 77))
CUBE = Input((2, 3, 3), (160, 161, 161))
IMAGES = Input((1, 1, 4, 4), (32, 32, 64, 64))
CHANNELS = Input((1,), (32,), low=0.5)
TOKENS, WIDTH = Input((4, 4), (8192, 512)), Input((4,), (512,))
SORTED = Input((16,), (1_000_000,))

FAMILIES: dict[str, list[OpWorkload]] = {
    "arithmetic": [
        *(pointwise("add", x, x) for x in (VECTOR, DOUBLES, INTEGERS)),
        pointwise("add", MATRIX, ROW, detail="a row"),
        pointwise("multiply", MATRIX, COLUMN, detail="a column"),
        pointwise("multiply", vector("complex64"), vector("complex64")),
        *(pointwise(op, VECTOR, POSITIVE) for op in ("divide", "remainder", "maximum", "hypot")),
        pointwise("floor_divide", INTEGERS, INTEGERS),
        *(
            pointwise("floor_divide", vector(d, 0, 255), Input((), (), d, 7, 8), detail="by 7")
            for d in ("uint8", "int64")
        ),
        pointwise("divide", COMPLEXES, COMPLEXES),
        pointwise("square", COMPLEXES),
        pointwise("pow", VECTOR, Input((), (), low=2), detail="by 2"),
        pointwise("clip", VECTOR, Input((), (), high=-1), Input((), (), low=1)),
        pointwise("bitwise_and", INTEGERS, INTEGERS),
        pointwise("abs", VECTOR),
        pointwise("sqrt", POSITIVE),
    ],
    "comparison": [
        *(pointwise("less", x, x) for x in (VECTOR, DOUBLES)),
        pointwise("equal", INTEGERS, INTEGERS, torch="eq"),
        pointwise("less", BYTES, BYTES),
        pointwise("equal", COMPLEXES, COMPLEXES, torch="eq"),
        pointwise("isnan", VECTOR),
        pointwise("logical_not", FLAGS),
        pointwise("logical_and", FLAGS, FLAGS),
        pointwise("where", FLAGS, VECTOR, VECTOR),
    ],
    "exponential": [
        *(pointwise(op, POSITIVE) for op in ("exp", "expm1", "log", "log1p", "log2", "log10")),
        *(pointwise(op, vector("float64", 0.1, 9)) for op in ("exp", "log")),
        pointwise("pow", POSITIVE, VECTOR),
        pointwise("pow", vector("float64", 0.1, 9), DOUBLES),
        pointwise("logaddexp", VECTOR, VECTOR),
    ],
    "trigonometric": [
        *(pointwise(op, VECTOR) for op in ("sin", "cos", "tan", "atan")),
        *(pointwise(op, UNIT) for op in ("asin", "acos")),
        pointwise("atan2", VECTOR, VECTOR),
        pointwise("sin", DOUBLES),
    ],
    "hyperbolic": [
        *(pointwise(op, VECTOR) for op in ("sinh", "cosh", "tanh", "asinh")),
        pointwise("acosh", vector(low=1, high=9)),
        pointwise("atanh", UNIT),
        pointwise("tanh", DOUBLES),
    ],
    "rounding": [
        *(pointwise(op, VECTOR) for op in ("floor", "ceil", "round", "trunc")),
        pointwise("floor", DOUBLES),
    ],
    "cast": [
        *(cast("float32", dtype) for dtype in ("float64", "float16", "int32", "uint8")),
        *(cast(source, "float32") for source in ("float64", "float16", "int64", "uint8")),
        cast("float64", "float16"),
    ],
    "reduction": [
        *(reduction("sum", x) for x in (VECTOR, DOUBLES, INTEGERS)),
        *(reduction("sum", x, axis) for x in (MATRIX, TALL) for axis in (0, 1)),
        *(reduction("sum", matrix("complex64", 0), axis) for axis in (0, 1)),
        *(reduction(op, FLAGS) for op in ("sum", "all")),
        reduction("mean", CUBE, 1),
        reduction("mean", IMAGES, 0, 2, 3),
        reduction("prod", matrix(low=0.99, high=1.01), 1),
        reduction("max", VECTOR),
        reduction("min", NARROW, 1, peer="amin"),
        reduction("sum", NARROW, 1),
        reduction("prod", Input((2, 3, 3), (300, 70, 190), low=0.99, high=1.01), 2),
        *(reduction("max", MATRIX, axis, peer="amax") for axis in (0, 1)),
        reduction("var", VECTOR, correction=0),
        *(reduction("var", MATRIX, axis, correction=0) for axis in (0, 1)),
        *(reduction("median", MATRIX, *axes) for axes in ((), (0,), (1,))),
        reduction("argmax", VECTOR),
        *(reduction("argmax", MATRIX, axis) for axis in (0, 1)),
        *(
            along("cumulative_sum", x, axis, function("cumsum"), function("cumsum"))
            for x, axis in ((VECTOR, 0), (MATRIX, 0), (MATRIX, 1))
        ),
    ],
    "shape": [
        permute(MATRIX, 1, 0),
        permute(CUBE, 1, 0, 2),
        permute(Input((2, 2, 2, 2), (24, 197, 12, 72)), 0, 2, 1, 3),
        permute(Input((1, 2, 2, 4), IMAGES.large), 0, 2, 3, 1),
        OpWorkload(
            "slice",
            "every other column",
            [MATRIX],
            lambda _, x: x[1:, ::2].copy(),
            lambda _, x: x[1:, ::2].contiguous(),
            {"bounds": [1, 2**31, 1, 0, 2**31, 2]},
        ),
        flip("", MATRIX, 1),
        flip("images", Input((1, 1, 4, 4), (96, 3, 120, 150)), 2, 3),
        flip("pixels", Input((2, 2, 3), (1080, 1920, 3), "uint8", 0, 255), 1),
        flip("a vector", VECTOR, 0),
        permute(Input((3, 2, 2), (3, 1080, 1920)), 1, 2, 0),
        OpWorkload(
            "pad",
            "",
            [MATRIX],
            lambda numpy, x: numpy.pad(x, 1),
            network("pad", pad=[1] * 4),
            {"widths": [1] * 4},
        ),
        *(join("concat", axis) for axis in (0, 1)),
        join("stack", 2),
        pointwise("tril", MATRIX),
        pointwise("triu", Input((2, 3, 3), (12, 500, 700))),
    ],
    "indexing": [
        *(take(x, axis) for x, axis in ((VECTOR, 0), (MATRIX, 0), (MATRIX, 1))),
        OpWorkload(
            "take_along_axis",
            "",
            [MATRIX, ids(MATRIX.small, MATRIX.large, 5, 2001)],
            lambda numpy, x, places: numpy.take_along_axis(x, places, 1),
            lambda _, x, places: x.gather(1, places),
        ),
        *(scatter(x) for x in (VECTOR, MATRIX, NARROW)),
    ],
    "sorting": [
        *(sort(x, 0) for x in (SORTED, Input((16,), (1_000_000,), "int64", 0, 1e9), MATRIX)),
        sort(MATRIX, 1),
        argsort(SORTED, 0),
        argsort(MATRIX, 1),
        argsort(BYTES, 0),
        *(
            along("top_k", x, axis, numpy_top_3, lambda _, a, axis: a.topk(3, axis), k=3)
            for x, axis in ((VECTOR, 0), (MATRIX, 1), (NARROW, 1))
        ),
    ],
    "matmul": [
        *(product("1024", (1024, 1024), (1024, 1024), d) for d in ("float32", "float64")),
        product("512", (512, 512), (512, 512), "complex64"),
        product("256 of 64", (256, 64, 64), (256, 64, 64)),
        product("100,000 of 3", (100_000, 3, 3), (100_000, 3, 3)),
        product("300", (300, 300), (300, 300), "int64"),
        product("of vectors", (1_000_000,), (1_000_000,), "complex64"),
        product("by a vector", (2048, 2048), (2048,)),
        OpWorkload(
            "linear",
            "",
            [TOKENS, Input((4, 4), (512, 512)), WIDTH],
            lambda _, x, weight, bias: x @ weight.T + bias,
            network("linear"),
        ),
    ],
    "random": [
        *(draw("random_uniform", d, "random", "rand") for d in ("float32", "float64")),
        *(draw("random_normal", d, "standard_normal", "randn") for d in ("float32", "float64")),
        OpWorkload(
            "random_permutation",
            "",
            [],
            lambda _, count: GENERATOR.permutation(count),
            function("randperm"),
            {"count": COUNTS["small"]},
            {"count": COUNTS["large"]},
        ),
    ],
    "activation": [
        activation("relu", lambda numpy, x: numpy.maximum(x, 0)),
        activation("sigmoid", lambda numpy, x: 1 / (1 + numpy.exp(-x))),
        *map(activation, ("leaky_relu", "elu", "selu", "silu", "softplus", "gelu", "gelu_tanh")),
    ],
    "softmax": [
        *(along("softmax", MATRIX, axis, numpy_softmax, function("softmax")) for axis in (0, 1)),
        along("softmax", Input((1, 4, 4), (256, 1024, 10)), 2, numpy_softmax, function("softmax")),
        *(
            along("log_softmax", x, 1, numpy_log_softmax, function("log_softmax"))
            for x in (MATRIX, IMAGES)
        ),
    ],
    "convolution": [
        conv2d("3x3", (32, 32, 32, 32), (64, 32, 3, 3)),
        conv2d("1x1", (32, 64, 32, 32), (64, 64, 1, 1)),
        conv2d("7x7 by 2", (8, 3, 224, 224), (32, 3, 7, 7), stride=2),
        conv2d("depthwise", (32, 32, 32, 32), (32, 1, 3, 3)),
        conv2d("depthwise 7x7 on 14x14", (16, 384, 14, 14), (384, 1, 7, 7)),
        conv2d("depthwise on 7x7", (32, 960, 7, 7), (960, 1, 3, 3)),
        conv2d("3x3 on 7x7", (16, 512, 7, 7), (512, 512, 3, 3)),
        conv2d("3x3 on 2x2", (64, 256, 2, 2), (256, 256, 3, 3)),
        OpWorkload(
            "conv2d",
            "patches",
            [Input((1, 1, 16, 16), (8, 3, 224, 224)), Input((1, 1, 16, 16), (384, 3, 16, 16))],
            None,
            network("conv2d", stride=16),
            {"stride_h": 16, "stride_w": 16},
        ),
        OpWorkload(
            "conv2d",
            "dilated",
            [Input((1, 1, 9, 9), (4, 64, 65, 65)), Input((1, 1, 3, 3), (64, 64, 3, 3))],
            None,
            network("conv2d", dilation=4),
            {"dilation_h": 4, "dilation_w": 4},
        ),
        OpWorkload(
            "conv1d",
            "",
            [Input((1, 1, 16), (32, 32, 1024)), Input((1, 1, 5), (64, 32, 5))],
            None,
            network("conv1d"),
        ),
    ],
    "pooling": [
        *(
            pool2d(op, *window)
            for op in ("max_pool2d", "avg_pool2d")
            for window in ((2, 2, 0), (3, 2, 1))
        ),
        OpWorkload(
            "max_pool1d",
            "",
            [Input((1, 1, 16), (64, 128, 500))],
            None,
            network("max_pool1d", kernel_size=3),
            {"kernel": 3},
        ),
    ],
    "norm": [
        OpWorkload(
            "batch_norm",
            "training",
            [IMAGES, CHANNELS, CHANNELS],
            None,
            lambda t, x, *affine: t.nn.functional.batch_norm(x, None, None, *affine, True),
        ),
        OpWorkload(
            "batch_norm",
            "given statistics",
            [IMAGES, *[CHANNELS] * 4],
            None,
            lambda t, x, w, b, mean, var: t.nn.functional.batch_norm(x, mean, var, w, b),
        ),
        OpWorkload(
            "layer_norm",
            "",
            [TOKENS, WIDTH, WIDTH],
            None,
            lambda torch, x, weight, bias: torch.layer_norm(x, weight.shape, weight, bias),
        ),
        OpWorkload(
            "rms_norm",
            "",
            [TOKENS, WIDTH],
            None,
            lambda torch, x, weight: torch.rms_norm(x, weight.shape, weight, 1e-6),
        ),
    ],
    "measure": [
        OpWorkload(
            "vector_norm",
            f"over {','.join(map(str, axes))} of {x.label}",
            [x],
            lambda numpy, a, axes=axes: numpy.linalg.norm(a, axis=axes),
            lambda torch, a, axes=axes: torch.linalg.vector_norm(a, dim=axes),
            {"axes": axes},
        )
        for x, axes in ((VECTOR, (0,)), (TOKENS, (1,)))
    ],
    "embedding": [
        OpWorkload(
            "embedding",
            "",
            [ids((4,), (32, 512), 4, 30_000), Input((4, 4), (30_000, 256))],
            lambda _, places, weight: weight.take(places, 0),
            network("embedding"),
        )
    ],
    "dropout": [
        OpWorkload(
            "dropout",
            "",
            [VECTOR],
            lambda _, x: x * (GENERATOR.random(x.shape, np.float32) > 0.5) * 2,
            network("dropout"),
        )
    ],
    "attention": [
        attention("128 steps", (16, 8, 128, 64), causal=False),
        attention("1024 steps, causal", (2, 8, 1024, 64), causal=True),
    ],
    "loss": [
        OpWorkload(
            "mse_loss", "", [VECTOR] * 2, lambda _, a, b: ((a - b) ** 2).mean(), network("mse_loss")
        ),
        OpWorkload(
            "l1_loss", "", [VECTOR] * 2, lambda _, a, b: abs(a - b).mean(), network("l1_loss")
        ),
        OpWorkload(
            "cross_entropy",
            "",
            [TOKENS, ids((4,), (8192,), 4, 512)],
            None,
            network("cross_entropy"),
        ),
        OpWorkload(
            "bce_with_logits",
            "",
            [VECTOR, vector(low=0, high=1)],
            None,
            network("binary_cross_entropy_with_logits"),
        ),
    ],
}
RANDOM_FAMILIES = ("random", "dropout")
# By names such as "reduction/sum over 0 of 2001x2001".
WORKLOADS = {
    f"{family}/{workload.op} {workload.detail}".strip(): workload
    for family, workloads in FAMILIES.items()
    for workload in workloads
}
assert len(WORKLOADS) == sum(map(len, FAMILIES.values())), "two workloads share a name"
