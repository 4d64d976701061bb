"""Every op's spec. Tests go through the library's own table, so an op without one fails them."""

import specs_layout
import specs_network
import specs_pointwise
import specs_random
import specs_reduction
from capstan_ctypes import load

OPS = load().ops
SPECS = {
    **specs_layout.SPECS,
    **specs_network.SPECS,
    **specs_pointwise.SPECS,
    **specs_random.SPECS,
    **specs_reduction.SPECS,
}
