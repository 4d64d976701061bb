"""Optimisers, with PyTorch's formulas and defaults."""

from __future__ import annotations

from . import _native
from ._constants import Status
from ._errors import error
from ._executor import current
from ._handle import Owned
from ._tape import settings
from ._tensor import Tensor
from .nn._module import Module, Parameters, layer_of

__all__ = ["SGD", "Adam", "AdamW", "Optimizer"]


class Optimizer(Owned):
    """Trains the parameters that its model had when the optimiser was made."""

    model: Module
    _layer: Owned

    def _adopt(self, model: Module | Parameters) -> tuple[int, int]:
        self.model = model.model if isinstance(model, Parameters) else model
        self._layer = layer_of(self.model)
        self._executor = self._layer._executor
        return self._executor._handle, self._layer._handle

    def set_learning_rate(self, lr: float) -> None:
        """Takes effect at the next step, on recorded tapes and running fits too."""
        _native.optimizer_set_learning_rate(self._executor._handle, self._handle, lr)

    def set_clip_norm(self, max_norm: float) -> None:
        """Limits the gradients' joint 2-norm in the steps recorded afterwards. 0 is no limit."""
        _native.optimizer_set_clip_norm(self._executor._handle, self._handle, max_norm)
        settings.changed()

    def minimize(self, loss: Tensor) -> None:
        """Records one step on the thread's tape: the gradients of the loss, and the updates."""
        if current.tape is None:
            message = "minimize records a step, so call it in the `with Tape()` that has the loss"
            raise error(Status.INVALID_ARGUMENT, message)
        tape = current.tape._handle
        _native.optimizer_minimize(self._executor._handle, tape, self._handle, loss._handle)


class SGD(Optimizer):
    """Gradient descent, optionally with momentum."""

    def __init__(
        self,
        model: Module | Parameters,
        lr: float = 1e-3,
        momentum: float = 0,
        *,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        self._own(_native.optimizer_sgd(*self._adopt(model), lr, momentum, nesterov, weight_decay))


class Adam(Optimizer):
    """Adam, whose weight decay is added to the gradient unless it is decoupled."""

    def __init__(
        self,
        model: Module | Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        *,
        decoupled_weight_decay: bool = False,
    ) -> None:
        executor, layer = self._adopt(model)
        options = lr, *betas, eps, weight_decay, decoupled_weight_decay
        self._own(_native.optimizer_adam(executor, layer, *options))


class AdamW(Adam):
    """Adam with decoupled weight decay."""

    def __init__(
        self,
        model: Module | Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(model, lr, betas, eps, weight_decay, decoupled_weight_decay=True)
