"""Records a model as plain, unfused instructions, the way a tape client does."""

import numpy as np
from numpy.typing import NDArray

from tape import Instruction, Operand

Array = NDArray[np.float32]
Shape = tuple[int, ...]


def grad(name: str) -> str:
    return name + "_grad"


class Recorder:
    """Each layer method appends its forward and backward instructions and names its result."""

    def __init__(self) -> None:
        self.shapes: dict[str, Shape] = {}
        self.parameters: dict[str, Array] = {}
        self.forward: list[Instruction] = []
        self._backward: list[tuple[Instruction, ...]] = []

    @property
    def backward(self) -> list[Instruction]:
        return [instruction for layer in reversed(self._backward) for instruction in layer]

    def tensor(self, shape: Shape) -> str:
        name = f"t{len(self.shapes)}"
        self.shapes[name] = shape
        return name

    def parameter(self, values: Array) -> str:
        name = self.tensor(values.shape)
        self.parameters[name] = values
        return name

    def matmul(self, a: str, b: str, input_grad: bool = True) -> str:
        y = self.tensor(self.shapes[a][:1] + self.shapes[b][1:])
        da = ("MATMUL", grad(y), b, grad(a), False, True, 1, 1, False)
        db = ("MATMUL", a, grad(y), grad(b), True, False, 1, 1, False)
        backward = [da, db] if input_grad else [db]
        self._emit(("MATMUL", a, b, y, False, False, 1, 0, False), *backward)
        return y

    def dense(self, x: str, w: str, b: str, input_grad: bool = True) -> str:
        z = self.matmul(x, w, input_grad)
        y = self.tensor(self.shapes[z])
        self._emit(
            ("BROADCAST_ADD", z, b, y),
            ("ADD_INTO", grad(y), grad(z)),
            ("SUM_REDUCE_COLUMNS", grad(y), grad(b)),
        )
        return y

    def add(self, a: str, b: str) -> str:
        y = self.tensor(self.shapes[a])
        self._emit(("ADD", a, b, y), ("ADD_INTO", grad(y), grad(a)), ("ADD_INTO", grad(y), grad(b)))
        return y

    def multiply(self, a: str, b: str) -> str:
        y = self.tensor(self.shapes[a])
        self._emit(
            ("MULTIPLY", a, b, y),
            ("MULTIPLY_BACKWARD", grad(y), b, grad(a)),
            ("MULTIPLY_BACKWARD", grad(y), a, grad(b)),
        )
        return y

    def activate(self, kind: str, x: str) -> str:
        y = self.tensor(self.shapes[x])
        forward, backward_inputs = {
            "RELU": ("RELU", (x, grad(y))),
            "GELU": ("GELU_FORWARD", (x, grad(y))),
            "SIGMOID": ("SIGMOID", (y, grad(y))),
            "TANH": ("TANH", (y, grad(y))),
            "SOFTMAX": ("SOFTMAX_FORWARD", (grad(y), y)),
        }[kind]
        self._emit((forward, x, y), (kind + "_BACKWARD", *backward_inputs, grad(x)))
        return y

    def linear_map(self, kind: str, x: str, shape: Shape, *scalars: Operand) -> str:
        """An op whose gradient needs neither its input nor its result: a slice or a scaling."""
        y = self.tensor(shape)
        self._emit((kind, x, y, *scalars), (kind + "_BACKWARD", grad(y), grad(x), *scalars))
        return y

    def reshape(self, x: str, shape: Shape) -> str:
        y = self.tensor(shape)
        self._emit(("COPY", x, y), ("ADD_INTO", grad(y), grad(x)))
        return y

    def transpose(self, x: str) -> str:
        y, back = self.tensor(self.shapes[x][::-1]), self.tensor(self.shapes[x])
        self._emit(("TRANSPOSE", x, y), ("TRANSPOSE", grad(y), back), ("ADD_INTO", back, grad(x)))
        return y

    def concatenate(self, a: str, b: str, axis: int) -> str:
        shape = list(self.shapes[a])
        split = shape[axis]
        shape[axis] += self.shapes[b][axis]
        y = self.tensor(tuple(shape))
        self._emit(
            ("CONCATENATE", a, b, y, axis),
            ("CONCATENATE_BACKWARD", grad(y), grad(a), grad(b), axis, split),
        )
        return y

    def layer_norm(self, x: str, gamma: str, beta: str) -> str:
        y = self.tensor(self.shapes[x])
        mean, rstd = self.tensor(self.shapes[x][:1]), self.tensor(self.shapes[x][:1])
        gradients = grad(x), grad(gamma), grad(beta)
        self._emit(
            ("LAYER_NORM_FORWARD", x, gamma, beta, y, mean, rstd, 1e-5),
            ("LAYER_NORM_BACKWARD", grad(y), x, gamma, mean, rstd, *gradients),
        )
        return y

    def conv3x3(self, x: str, w: str, b: str, stride: int, input_grad: bool = True) -> str:
        (cin, height, width), cout = self.shapes[x], self.shapes[w][0]
        y = self.tensor((cout, (height - 1) // stride + 1, (width - 1) // stride + 1))
        geometry = (cin, cout, 3, 3, 1, 1, stride, stride)
        dx = ("CONV2D_MULTI_BACKWARD_INPUT", grad(y), w, grad(x), *geometry)
        dw = ("CONV2D_MULTI_BACKWARD_WEIGHT", x, grad(y), grad(w), grad(b), *geometry)
        backward = [dx, dw] if input_grad else [dw]
        self._emit(("CONV2D_MULTI_FORWARD", x, w, b, y, *geometry), *backward)
        return y

    def mse(self, prediction: str, target: str) -> str:
        y = self.tensor(())
        self._emit(
            ("MSE_LOSS_FORWARD", prediction, target, y),
            ("MSE_LOSS_BACKWARD", grad(y), prediction, target, grad(prediction)),
        )
        return y

    def _emit(self, forward: Instruction, *backward: Instruction) -> None:
        self.forward.append(forward)
        self._backward.append(backward)
