"""Every op's spec. Tests go through the library's own table, so an op without one fails them."""

import numpy as np

import specs_layout
import specs_network
import specs_pointwise
import specs_random
import specs_reduction
from capstan_ctypes import load

# tests/linalg judges these by their residuals.
LINEAR_ALGEBRA = {name: op for name, op in load().ops.items() if 3402 <= op["code"] < 3480}
OPS = {name: op for name, op in load().ops.items() if name not in LINEAR_ALGEBRA}
SPECS = {
    **specs_layout.SPECS,
    **specs_network.SPECS,
    **specs_pointwise.SPECS,
    **specs_random.SPECS,
    **specs_reduction.SPECS,
}


def has_gradient(name):
    spec = SPECS[name]
    use = spec.cases[0].make("float64")
    takes_reals = "float64" in spec.takes and use.typed
    return takes_reals and any(dtype == "float64" for dtype, _ in spec.expected(use))


def defined(name, use):
    """Whether the op has a derivative here: std has none at 0, and nothing has at NaN."""
    results = [y for _, y in SPECS[name].expected(use)]
    return all(np.isfinite(y).all() and (name != "std" or y.all()) for y in results)
