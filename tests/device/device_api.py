"""The calls of capstan_device.h, and a few others, as thin functions."""

import ctypes
import json
import re
from ctypes import Structure, byref, c_bool, c_char_p, c_int32, c_int64, c_void_p, sizeof
from pathlib import Path

import numpy as np

from capstan_ctypes import CONSTANTS, NOW, Executor, dtype_code, load
from processes import run_python

LIBRARY = Path(load().raw._name).absolute()


class Options(Structure):
    _fields_ = (
        *((name, c_int32) for name in ("size", "device", "threads", "debug")),
        ("memory_limit", c_int64),
        ("backend", c_char_p),
        ("queue", c_void_p),
        ("providers", c_char_p),
    )


class Argument(Structure):
    _fields_ = (("kind", c_int32), ("dtype", c_int32), ("scalar", c_void_p), ("tensor", c_int64))


def read(tensor):
    return Argument(CONSTANTS["ARGUMENT_READ"], tensor=tensor.handle)


def written(tensor):
    return Argument(CONSTANTS["ARGUMENT_WRITTEN"], tensor=tensor.handle)


def scalar(value, dtype):
    array = np.array(value, dtype)
    argument = Argument(CONSTANTS["ARGUMENT_SCALAR"], dtype_code(dtype), array.ctypes.data)
    argument.keeps_alive = array
    return argument


class Device(Executor):
    """An executor that is made with options."""

    def __init__(self, backend, **fields):
        self.library = load()
        name = None if backend is None else str(backend).encode()
        options = Options(**{"size": sizeof(Options), "backend": name, **fields})
        self.handle = self.library.integer("capstan_executor_create", options)
        self._as_parameter_ = self.handle

    def describe(self):
        return self.text("capstan_describe_executor")

    def pointer(self, tensor):
        return self.library.integer("capstan_tensor_device_pointer", self, tensor)

    def native(self, kind):
        return self.library.integer("capstan_native_handle", self, CONSTANTS[f"NATIVE_{kind}"])

    def plan(self, tape):
        return self.text("capstan_describe_plan", tape, len(tape))

    def kernel(self, source, name):
        module = self.create("capstan_module_compile", source)
        kernel = self.create("capstan_module_kernel", module, name)
        module.free()
        return kernel

    def launch(self, kernel, arguments, groups, group_size=None, tape=NOW):
        array = (Argument * len(arguments))(*arguments)
        sizes = group_size or [1] * len(groups)
        self.call("capstan_launch", tape, kernel, array, len(array), groups, sizes, len(groups))


def floats_at(address, count):
    return np.ctypeslib.as_array((ctypes.c_float * count).from_address(address))


def backends():
    return {row["name"]: row for row in json.loads(load().text("capstan_describe_backends"))}


def devices(backend):
    return json.loads(load().text("capstan_describe_devices", backend))


def find_gpu():
    usable = c_bool()
    report = load().text("capstan_find_gpu", byref(usable))
    return usable.value, report


def product(a, b, c, alpha=1, beta=0):
    """An instruction for a tape of bytes."""
    return ("MATMUL", a, b, c, False, False, alpha, beta, False)


def placement(plan):
    """The launches and the kernels on the CPU that a printed plan's first line counts."""
    match = re.match(
        r"\d+ instructions as \d+ kernels in (\d+) launches on \w+, (\d+) on the CPU\n", plan
    )
    assert match, plan
    return int(match[1]), int(match[2])


def in_new_process(script, *arguments, cwd=None):
    """What it prints. It starts with these functions imported, and no plug-in loaded."""
    prelude = "import os, sys; from device_api import *\n"
    return run_python(prelude + script, *arguments, cwd=cwd)
