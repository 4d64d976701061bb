"""The layers that have tensors or a mode."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from .. import _native
from .._attributes import Pair, opcode_of, pair
from .._constants import Status
from .._errors import error
from .._executor import Executor
from .._marshal import int64_array, meaning
from .._tensor import Operand, Tensor
from ._module import Layer, run_layer

__all__ = [
    "GRU",
    "LSTM",
    "BatchNorm1d",
    "BatchNorm2d",
    "Conv1d",
    "Conv2d",
    "Dropout",
    "Embedding",
    "LayerNorm",
    "Linear",
    "MultiheadAttention",
    "RMSNorm",
    "TransformerEncoderLayer",
]


_Padding = Literal["same", "valid"]


def _padding(
    padding: Pair | _Padding, kernel: Pair, stride: Pair, dilation: Pair
) -> tuple[int, ...]:
    if not isinstance(padding, str):
        return pair(padding)
    if not meaning("padding", padding, {"same": True, "valid": False}):
        return 0, 0
    spans = [(size - 1) * gap for size, gap in zip(pair(kernel), pair(dilation), strict=True)]
    if pair(stride) != (1, 1) or any(span % 2 for span in spans):
        message = 'padding="same" needs a stride of 1, and a kernel with a middle element'
        raise error(Status.INVALID_ARGUMENT, message)
    return tuple(span // 2 for span in spans)


def _expect_batch_first(batch_first: bool) -> None:
    if not batch_first:
        raise error(Status.INVALID_ARGUMENT, "sequences are always batch first")


class Linear(Layer):
    """[..., in_features] -> [..., out_features]"""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        device: Executor | None = None,
    ) -> None:
        self._create(_native.layer_linear, device, in_features, out_features, bias)


class Conv1d(Layer):
    """[batch, in_channels, length] -> [batch, out_channels, length']"""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        padding: int | _Padding = 0,
        dilation: int = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        device: Executor | None = None,
    ) -> None:
        window = kernel_size, stride, _padding(padding, kernel_size, stride, dilation)[0], dilation
        self._create(_native.layer_conv1d, device, in_channels, out_channels, *window, groups, bias)


class Conv2d(Layer):
    """[batch, in_channels, height, width] -> [batch, out_channels, height', width']"""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair | _Padding = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        device: Executor | None = None,
    ) -> None:
        widths = _padding(padding, kernel_size, stride, dilation)
        window = map(int64_array, (pair(kernel_size), pair(stride), widths, pair(dilation)))
        self._create(_native.layer_conv2d, device, in_channels, out_channels, *window, groups, bias)


class Embedding(Layer):
    """Integer ids [...] -> [..., embedding_dim]"""

    def __init__(
        self, num_embeddings: int, embedding_dim: int, *, device: Executor | None = None
    ) -> None:
        self._create(_native.layer_embedding, device, num_embeddings, embedding_dim)


class BatchNorm1d(Layer):
    """Normalises each channel of [batch, num_features, ...]."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        *,
        device: Executor | None = None,
    ) -> None:
        self._create(_native.layer_batch_norm, device, num_features, eps, momentum)


class BatchNorm2d(BatchNorm1d):
    """Normalises each channel of [batch, num_features, height, width]."""


class LayerNorm(Layer):
    """Normalises the last axis by its mean and variance."""

    def __init__(self, width: int, eps: float = 1e-5, *, device: Executor | None = None) -> None:
        self._create(_native.layer_layer_norm, device, width, eps)


class RMSNorm(Layer):
    """Normalises the last axis by its root mean square."""

    def __init__(self, width: int, eps: float = 1e-6, *, device: Executor | None = None) -> None:
        self._create(_native.layer_rms_norm, device, width, eps)


class Dropout(Layer):
    """In train mode, zeroes each element with probability p and scales up the rest."""

    def __init__(self, p: float = 0.5, *, device: Executor | None = None) -> None:
        self._create(_native.layer_dropout, device, p)


class LSTM(Layer):
    """x [batch, steps, input_size] -> y [batch, steps, directions * hidden_size], (h, c)"""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        batch_first: Literal[True] = True,
        bidirectional: bool = False,
        device: Executor | None = None,
    ) -> None:
        _expect_batch_first(batch_first)
        self._create(_native.layer_lstm, device, input_size, hidden_size, num_layers, bidirectional)

    def forward(  # type: ignore[override]
        self, x: Operand, state: tuple[Operand, Operand] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        y, h, c = run_layer(self._layer, (x, *(state or ())), 3)
        return y, (h, c)


class GRU(Layer):
    """x [batch, steps, input_size] -> y [batch, steps, directions * hidden_size], h"""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        batch_first: Literal[True] = True,
        bidirectional: bool = False,
        device: Executor | None = None,
    ) -> None:
        _expect_batch_first(batch_first)
        self._create(_native.layer_gru, device, input_size, hidden_size, num_layers, bidirectional)

    def forward(  # type: ignore[override]
        self, x: Operand, h: Operand | None = None
    ) -> tuple[Tensor, Tensor]:
        y, last = run_layer(self._layer, (x, h), 2)
        return y, last


class MultiheadAttention(Layer):
    """query [..., steps, embed_dim] -> the same. It returns no attention weights."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0,
        *,
        batch_first: Literal[True] = True,
        causal: bool = False,
        device: Executor | None = None,
    ) -> None:
        _expect_batch_first(batch_first)
        self._create(_native.layer_attention, device, embed_dim, num_heads, dropout, causal)

    def forward(
        self,
        x: Operand,
        key: Operand | None = None,
        value: Operand | None = None,
        *,
        mask: Operand | None = None,
    ) -> Tensor:
        """The key defaults to x, the query. A boolean mask is true where a query may look."""
        return run_layer(self._layer, (x, key, value, mask), 1)[0]


class TransformerEncoderLayer(Layer):
    """x [..., steps, d_model] -> the same"""

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Callable[..., Tensor] | str = "relu",
        *,
        norm_first: bool = False,
        batch_first: Literal[True] = True,
        causal: bool = False,
        device: Executor | None = None,
    ) -> None:
        _expect_batch_first(batch_first)
        settings = d_model, nhead, dim_feedforward, dropout, opcode_of(activation)
        self._create(_native.layer_encoder, device, *settings, norm_first, causal)

    def forward(self, x: Operand, *, mask: Operand | None = None) -> Tensor:
        """A boolean mask is true where a query may look."""
        return run_layer(self._layer, (x, mask), 1)[0]
