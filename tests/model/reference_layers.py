"""PyTorch's layers in plain NumPy. `p` maps a layer's parameter names to float64 arrays."""

import itertools

import numpy as np
from scipy.special import erf, expit, softmax

ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x * (1 + erf(x / np.sqrt(2))) / 2,
    "silu": lambda x: x * expit(x),
}


def inner(p, layer):
    return {k.removeprefix(layer + "."): v for k, v in p.items() if k.startswith(layer + ".")}


def linear(p, x):
    return x @ p["weight"].T + p.get("bias", 0)


def convolution(p, x, stride, padding, dilation, groups):
    """The geometry has one number for each spatial axis."""
    w = p["weight"]
    x = np.pad(x, [(0, 0), (0, 0), *((n, n) for n in padding)])
    geometry = zip(x.shape[2:], w.shape[2:], stride, dilation, strict=True)
    size = [(n - d * (k - 1) - 1) // s + 1 for n, k, s, d in geometry]
    x, w = x.reshape(len(x), groups, -1, *x.shape[2:]), w.reshape(groups, -1, *w.shape[1:])
    y = 0
    for tap in itertools.product(*map(range, w.shape[3:])):
        axes = zip(tap, dilation, stride, size, strict=True)
        window = [slice(t * d, t * d + s * (n - 1) + 1, s) for t, d, s, n in axes]
        y = y + np.einsum("bgi...,goi->bgo...", x[(..., *window)], w[(..., *tap)])
    return y.reshape(len(x), -1, *size) + np.reshape(p.get("bias", 0), (-1, *[1] * len(size)))


def batch_norm(p, x, eps, training):
    x = np.moveaxis(x, 1, -1)
    rows = x.reshape(-1, x.shape[-1])
    mean, var = (rows.mean(0), rows.var(0)) if training else (p["running_mean"], p["running_var"])
    return np.moveaxis((x - mean) / np.sqrt(var + eps) * p["weight"] + p["bias"], -1, 1)


def layer_norm(p, x, eps=1e-5):
    return rms_norm(p, x - x.mean(-1, keepdims=True), eps) + p["bias"]


def rms_norm(p, x, eps):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * p["weight"]


def lstm_cell(from_x, from_h, _h, c):
    i, f, g, o = np.split(from_x + from_h, 4, -1)
    c = expit(f) * c + expit(i) * np.tanh(g)
    return expit(o) * np.tanh(c), c


def gru_cell(from_x, from_h, h):
    (xr, xz, xn), (hr, hz, hn) = np.split(from_x, 3, -1), np.split(from_h, 3, -1)
    z = expit(xz + hz)
    return ((1 - z) * np.tanh(xn + expit(xr + hr) * hn) + z * h,)


def recurrent(cell, p, x, initial, layers, bidirectional):
    """`initial` has h, and for an LSTM c. Either may be None."""
    zeros = np.zeros((*x.shape[:-2], p["weight_hh_l0"].shape[1]))
    finals = []
    for layer in range(layers):
        outputs = []
        for suffix in ("", "_reverse")[: 1 + bidirectional]:
            w_ih, w_hh, b_ih, b_hh = (
                p[f"{name}_l{layer}{suffix}"]
                for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )
            state = [zeros if given is None else given[len(finals)] for given in initial]
            ys = [None] * x.shape[-2]
            for t in range(len(ys))[:: -1 if suffix else 1]:
                state = cell(x[..., t, :] @ w_ih.T + b_ih, state[0] @ w_hh.T + b_hh, *state)
                ys[t] = state[0]
            outputs.append(np.stack(ys, -2))
            finals.append(state)
        x = np.concatenate(outputs, -1)
    return [x, *map(np.stack, zip(*finals, strict=True))]


def attention(p, query, key=None, value=None, mask=None, *, heads, causal):
    key = query if key is None else key
    value = key if value is None else value
    weights, biases = np.split(p["in_proj_weight"], 3), np.split(p["in_proj_bias"], 3)
    q, k, v = (
        (x @ w.T + b).reshape(*x.shape[:-1], heads, -1).swapaxes(-2, -3)
        for x, w, b in zip((query, key, value), weights, biases, strict=True)
    )
    scores = q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    mixed = (softmax(scores, -1) @ v).swapaxes(-2, -3).reshape(query.shape)
    return linear(inner(p, "out_proj"), mixed)


def encoder(p, x, mask=None, *, heads, activation, norm_first, causal):
    def attend(x):
        return attention(inner(p, "self_attn"), x, mask=mask, heads=heads, causal=causal)

    def feed_forward(x):
        return linear(inner(p, "linear2"), ACTIVATIONS[activation](linear(inner(p, "linear1"), x)))

    for block, norm in ((attend, inner(p, "norm1")), (feed_forward, inner(p, "norm2"))):
        x = x + block(layer_norm(norm, x)) if norm_first else layer_norm(norm, x + block(x))
    return x
