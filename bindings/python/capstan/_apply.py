"""Applying an op to tensors, numbers and arrays, at once or on the thread's tape."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from types import MethodType
from typing import Any

import numpy as np

from . import _constants as c
from . import _native, _unchecked
from ._errors import error
from ._executor import Executor, chosen, current
from ._handle import finalize
from ._marshal import double_array, int64, int64_array
from ._tensor import NUMBERS, Operand, Tensor, Value
from ._unchecked import OneInt64, wide

_BOOLEANS, _INTEGERS, _REALS = (bool, np.bool_), (int, np.integer), (float, np.floating)
_NOW = wide(c.NOW)
_pack_one = struct.Struct("q").pack
_pack_two = struct.Struct("2q").pack
_pack_real = struct.Struct("d").pack
_new = object.__new__


def tape_handle() -> int:
    tape = current.tape
    return c.NOW if tape is None else tape._handle


def result_of(executor: Executor, handle: int) -> Tensor:
    tape = current.tape
    return Tensor(executor, handle) if tape is None else Value(tape, handle)


def results_of(executor: Executor, handles: ctypes.Array[ctypes.c_int64]) -> tuple[Tensor, ...]:
    return tuple([result_of(executor, handle) for handle in handles[:]])


def executor_of(operands: Sequence[object], device: Executor | None = None) -> Executor:
    for operand in operands:
        if isinstance(operand, Tensor):
            return operand._executor
    return chosen(device)


def literal(number: Any, executor: Executor, beside: Tensor | None = None) -> Tensor:
    """A number as a tensor, in the dtype of `beside` if that is of its kind or a higher one."""
    if isinstance(number, _REALS):
        dtype, packed = c.FLOAT64, _pack_real(number)
    elif isinstance(number, _BOOLEANS):
        dtype, packed = c.BOOL, struct.pack("?", number)
    elif not isinstance(number, _INTEGERS):
        dtype, packed = c.COMPLEX128, double_array((number.real, number.imag))
    elif -(2**63) <= number < 2**63 or beside is None or beside.dtype.kind not in "fc":
        dtype, packed = c.INT64, _pack_one(int64(number))
    else:
        dtype, packed = c.FLOAT64, _pack_real(float(number))
    peer, out = wide(0 if beside is None else beside._handle), OneInt64()
    if status := _unchecked.tensor_literal(executor._argument, peer, dtype, packed, out):
        _native.check(status)
    return Tensor(executor, out[0])


def _width(tensor: Tensor) -> tuple[bool, bool, int]:
    kind, size = tensor.dtype.kind, tensor.dtype.itemsize
    return kind in "fc", kind != "b", size // 2 if kind == "c" else size


def as_tensors(
    operands: Sequence[Operand | None], executor: Executor, apart: int | None = None
) -> list[Tensor | None]:
    """Numbers take the dtype of the widest tensor. The operand at `apart` has no share in that."""
    tensors: list[Any] = list(operands)
    numbers = []
    for place, operand in enumerate(operands):
        if operand is None:
            continue
        if isinstance(operand, Tensor):
            if operand._executor is not executor:
                message = (
                    "an operand is on another executor, or on one that was freed: see to_device"
                )
                raise error(c.Status.INVALID_HANDLE, message)
        elif not isinstance(operand, NUMBERS):
            tensors[place] = _creation.asarray(operand, device=executor)
        elif place == apart:
            tensors[place] = literal(operand, executor)
        else:
            numbers.append(place)
    if numbers:
        peers = [x for place, x in enumerate(tensors) if place != apart and isinstance(x, Tensor)]
        widest = peers[0] if len(peers) == 1 else max(peers, key=_width, default=None)
        for place in numbers:
            tensors[place] = literal(tensors[place], executor, widest)
    return tensors


def handles_of(tensors: Sequence[Tensor | None]) -> bytes:
    """The caller keeps the tensors alive for as long as it uses these."""
    return int64_array([0 if tensor is None else tensor._handle for tensor in tensors])


def apply(
    opcode: int,
    inputs: Sequence[Operand | None],
    ints: Sequence[int] = (),
    floats: Sequence[float] = (),
    *,
    apart: int | None = None,
    device: Executor | None = None,
) -> Tensor:
    """Runs any op that has one result, or records it on the thread's tape."""
    executor = executor_of(inputs, device)
    tensors = as_tensors(inputs, executor, apart)
    return _call(executor, opcode, handles_of(tensors), len(tensors), ints, floats)


