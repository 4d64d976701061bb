"""Training on a data set: the library's loop, and the same for a model or a loss in Python."""

from __future__ import annotations

import ctypes
import math
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from . import _creation, _dtypes, _native, ops
from ._attributes import opcode_of
from ._constants import Status
from ._errors import error
from ._executor import Eagerly
from ._handle import Handle
from ._marshal import int64, meaning
from ._progress import Progress, ProgressBar
from ._tape import Tape
from ._tensor import Operand, Tensor
from .optim import Optimizer

__all__ = ["Progress", "fit"]

_POLL_SECONDS = 0.1
_LOSSES = {
    loss.__name__: loss
    for loss in (ops.mse_loss, ops.l1_loss, ops.cross_entropy, ops.bce_with_logits)
}
_Report = Callable[[Progress], object]


class _Job(NamedTuple):
    optimizer: Optimizer
    inputs: Tensor
    targets: Tensor
    loss: Callable[..., Tensor]
    epochs: int
    batch_size: int
    shuffle: bool


class _Monitor(Handle):
    def __init__(self) -> None:
        self._own(_native.monitor_create())

    def poll(self) -> Progress:
        now = _native.Progress(size=ctypes.sizeof(_native.Progress))
        _native.monitor_poll(self._handle, ctypes.byref(now))
        return Progress(*(getattr(now, field.name) for field in fields(Progress)))


def _fit_in_library(job: _Job, report: _Report) -> Progress:
    """Trains on another thread, since Python handles no signal on one that is in a C call."""
    monitor, finished = _Monitor(), threading.Event()
    failures: list[Exception] = []
    options = _native.FitOptions(
        size=ctypes.sizeof(_native.FitOptions),
        loss=opcode_of(job.loss),
        batch_size=job.batch_size,
        epochs=job.epochs,
        monitor=monitor._handle,
        shuffle=job.shuffle,
    )

    def work() -> None:
        handles = job.optimizer._handle, job.inputs._handle, job.targets._handle
        try:
            _native.fit(job.optimizer._executor._handle, *handles, ctypes.byref(options))
        except Exception as failure:
            failures.append(failure)
        finally:
            finished.set()

    worker = threading.Thread(target=work, name="capstan.fit")
    try:
        worker.start()
        while not finished.wait(_POLL_SECONDS):
            report(monitor.poll())
    finally:
        _native.monitor_cancel(monitor._handle)
        if worker.ident is not None:
            worker.join()
    if failures:
        raise failures.pop()
    return monitor.poll()


class _Step:
    """A recorded step on batches of one size."""

    def __init__(self, job: _Job, size: int) -> None:
        self._rows = _creation.empty(size, _dtypes.int64, device=job.optimizer._executor)
        self._as_single = [_dtypes.float16, _dtypes.bfloat16]
        own = {tensor.dtype for tensor in job.optimizer.model.state_dict().values()}
        if own.isdisjoint((_dtypes.float64, _dtypes.complex128)):
            self._as_single.append(_dtypes.float64)
        with Tape(job.optimizer._executor) as self._tape:
            prediction = job.optimizer.model(self._batch_of(job.inputs))
            loss = _creation.asarray(job.loss(prediction, self._batch_of(job.targets)))
            job.optimizer.minimize(loss)
            self._loss = self._tape.keep(loss)

    def _batch_of(self, data: Tensor) -> Tensor:
        batch = ops.take(data, self._rows)
        return batch.astype(_dtypes.float32) if data.dtype in self._as_single else batch

    def run(self, rows: Operand) -> float:
        self._rows.write(rows)
        self._tape.run()
        return float(self._loss)


def _fit_in_python(job: _Job, report: _Report) -> Progress:
    shapes = job.inputs.shape, job.targets.shape
    if shapes[0][:1] != shapes[1][:1] or shapes[0][:1] in ((), (0,)):
        message = "the inputs and the targets need the same number of samples, at least 1"
        raise error(Status.SHAPE_MISMATCH, f"{message}, but are {shapes[0]} and {shapes[1]}")
    samples = shapes[0][0]
    size = min(job.batch_size, samples)
    steps = {count: _Step(job, count) for count in (size, samples % size) if count}
    starts = range(0, samples, size)
    done, all_steps, loss, mean = 0, job.epochs * len(starts), math.nan, math.nan
    order, reported = np.arange(samples), time.monotonic()
    for _ in range(job.epochs):
        if job.shuffle:
            with Eagerly():
                ops.random_permutation(samples, device=job.optimizer._executor).read(order)
        total = 0.0
        for start in starts:
            rows = order[start : start + size]
            loss = steps[len(rows)].run(rows)
            total += loss * len(rows)
            done, mean = done + 1, total / (start + len(rows))
            if time.monotonic() > reported + _POLL_SECONDS:
                report(Progress(done // len(starts), done, all_steps, loss, mean))
                reported = time.monotonic()
    return Progress(job.epochs, done, all_steps, loss, mean)


def fit(
    optimizer: Optimizer,
    inputs: Operand,
    targets: Operand,
    *,
    loss: Callable[..., Tensor] | str,
    epochs: int = 1,
    batch_size: int = 32,
    shuffle: bool = True,
    progress: bool | _Report = True,
) -> Progress:
    """Trains the optimiser's model, in the mode that it is in, on samples along the first axis.

    `loss` is `mse_loss`, `l1_loss`, `cross_entropy` or `bce_with_logits`, or its name, or your own
    function of a batch's prediction and targets. A loss or a `forward` of your own is recorded
    once for each size of batch. `progress` is whether to show a bar, or a function to call about
    ten times a second and at the end.

    Ctrl-C, or an exception from that function, stops it after the step under way. With only the
    library's layers and losses, the optimiser's next fit then begins by finishing that epoch.
    """
    if not isinstance(optimizer, Optimizer):
        given = type(optimizer).__name__
        raise TypeError(f"fit takes an optimiser, such as optim.Adam(model), not a {given}")
    if optimizer.model._gathered() is not optimizer._layer:
        raise error(Status.INVALID_ARGUMENT, "the model has changed since its optimiser was made")
    for name, count, least in (("epochs", epochs, 0), ("batch_size", batch_size, 1)):
        if count < least:
            raise error(Status.OUT_OF_RANGE, f"{name} is {count} but must be at least {least}")
    function = meaning("loss", loss, _LOSSES) if isinstance(loss, str) else loss
    x, y = (
        _creation.asarray(data, device=optimizer._executor)._with_memory()
        for data in (inputs, targets)
    )
    job = _Job(optimizer, x, y, function, int64(epochs), int64(batch_size), bool(shuffle))
    is_native = function in _LOSSES.values() and optimizer.model._runs_natively()
    bar = None if callable(progress) or not progress or sys.stderr is None else ProgressBar(epochs)
    report = progress if callable(progress) else bar or (lambda _: None)
    try:
        done = (_fit_in_library if is_native else _fit_in_python)(job, report)
        report(done)
    finally:
        if bar:
            bar.end()
    return done
