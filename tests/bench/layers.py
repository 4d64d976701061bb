"""Records a model with Capstan's layers, giving them the weights that its rivals start from."""

from collections.abc import Iterable, Sequence
from ctypes import c_int64

import numpy as np

from capstan_ctypes import Executor, Handle, Tensor
from recorder import Array

WEIGHT_AND_BIAS = ("weight", "bias")


class Layers:
    """Each method makes a layer, fills it with the next weights and records its forward pass."""

    def __init__(self, executor: Executor, weights: Iterable[Array]) -> None:
        self._executor, self._weights = executor, iter(weights)
        self._made: list[Handle] = []
        self.tape = executor.tape()

    def gathered(self) -> Handle:
        return self._executor.create("capstan_layer_sequential", self._made, None, len(self._made))

    def op(self, name: str, x: Tensor) -> Tensor:
        return self._forward(self._make("op", self._opcode(name), None, 0, None, 0), x)

    def linear(self, x: Tensor, outputs: int) -> Tensor:
        layer = self._make("linear", x.shape[-1], outputs, True)
        self._fill(layer, WEIGHT_AND_BIAS)
        return self._forward(layer, x)

    def conv3x3(self, x: Tensor, outputs: int, stride: int) -> Tensor:
        geometry = (3, 3), (stride, stride), (1, 1), None
        layer = self._make("conv2d", x.shape[1], outputs, *geometry, 1, True)
        self._fill(layer, WEIGHT_AND_BIAS)
        return self._forward(layer, x)

    def last_lstm_state(self, x: Tensor, hidden: int) -> Tensor:
        layer = self._make("lstm", x.shape[-1], hidden, 1, False)
        self._fill(layer, ["weight_ih_l0", "weight_hh_l0", "bias_ih_l0"], unused=["bias_hh_l0"])
        state: Tensor = self.tape.apply("squeeze", self._forward(layer, x, result=1), axes=[0])
        return state

    def encoder(self, x: Tensor, heads: int, hidden: int) -> Tensor:
        gelu = self._opcode("gelu")
        layer = self._make("encoder", x.shape[-1], heads, hidden, 0.0, gelu, False, False)
        names = ["self_attn.in_proj_weight", "self_attn.out_proj.weight"]
        for inner in ("norm1", "linear1", "linear2", "norm2"):
            names += [f"{inner}.{name}" for name in WEIGHT_AND_BIAS]
        self._fill(layer, names, unused=["self_attn.in_proj_bias", "self_attn.out_proj.bias"])
        return self._forward(layer, x)

    def _opcode(self, name: str) -> int:
        return int(self._executor.library.ops[name]["code"])

    def _make(self, kind: str, *arguments: object) -> Handle:
        self._made.append(self._executor.create(f"capstan_layer_{kind}", *arguments))
        return self._made[-1]

    def _fill(self, layer: Handle, names: Sequence[str], unused: Sequence[str] = ()) -> None:
        """The `unused` biases, which the other versions of the model lack, are frozen at zero."""
        state = self._executor.create("capstan_layer_state", layer)
        for name in names:
            self._parameter(state, name).write(next(self._weights))
        for name in unused:
            bias = self._parameter(state, name)
            bias.write(np.zeros(bias.shape))
            self._executor.call("capstan_layer_set_frozen", layer, name, True)

    def _parameter(self, state: Handle, name: str) -> Tensor:
        return self._executor.create_tensor("capstan_archive_get", state, name)

    def _forward(self, layer: Handle, x: Tensor, result: int = 0) -> Tensor:
        results = (c_int64 * (result + 1))()
        self._executor.call("capstan_layer_forward", self.tape, layer, [x], 1, results, result + 1)
        return Tensor(self._executor, results[result])
