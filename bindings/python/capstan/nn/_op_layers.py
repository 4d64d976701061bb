"""The layers that apply one op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from .. import _native, ops
from .._attributes import DTypeLike, Pair, dtype_number, opcode_of, pair
from .._executor import Executor
from .._marshal import Ints, double_array, int64_array, integers, meaning
from .._tensor import Tensor
from ._module import Layer

__all__ = [
    "ELU",
    "GELU",
    "SELU",
    "AsType",
    "AvgPool1d",
    "AvgPool2d",
    "Flatten",
    "LeakyReLU",
    "LogSoftmax",
    "MaxPool1d",
    "MaxPool2d",
    "Op",
    "ReLU",
    "Reshape",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Tanh",
]


class Op(Layer):
    """Any op of one input, with the integers and floats that its row in the op table lists."""

    def __init__(
        self,
        op: Callable[..., Tensor] | str,
        ints: Sequence[int] = (),
        floats: Sequence[float] = (),
        *,
        device: Executor | None = None,
    ) -> None:
        attributes = int64_array(ints), len(ints), double_array(floats), len(floats)
        self._create(_native.layer_op, device, opcode_of(op), *attributes)


class _Activation(Op):
    _OP: str

    def __init__(self, *, device: Executor | None = None) -> None:
        super().__init__(self._OP, device=device)


class ReLU(_Activation):
    """`max(x, 0)`"""

    _OP = "relu"


class SELU(_Activation):
    """ELU, scaled to keep a unit variance."""

    _OP = "selu"


class SiLU(_Activation):
    """`x * sigmoid(x)`"""

    _OP = "silu"


class Sigmoid(_Activation):
    """`1 / (1 + exp(-x))`"""

    _OP = "sigmoid"


class Softplus(_Activation):
    """`log(1 + exp(x))`"""

    _OP = "softplus"


class Tanh(_Activation):
    """The hyperbolic tangent."""

    _OP = "tanh"


class GELU(Op):
    """x times the standard normal distribution function, or its approximation by tanh."""

    def __init__(
        self, approximate: Literal["none", "tanh"] = "none", *, device: Executor | None = None
    ) -> None:
        op = meaning("approximate", approximate, {"none": ops.gelu, "tanh": ops.gelu_tanh})
        super().__init__(op, device=device)


class LeakyReLU(Op):
    """x if it is positive, else `negative_slope * x`"""

    def __init__(self, negative_slope: float = 0.01, *, device: Executor | None = None) -> None:
        super().__init__(ops.leaky_relu, floats=[negative_slope], device=device)


class ELU(Op):
    """x if it is positive, else `alpha * expm1(x)`"""

    def __init__(self, alpha: float = 1, *, device: Executor | None = None) -> None:
        super().__init__(ops.elu, floats=[alpha], device=device)


class Softmax(Op):
    """`exp(x)` over its sum along the axis."""

    def __init__(self, axis: int = -1, *, device: Executor | None = None) -> None:
        super().__init__(ops.softmax, [axis], device=device)


class LogSoftmax(Op):
    """The logarithm of softmax."""

    def __init__(self, axis: int = -1, *, device: Executor | None = None) -> None:
        super().__init__(ops.log_softmax, [axis], device=device)


class Flatten(Op):
    """Joins the axes from `first` on into one."""

    def __init__(self, first: int = 1, *, device: Executor | None = None) -> None:
        super().__init__(ops.flatten, [first], device=device)


class Reshape(Op):
    """Gives the whole batch this shape, one of whose extents may be -1."""

    def __init__(self, shape: Ints, *, device: Executor | None = None) -> None:
        super().__init__(ops.reshape, integers(shape), device=device)


class AsType(Op):
    """Converts, so that a model can be fed uint8 images, say."""

    def __init__(self, dtype: DTypeLike, *, device: Executor | None = None) -> None:
        super().__init__(ops.astype, [dtype_number(dtype)], device=device)


class _Pool1d(Op):
    _OP: str

    def __init__(
        self,
        kernel_size: int,
        stride: int | None = None,
        padding: int = 0,
        *,
        device: Executor | None = None,
    ) -> None:
        super().__init__(self._OP, [kernel_size, stride or 0, padding], device=device)


class _Pool2d(Op):
    _OP: str

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Pair = 0,
        *,
        device: Executor | None = None,
    ) -> None:
        window = [*pair(kernel_size), *pair(stride or 0), *pair(padding)]
        super().__init__(self._OP, window, device=device)


class MaxPool1d(_Pool1d):
    """The maximum of each window along the last axis. The stride defaults to the kernel's size."""

    _OP = "max_pool1d"


class AvgPool1d(_Pool1d):
    """The mean of each window along the last axis. The stride defaults to the kernel's size."""

    _OP = "avg_pool1d"


class MaxPool2d(_Pool2d):
    """The maximum of each window on the last two axes. The stride defaults to the kernel's size."""

    _OP = "max_pool2d"


class AvgPool2d(_Pool2d):
    """The mean of each window on the last two axes. The stride defaults to the kernel's size."""

    _OP = "avg_pool2d"
