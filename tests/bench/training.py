"""Training steps on Capstan: of a model as tapes or as layers, or recorded from flutter_ml."""

import json
import math
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from executor import Executor, Tensor
from layers import Layers
from models import Model
from recorder import Recorder, grad
from tape import encode
from timing import ADAM
from workloads import TRACES, model_named, uses_layers


class Training(Protocol):
    """Construction prepares all host memory, so that later growth is the library's."""

    tensor_bytes: int

    def start(self, executor: Executor) -> None:
        """Loads the tensors."""

    def step(self, number: int, batch: int, /) -> float:
        """Runs one whole step and returns its loss. Steps are numbered from 1."""

    def plans(self) -> list[str]:
        """What each tape of one step compiles to."""


class ModelTraining:
    def __init__(self, model: Model) -> None:
        r = Recorder()
        x, y = r.tensor(model.x), r.tensor(model.y)
        loss = r.mse(model.record(r, [r.parameter(w) for w in model.weights()], x), y)
        self._forward = encode(*r.forward)
        self._backward = encode(("FILL", grad(loss), 1.0), *r.backward)
        self._shapes = r.shapes | {grad(name): shape for name, shape in r.shapes.items()}
        zero_grads = encode(*(("ZERO_GRAD", grad(name)) for name in r.shapes))

        # An update ends in its step number and its decay, which _optimise puts back.
        self._optimise_parts = []
        for name, weights in r.parameters.items():
            m, v = r.tensor(weights.shape), r.tensor(weights.shape)
            self._shapes[m] = self._shapes[v] = weights.shape
            update = encode(("ADAM_UPDATE", name, grad(name), m, v, *ADAM, 1, 0))
            self._optimise_parts.append(update[:-8])
        self._optimise_parts.append(zero_grads)

        sizes = [math.prod(shape) for shape in self._shapes.values()]
        self.tensor_bytes = 4 * sum(sizes)
        self._weights = r.parameters
        self._zeros = np.full(max(sizes), 0, np.float32)
        self._x, self._y = Tensor(x, model.x), Tensor(y, model.y)
        self._batches = model.batches()
        self._addresses = [(a.ctypes.data, b.ctypes.data) for a, b in self._batches]
        self._loss_name, self._loss = loss.encode(), np.zeros(1, np.float32)
        self._loss_address = self._loss.ctypes.data

    def start(self, executor: Executor) -> None:
        self._executor = executor
        for name, shape in self._shapes.items():
            executor.load(Tensor(name, shape), self._weights.get(name, self._zeros).ctypes.data)

    def step(self, number: int, batch: int) -> float:
        executor, (x, y) = self._executor, self._addresses[batch]
        executor.load(self._x, x)
        executor.load(self._y, y)
        executor.run(self._forward)
        executor.run(self._backward)
        executor.run(self._optimise(number))
        executor.retrieve(self._loss_name, self._loss_address)
        return self._loss.item()

    def plans(self) -> list[str]:
        tapes = [self._forward, self._backward, self._optimise(1)]
        return [self._executor.describe_plan(tape) for tape in tapes]

    def _optimise(self, number: int) -> bytes:
        return struct.pack("<if", number, 0).join(self._optimise_parts)


class LayerTraining:
    """The whole step is recorded once, into one tape."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._weights = [np.ascontiguousarray(w) for w in model.layer_weights()]
        self._batches = model.batches()
        self._addresses = [(a.ctypes.data, b.ctypes.data) for a, b in self._batches]
        self._x_bytes, self._y_bytes = (a.nbytes for a in self._batches[0])
        self._loss = np.zeros(1, np.float32)
        self._loss_address = self._loss.ctypes.data
        with_moments = 3 * sum(w.nbytes for w in self._weights)
        self.tensor_bytes = with_moments + self._x_bytes + self._y_bytes

    def start(self, executor: Executor) -> None:
        api = executor.api
        x, y = (api.tensor(a) for a in self._batches[0])
        layers = Layers(api, self._weights)
        tape = self._tape = layers.tape
        loss = tape.apply("mse_loss", self._model.layers(layers, x), y)
        adam = api.create("capstan_optimizer_adam", layers.gathered(), *ADAM, 0, False)
        self._executor, self._x, self._y = executor, x.handle, y.handle
        self._kept_loss = tape.keep(loss).handle
        api.call("capstan_optimizer_minimize", tape, adam, loss)

    def step(self, _number: int, batch: int) -> float:
        executor, (x, y) = self._executor, self._addresses[batch]
        executor.write(self._x, x, self._x_bytes)
        executor.write(self._y, y, self._y_bytes)
        executor.replay(self._tape.handle)
        executor.read(self._kept_loss, self._loss_address, 4)
        return self._loss.item()

    def plans(self) -> list[str]:
        return [self._tape.describe()]


class TraceTraining:
    """Replays a trace up to its last step, and then repeats that step."""

    def __init__(self, path: Path) -> None:
        blob = path.with_suffix(".bin").read_bytes()
        calls: list[dict[str, Any]] = json.loads(path.read_text())["calls"]
        for call in calls:
            if span := call.get("data") or call.get("tape"):
                call["bytes"] = blob[span[0] : span[0] + span[1]]
            elif call["call"] == "load":
                call["bytes"] = bytes(4 * math.prod(call["shape"]))
        reads = [i for i, call in enumerate(calls) if call["call"] == "expect"]
        self._set_up, self._step = calls[: reads[-2] + 1], calls[reads[-2] + 1 : reads[-1] + 1]
        self._result = np.zeros(max(len(calls[i]["bytes"]) for i in reads) // 4, np.float32)
        loads = {call["name"]: len(call["bytes"]) for call in calls if call["call"] == "load"}
        self.tensor_bytes = sum(loads.values())

    def start(self, executor: Executor) -> None:
        self._executor = executor
        for call in self._set_up:
            self._bind(executor, call)()
        self._bound_step = [self._bind(executor, call) for call in self._step]

    def step(self, _number: int, _batch: int) -> float:
        for call in self._bound_step:
            call()
        return self._result.item(0)

    def plans(self) -> list[str]:
        tapes = [call["bytes"] for call in self._step if call["call"] == "run"]
        return [self._executor.describe_plan(tape) for tape in tapes]

    def _bind(self, executor: Executor, call: dict[str, Any]) -> Callable[[], None]:
        match call["call"]:
            case "load":
                return partial(executor.load, Tensor(call["name"], call["shape"]), call["bytes"])
            case "run":
                return partial(executor.run, call["bytes"])
            case "expect":
                return partial(executor.retrieve, call["name"].encode(), self._result.ctypes.data)
            case "free":
                return partial(executor.free, call["name"].encode())
            case "init_random_uniform":
                name = call["name"].encode()
                return partial(executor.randomise, name, call["scale"], call["seed"])
        raise ValueError(f"unknown call {call['call']}")


def training_named(name: str) -> Training:
    if name in TRACES:
        return TraceTraining(TRACES[name])
    model = model_named(name)
    return LayerTraining(model) if uses_layers(name) else ModelTraining(model)
