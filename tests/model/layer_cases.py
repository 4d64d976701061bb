"""Every kind of layer in several configurations, each with what PyTorch would make of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

import reference_layers as reference
from model_api import Layer, opcode
from samples import normal


@dataclass
class Case:
    make: Callable  # executor -> layer
    shapes: dict  # of its parameters and buffers
    inputs: list  # a shape stands for normal numbers; arrays and None stand for themselves
    forward: Callable  # (parameters, *inputs) -> a result, or a list of them
    training: bool = True

    def draw_inputs(self, random):
        return [normal(random, *x) if isinstance(x, tuple) else x for x in self.inputs]


def maker(*arguments):
    return lambda e: Layer(e, *arguments)


def nested(**layers):
    return {f"{layer}.{k}": v for layer, shapes in layers.items() for k, v in shapes.items()}


def affine(*shape, bias=True):
    return {"weight": shape} | ({"bias": shape[:1]} if bias else {})


def linear(x, outputs, bias=True):
    shapes = affine(outputs, x[-1], bias=bias)
    return Case(maker("linear", x[-1], outputs, bias), shapes, [x], reference.linear)


def convolution(x, outputs, kernel, stride=None, padding=None, dilation=None, groups=1, bias=True):
    geometry = [kernel, stride, padding, dilation]
    given = geometry if len(kernel) == 2 else [n for (n,) in geometry]
    filled = stride or (1, 1), padding or (0, 0), dilation or (1, 1)
    return Case(
        maker(f"conv{len(kernel)}d", x[1], outputs, *given, groups, bias),
        affine(outputs, x[1] // groups, *kernel, bias=bias),
        [x],
        lambda p, x: reference.convolution(p, x, *filled, groups),
    )


def embedding(ids):
    return Case(maker("embedding", 6, 4), {"weight": (6, 4)}, [ids], lambda p, i: p["weight"][i])


def batch_norm(x, training, eps=1e-5):
    buffers = {"running_mean": x[1:2], "running_var": x[1:2], "num_batches_tracked": ()}
    forward = partial(reference.batch_norm, eps=eps, training=training)
    return Case(maker("batch_norm", x[1], eps, 0.1), affine(x[1]) | buffers, [x], forward, training)


def row_norm(kind, x, eps):
    shapes = affine(x[-1], bias=kind == "layer_norm")
    return Case(maker(kind, x[-1], eps), shapes, [x], partial(getattr(reference, kind), eps=eps))


def recurrent(kind, x, hidden, layers=1, bidirectional=False, initial=()):
    """`initial` says which of h and c are given."""
    rows, directions = {"lstm": 4, "gru": 3}[kind] * hidden, 1 + bidirectional
    shapes = {}
    for layer in range(layers):
        for suffix in ("", "_reverse")[:directions]:
            width = directions * hidden if layer else x[-1]
            own = {"weight_ih": (rows, width), "weight_hh": (rows, hidden)}
            own |= {"bias_ih": (rows,), "bias_hh": (rows,)}
            shapes |= {f"{name}_l{layer}{suffix}": shape for name, shape in own.items()}

    def forward(p, x, h=None, c=None):
        cell, state = (reference.lstm_cell, [h, c]) if kind == "lstm" else (reference.gru_cell, [h])
        return reference.recurrent(cell, p, x, state, layers, bidirectional)

    state = (layers * directions, *x[:-2], hidden)
    inputs = [x, *(state if given else None for given in initial)]
    return Case(maker(kind, x[-1], hidden, layers, bidirectional), shapes, inputs, forward)


def attention_shapes(width):
    packed = {"in_proj_weight": (3 * width, width), "in_proj_bias": (3 * width,)}
    return packed | nested(out_proj=affine(width, width))


def attention(*inputs, heads=2, causal=False, dropout=0.0):
    """Those with dropout run in eval mode, as do the encoders below."""
    width = inputs[0][-1]
    forward = partial(reference.attention, heads=heads, causal=causal)
    make = maker("attention", width, heads, dropout, causal)
    return Case(make, attention_shapes(width), inputs, forward, not dropout)


def encoder(*inputs, heads=2, activation="gelu", norm_first=False, causal=False, dropout=0.0):
    width = inputs[0][-1]
    hidden = 2 * width + 1
    shapes = nested(
        self_attn=attention_shapes(width),
        linear1=affine(hidden, width),
        linear2=affine(width, hidden),
        norm1=affine(width),
        norm2=affine(width),
    )
    settings = {"activation": activation, "norm_first": norm_first, "causal": causal}
    forward = partial(reference.encoder, heads=heads, **settings)

    def make(e):
        code = opcode(activation)
        return Layer(e, "encoder", width, heads, hidden, dropout, code, norm_first, causal)

    return Case(make, shapes, inputs, forward, not dropout)


def nested_cnn():
    conv, dense = convolution((3, 2, 6, 6), 4, (3, 3)), linear((3, 16), 5)

    def make(e):
        leaky, pool = Layer.op(e, "leaky_relu", floats=[0.2]), Layer.op(e, "max_pool2d", [2, 2])
        body = Layer.sequential(e, conv.make(e), leaky, pool)
        parts = body, Layer.op(e, "flatten"), dense.make(e)
        return Layer.sequential(e, *parts, names=["body", "flatten", "head"])

    def forward(p, x):
        x = conv.forward(reference.inner(p, "body.0"), x)
        x = np.where(x > 0, x, 0.2 * x).reshape(3, 4, 2, 2, 2, 2).max((3, 5))
        return dense.forward(reference.inner(p, "head"), x.reshape(3, 16))

    return Case(make, nested(**{"body.0": conv.shapes}, head=dense.shapes), conv.inputs, forward)


def tagger():
    parts = embedding(IDS), recurrent("lstm", (2, 3, 4), 5), linear((2, 3, 5), 2)

    def forward(p, ids):
        x = parts[0].forward(reference.inner(p, "0"), ids)
        x = parts[1].forward(reference.inner(p, "1"), x)[0]
        return parts[2].forward(reference.inner(p, "2"), x)

    shapes = nested(**{str(i): part.shapes for i, part in enumerate(parts)})
    return Case(lambda e: Layer.sequential(e, *(c.make(e) for c in parts)), shapes, [IDS], forward)


IDS = np.array([[0, 5, 2], [2, 2, 3]])
X, MEMORY = (3, 4, 6), (3, 5, 6)
PADDING = (np.arange(4) < np.array([[4], [2], [3]]))[:, None, None]
BAND = abs(np.arange(4)[:, None] - np.arange(4)) < 2

CASES = {
    "linear": linear((4, 3), 5),
    "linear-vector": linear((3,), 2),
    "linear-rank-4-no-bias": linear((2, 3, 2, 7), 4, bias=False),
    "linear-large": linear((70, 130), 97),
    "conv1d": convolution((2, 3, 9), 4, (3,), (1,), (0,), (1,)),
    "conv1d-everything": convolution((2, 4, 13), 6, (3,), (2,), (3,), (2,), 2, bias=False),
    "conv2d-defaults": convolution((2, 3, 5, 6), 4, (3, 2)),
    "conv2d-everything": convolution((2, 4, 9, 8), 6, (2, 3), (2, 1), (1, 2), (3, 2), 2),
    "conv2d-depthwise": convolution((1, 3, 5, 5), 3, (3, 3), None, (1, 1), groups=3, bias=False),
    "conv2d-large": convolution((5, 8, 14, 14), 19, (3, 3), (2, 2), (1, 1)),
    "embedding": embedding(IDS),
    "embedding-int32": embedding(IDS[1].astype(np.int32)),
    "batch_norm-rows": batch_norm((6, 3), True),
    "batch_norm-sequences": batch_norm((2, 3, 5), True, eps=0.1),
    "batch_norm-images": batch_norm((9, 17, 7, 7), True),
    "batch_norm-eval": batch_norm((2, 3, 4, 2), False, eps=0.1),
    "batch_norm-eval-one-sample": batch_norm((1, 3), False),
    "layer_norm": row_norm("layer_norm", (2, 3, 7), 0.1),
    "rms_norm": row_norm("rms_norm", (2, 3, 7), 0.1),
    "dropout-eval": Case(maker("dropout", 0.5), {}, [(4, 5)], lambda _, x: x, training=False),
    "dropout-none": Case(maker("dropout", 0.0), {}, [(4, 5)], lambda _, x: x),
    "lstm-only-h": recurrent("lstm", (2, 4, 3), 5, initial=[True]),
    "lstm-only-c": recurrent("lstm", (2, 4, 3), 5, initial=[False, True]),
    "attention": attention(X),
    "attention-unbatched": attention(X[1:], heads=3),
    "attention-two-batch-axes": attention((2, *X), heads=1),
    "attention-causal": attention(X, causal=True),
    "attention-key": attention(X, MEMORY),
    "attention-key-value": attention(X, MEMORY, MEMORY),
    "attention-value": attention(X, None, X),
    "attention-key-causal": attention(X, MEMORY, causal=True),
    "attention-padding": attention(X, None, None, PADDING),
    "attention-band-causal": attention(X, None, None, BAND, causal=True),
    "attention-added-mask": attention(X, MEMORY, MEMORY, (2, 4, 5)),
    "attention-eval": attention(X, dropout=0.5),
    "encoder": encoder(X),
    "encoder-unbatched-relu": encoder(X[1:], activation="relu"),
    "encoder-norm-first": encoder(X, norm_first=True, activation="silu"),
    "encoder-causal": encoder(X, causal=True),
    "encoder-padding": encoder(X, PADDING, norm_first=True, causal=True),
    "encoder-added-mask": encoder(X, (4, 4)),
    "encoder-eval": encoder(X, dropout=0.5),
    "encoder-large": encoder((3, 19, 32), heads=4),
    "sequential-nested": nested_cnn(),
    "sequential-tagger": tagger(),
}
for kind, both in (("lstm", [True, True]), ("gru", [True])):
    CASES |= {
        kind: recurrent(kind, (2, 4, 3), 5),
        f"{kind}-one-step": recurrent(kind, (2, 1, 3), 5),
        f"{kind}-unbatched": recurrent(kind, (4, 3), 5),
        f"{kind}-stacked": recurrent(kind, (2, 4, 3), 2, layers=3),
        f"{kind}-bidirectional": recurrent(kind, (2, 4, 3), 2, bidirectional=True),
        f"{kind}-everything": recurrent(kind, (3, 4, 3), 2, 2, True, both),
        f"{kind}-everything-unbatched": recurrent(kind, (4, 3), 2, 2, True, both),
        f"{kind}-large": recurrent(kind, (5, 20, 9), 37),
    }