def apply_for_several(
    opcode: int,
    inputs: Sequence[Operand | None],
    ints: Sequence[int] = (),
    floats: Sequence[float] = (),
    *,
    count: int,
) -> tuple[Tensor, ...]:
    """The same for an op that has `count` results."""
    executor = executor_of(inputs)
    tensors = as_tensors(inputs, executor)
    out = (ctypes.c_int64 * count)()
    lists = (
        *(handles_of(tensors), len(tensors)),
        *(int64_array(ints), len(ints)),
        *(double_array(floats), len(floats)),
    )
    tape = wide(tape_handle())
    _native.check(_unchecked.apply(executor._argument, tape, opcode, *lists, out, count))
    return results_of(executor, out)


def unary(
    opcode: int, x: Operand, ints: Sequence[int] = (), floats: Sequence[float] = ()
) -> Tensor:
    """`apply`, with a short cut for one tensor."""
    if isinstance(x, Tensor):
        return _call(x._executor, opcode, _pack_one(x._handle), 1, ints, floats)
    return apply(opcode, (x,), ints, floats)


def binary(opcode: int, a: Operand, b: Operand) -> Tensor:
    """`apply`, with a short cut for a tensor beside another or a number."""
    if not isinstance(a, Tensor):
        if not (isinstance(b, Tensor) and isinstance(a, NUMBERS)):
            return apply(opcode, (a, b))
        a = literal(a, b._executor, b)
    if not isinstance(b, Tensor):
        if not isinstance(b, NUMBERS):
            return apply(opcode, (a, b))
        b = literal(b, a._executor, a)
    elif b._executor is not a._executor:
        return apply(opcode, (a, b))
    return _call(a._executor, opcode, _pack_two(a._handle, b._handle), 2, (), ())


def update(opcode: int, target: Tensor, operand: Operand) -> Tensor:
    """`target op= operand`. The result may be narrowed to the target's dtype, within its kind."""
    executor = target._executor
    if isinstance(operand, NUMBERS):
        operand = literal(operand, executor, target)
    elif not isinstance(operand, Tensor):
        operand = _creation.asarray(operand, device=executor)
    if current.tape is None and operand._executor is executor and operand.dtype is target.dtype:
        handles = wide(target._handle), wide(operand._handle)
        status = _unchecked.update(executor._argument, opcode, *handles)
        if status != c.Status.DTYPE:
            _native.check(status)
            return target
    result = binary(opcode, target, operand)
    is_wider = result.dtype is not target.dtype and result.dtype.kind == target.dtype.kind
    target._assign(result.astype(target.dtype) if is_wider else result)
    return target


def _call(
    executor: Executor,
    opcode: int,
    inputs: bytes,
    input_count: int,
    ints: Sequence[int],
    floats: Sequence[float],
) -> Tensor:
    """Nearly every op comes through here, so it calls no function that it can spare."""
    tape, out = current.tape, OneInt64()
    status = _unchecked.apply(
        executor._argument,
        _NOW if tape is None else wide(tape._handle),
        opcode,
        inputs,
        input_count,
        int64_array(ints) if ints else None,
        len(ints),
        double_array(floats) if floats else None,
        len(floats),
        out,
        1,
    )
    if status:
        _native.check(status)
    if tape is not None:
        return Value(tape, out[0])
    result = _new(Tensor)
    result._executor = executor
    result._handle = handle = out[0]
    result.__del__ = MethodType(finalize, handle)
    return result


# Last, because it imports this module.
from . import _creation  # noqa: E402
