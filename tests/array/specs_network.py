"""References and cases for products, convolution, pooling, norms, attention and losses."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

import specs_random
from dtypes import COMPARABLE, NUMBERS, REALS
from spec import RANK_8, Case, Spec, X, flags, indices
from specs_reduction import ALONG


def linear(x, weight, bias=None):
    return x @ weight.T if bias is None else x @ weight.T + bias


def pair(attributes, name, default):
    return [attributes.get(f"{name}_{axis}") or default[i] for i, axis in enumerate("hw")]


def windows(x, kernel, stride, padding, dilation=(1, 1), fill=0):
    """[..., output rows, output columns, kernel rows, kernel columns]"""
    x = np.pad(x, [(0, 0)] * (x.ndim - 2) + [(p, p) for p in padding], constant_values=fill)
    reach = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    view = sliding_window_view(x, reach, (-2, -1))
    return view[..., :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


def conv2d(x, weight, bias=None, groups=1, **sizes):
    stride, dilation = pair(sizes, "stride", (1, 1)), pair(sizes, "dilation", (1, 1))
    patches = windows(x, weight.shape[2:], stride, pair(sizes, "padding", (0, 0)), dilation)
    parts = zip(np.split(patches, groups, 1), np.split(weight, groups), strict=True)
    y = np.concatenate([np.tensordot(p, w, ((1, 4, 5), (1, 2, 3))) for p, w in parts], -1)
    return np.moveaxis(y if bias is None else y + bias, -1, 1)


def conv1d(x, weight, bias=None, groups=1, **sizes):
    sizes = {f"{name}_w": value for name, value in sizes.items()}
    return conv2d(x[:, :, None], weight[:, :, None], bias, groups, **sizes)[:, :, 0]


def pool2d(function, fill):
    def reference(x, **sizes):
        kernel = pair(sizes, "kernel", ())
        stride, padding = pair(sizes, "stride", kernel), pair(sizes, "padding", (0, 0))
        return function(windows(x, kernel, stride, padding, fill=fill), (-2, -1))

    return reference


def pool1d(function, fill):
    def reference(x, **sizes):
        sizes = {f"{name}_w": value for name, value in sizes.items()}
        return pool2d(function, fill)(x[..., None, :], kernel_h=1, **sizes)[..., 0, :]

    return reference


def affine(x, weight, bias):
    return x * (1 if weight is None else weight) + (0 if bias is None else bias)


def batch_norm(x, weight=None, bias=None, mean=None, var=None, eps=1e-5):
    if mean is None:
        channels = np.moveaxis(x, 1, 0).reshape(x.shape[1], x.size // x.shape[1]).copy()
        mean, var = channels.mean(1), channels.var(1)
    y = affine((np.moveaxis(x, 1, -1) - mean) / np.sqrt(var + eps), weight, bias)
    return [np.moveaxis(y, -1, 1), mean, var]


def layer_norm(x, weight=None, bias=None, eps=1e-5):
    centred = x - x.mean(-1, keepdims=True)
    return affine(centred / np.sqrt(x.var(-1, keepdims=True) + eps), weight, bias)


def rms_norm(x, weight=None, eps=1e-6):
    return affine(x / np.sqrt((x * x).mean(-1, keepdims=True) + eps), weight, None)


def log_softmax(x, axis=-1):
    return special.log_softmax(x, axis) if x.size else x


def softmax(x, axis=-1):
    return special.softmax(x, axis) if x.size else x


def attention(query, key, value, mask=None, causal=0, scale=0, dropout=0):
    scores = query @ key.swapaxes(-1, -2) * (scale or query.shape[-1] ** -0.5)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    weights = np.where(np.isneginf(scores).all(-1, keepdims=True), 0, softmax(scores))
    return specs_random.dropout(weights, dropout) @ value


def loss(terms):
    return lambda x, target, reduction=1: (np.asarray, np.mean, np.sum)[reduction](terms(x, target))


def cross_entropy(logits, target):
    if target.dtype.kind == "f":
        return -(log_softmax(logits) * target).sum(-1)
    return -np.take_along_axis(log_softmax(logits), target[..., None], -1)[..., 0]


def bce(x, target):
    return -(target * special.log_expit(x) + (1 - target) * special.log_expit(-x))


def summing(reference, takes, cases, tolerance=8, **options):
    return Spec(reference, takes, cases, tolerance, cancels=True, **options)


def square(**sizes):
    return {f"{name}_{axis}": value for name, value in sizes.items() for axis in "hw"}


PRODUCTS = [
    ((3, 5), (5, 4)),
    ((67,), (67,)),
    ((19,), (19, 35)),
    ((35, 19), (19,)),
    ((5,), (2, 5, 3)),
    ((2, 3, 5), (5,)),
    ((3, 0), (0, 2)),
    ((0, 3), (3, 2)),
    ((0, 2, 3), (3, 2)),
    ((2, 3), (3, 0)),
    ((7, 1), (1, 9)),
    ((17, 33), (33, 65)),
    ((4, 3, 5), (5, 18)),
    ((3, 5), (4, 5, 18)),
    ((4, 3, 5), (4, 5, 1)),
    ((2, 1, 7, 5), (3, 5, 6)),
    (RANK_8, (2, 1, 1, 2, 2, 3, 2)),
    ((131, 523), (523, 67)),
    ((523, 131), (131,)),
    ((24, 45, 47), (24, 47, 19)),
    # Many small ones, each of which gets a lane.
    ((37, 3, 3), (37, 3, 3)),
    ((3, 9, 2, 7), (9, 7, 1)),
    ((4, 4), (19, 4, 5)),
    ((4001, 4, 4), (4001, 4, 2)),
]
LINEARS = [
    Case(X((3, 5)), X((4, 5)), X((4,))),
    Case(X((19,)), X((35, 19))),
    Case(X((0, 5)), X((4, 5)), X((4,))),
    Case(X((3, 0)), X((4, 0)), X((4,))),
    Case(X((2, 3, 33)), X((1, 33)), X((1,))),
    Case(X(RANK_8), X((17, 3)), None),
    Case(X((3, 67, 259)), X((131, 259)), X((131,))),
]
CONVS_1D = [
    Case(X((2, 3, 9)), X((4, 3, 3)), X((4,))),
    Case(X((0, 3, 9)), X((4, 3, 3))),
    Case(X((1, 1, 5)), X((1, 1, 5))),
    Case(X((3, 4, 37)), X((6, 2, 4)), X((6,)), stride=3, padding=5, dilation=2, groups=2),
    Case(X((5, 17, 701)), X((19, 17, 5)), X((19,)), padding=2),
    Case(X((2, 3, 2500)), X((5, 3, 7)), X((5,)), stride=2, padding=4, dilation=3),
    Case(X((1, 2, 300)), X((4, 2, 170)), padding=3),
    Case(X((2, 19, 21)), X((19, 1, 4)), X((19,)), padding=3, groups=19),
    Case(X((2, 3, 35)), X((5, 3, 8)), stride=8),
]
CONVS_2D = [
    Case(X((2, 3, 5, 6)), X((4, 3, 3, 2)), X((4,))),
    Case(X((0, 3, 5, 6)), X((4, 3, 3, 2)), X((4,))),
    Case(X((1, 2, 3, 3)), X((5, 2, 3, 3))),
    Case(X((3, 17, 5, 7)), X((19, 17, 1, 1)), X((19,))),
    Case(X((2, 3, 7, 9)), X((2, 3, 1, 1)), **square(stride=2, padding=1)),
    Case(X((2, 5, 9, 19)), X((10, 1, 3, 3)), X((10,)), groups=5, **square(padding=1)),
    Case(X((1, 2, 2, 3)), X((3, 2, 5, 5)), **square(padding=4)),
    Case(X((2, 1, 11, 37)), X((3, 1, 2, 2)), **square(stride=3)),
    Case(
        *(X((7, 4, 11, 21)), X((6, 2, 3, 2)), X((6,))),
        **{"stride_h": 2, "padding_w": 3, "dilation_h": 2, "dilation_w": 3, "groups": 2},
    ),
    Case(X((2, 2, 8, 35)), X((3, 2, 2, 4)), stride_w=2, padding_h=1),
    Case(X((8, 9, 28, 29)), X((17, 9, 3, 3)), X((17,)), **square(padding=1)),
    Case(X((1, 3, 131, 135)), X((8, 3, 7, 7)), **square(stride=2, padding=3)),
    Case(X((1, 2, 23, 9)), X((5, 2, 5, 2)), stride_h=2, dilation_h=3, padding_h=5),
    Case(X((1, 2, 15, 16)), X((4, 2, 13, 13)), **square(padding=2)),
    Case(X((1, 40, 70, 67)), X((6, 40, 3, 3)), X((6,)), **square(padding=1)),
    # Few outputs a group, for which nothing is unfolded.
    Case(X((1, 2, 21, 18)), X((2, 1, 3, 3)), groups=2, **square(padding=3, dilation=2)),
    Case(X((1, 2, 30, 5)), X((1, 2, 3, 2)), dilation_h=9, padding_h=4),
    Case(X((1, 1, 75, 3)), X((2, 1, 60, 2)), stride_h=2),
    Case(X((1, 1, 50, 4)), X((1, 1, 3, 4)), stride_h=9, stride_w=2),
    Case(X((1, 2, 201, 203)), X((3, 2, 5, 5)), X((3,)), **square(padding=2)),
    Case(X((4, 9, 45, 47)), X((9, 1, 3, 3)), groups=9, **square(stride=2, padding=1)),
    # Depthwise on small planes, where each channel gets a lane.
    Case(X((2, 19, 5, 6)), X((19, 1, 3, 2)), groups=19, stride_h=2, padding_w=2, dilation_w=2),
    Case(X((8, 131, 7, 7)), X((131, 1, 3, 3)), X((131,)), groups=131, **square(padding=1)),
    Case(X((1, 8, 62, 62)), X((8, 1, 3, 3)), groups=8, **square(padding=1)),
    # Small planes, whose images are interleaved, and patches.
    Case(X((53, 64, 4, 4)), X((18, 32, 3, 3)), X((18,)), groups=2, **square(padding=1)),
    Case(X((5, 3, 6, 4)), X((4, 3, 2, 3)), stride_h=2, padding_w=3, dilation_w=2),
    Case(X((2, 4, 7, 19)), X((6, 2, 3, 8)), X((6,)), groups=2, stride_h=3, stride_w=8),
]
POOLS_1D = [
    Case(X((2, 3, 9)), kernel=2),
    Case(X((0, 9)), kernel=3),
    Case(X((67,)), kernel=67),
    Case(X((3, 67)), kernel=5, stride=2, padding=2),
    Case(X(RANK_8), kernel=2, stride=1),
    Case(X((259, 271)), kernel=3, stride=4, padding=1),
]
POOLS_2D = [
    Case(X((2, 3, 5, 7)), **square(kernel=2)),
    Case(X((0, 4, 4)), **square(kernel=2)),
    Case(X((7, 7)), **square(kernel=7)),
    Case(X((3, 4)), **square(kernel=1)),
    Case(X((2, 6, 70)), **square(kernel=2)),
    Case(X((2, 9, 37)), kernel_h=3, kernel_w=4, stride_h=1, stride_w=3, padding_w=2),
    Case(X(RANK_8), **square(kernel=2, padding=1)),
    Case(X((4, 9, 44, 46)), **square(kernel=2)),
    Case(X((4, 9, 45, 47)), **square(kernel=3, stride=2, padding=1)),
]
ROWS = [(3, 5), (67,), (0, 4), (3, 0), (4, 1), (2, 3, 33), (*RANK_8[:-1], 9), (259, 271)]
LAYER_NORMS = [Case(X(s), X(s[-1:]), X(s[-1:])) for s in ROWS]
LAYER_NORMS += [Case(X((3, 19)), eps=0.5), Case(X((3, 19)), None, X((19,)))]
RMS_NORMS = [Case(X(s), X(s[-1:]), eps=0.01) for s in ROWS]
RMS_NORMS += [Case(X((3, 19))), Case(X((3, 19), -0.002, 0.002))]
PLANES = [(6, 3), (5, 3, 7), (2, 1, 3, 19), (9, 35), RANK_8, (8, 9, 28, 37), (3001, 23)]
BATCH_NORMS = [Case(X(s), X(s[1:2]), X(s[1:2])) for s in PLANES]
BATCH_NORMS += [Case(X(s), *[X(s[1:2])] * 3, X(s[1:2], 0.5, 2)) for s in [*PLANES, (0, 3, 2)]]
BATCH_NORMS += [Case(X((4, 3, 5)), eps=0.5), Case(X((4, 3)), None, None, X((3,)), X((3,), 1, 2))]
SOFTMAXES = [Case(X((3, 5)))] + [Case(X(shape, -4, 4), axis=axis) for shape, axis in ALONG]
SOFTMAXES += [Case(X((2, 3, 37), -4, 4), axis=1), Case(X((5, 21, 701), -4, 4), axis=-2)]

QKV = (X((2, 3, 5, 4)), X((2, 3, 7, 4)), X((2, 3, 7, 6)))
FIRST_KEY_HIDDEN = np.arange(7) > 0
ATTENTIONS = [
    Case(X((3, 4)), X((5, 4)), X((5, 2))),
    Case(X((0, 4)), X((5, 4)), X((5, 2))),
    Case(X((3, 4)), X((0, 4)), X((0, 2))),
    Case(X((2, 3, 1, 17)), X((2, 1, 19, 17)), X((19, 5)), scale=0.125),
    Case(X(RANK_8), X(RANK_8), X(RANK_8)),
    Case(*QKV, causal=1),
    Case(*QKV, flags((2, 1, 1, 7))),
    Case(*QKV, flags((5, 1))),
    Case(*QKV, FIRST_KEY_HIDDEN, causal=1),
    Case(*QKV, X((3, 5, 7))),
    Case(*QKV, np.where(flags((5, 7)), 0.5, -np.inf).astype(np.float32), causal=1),
    Case(*QKV, dropout=0.25),
    Case(*[X((4, 6, 67, 33), -1, 1)] * 3, causal=1),
    Case(X((2, 1, 401, 5)), X((3, 401, 5)), X((401, 7)), causal=1),
]


def losses(*target, **options):
    shapes = [(3, 5), (), (0, 3), (67,), RANK_8, (259, 271)]
    cases = [
        Case(X(s, -4, 4), X(s, *target, **options), reduction=r) for s in shapes for r in (0, 1, 2)
    ]
    return [Case(X((4,)), X((4,), *target, **options)), *cases]


CLASSES = [(3, 5), (67,), (0, 4), (4, 1), (2, 3, 33), RANK_8, (259, 271)]
CROSS_ENTROPIES = [Case(X((3, 5)), X((3, 5), 0, 0.4))] + [
    Case(X(shape, -4, 4), target, reduction=i % 3)
    for shape in CLASSES
    for i, target in enumerate(
        [indices(shape[:-1], 0, min(shape[-1], 256), t) for t in (np.int64, np.int32, np.uint8)]
        + [X(shape, 0, 2 / shape[-1])] * 3
    )
]

SPECS = {
    "matmul": summing(np.matmul, NUMBERS, [Case(X(a, -1), X(b, -1)) for a, b in PRODUCTS], 16),
    "linear": summing(linear, NUMBERS, LINEARS, 16),
    "conv1d": summing(conv1d, REALS, CONVS_1D, 16),
    "conv2d": summing(conv2d, REALS, CONVS_2D, 16),
    "max_pool1d": Spec(pool1d(np.max, -np.inf), COMPARABLE, POOLS_1D, floats=True),
    "max_pool2d": Spec(pool2d(np.max, -np.inf), COMPARABLE, POOLS_2D, floats=True),
    "avg_pool1d": summing(pool1d(np.mean, 0), COMPARABLE, POOLS_1D, floats=True),
    "avg_pool2d": summing(pool2d(np.mean, 0), COMPARABLE, POOLS_2D, floats=True),
    "batch_norm": summing(batch_norm, COMPARABLE, BATCH_NORMS, floats=True),
    "layer_norm": summing(layer_norm, COMPARABLE, LAYER_NORMS, floats=True),
    "rms_norm": summing(rms_norm, COMPARABLE, RMS_NORMS, floats=True),
    "softmax": Spec(softmax, COMPARABLE, SOFTMAXES, 16, floats=True),
    "log_softmax": summing(log_softmax, COMPARABLE, SOFTMAXES, floats=True),
    "attention": summing(attention, REALS, ATTENTIONS, 16),
    "mse_loss": summing(loss(lambda x, t: (x - t) ** 2), COMPARABLE, losses(), floats=True),
    "l1_loss": summing(loss(lambda x, t: abs(x - t)), COMPARABLE, losses(), floats=True),
    "cross_entropy": summing(loss(cross_entropy), REALS, CROSS_ENTROPIES),
    "bce_with_logits": summing(loss(bce), COMPARABLE, losses(0, 1, scale=1), floats=True),
}
