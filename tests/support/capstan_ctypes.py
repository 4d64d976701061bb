"""Capstan's C API over ctypes, for the Python tests and the benchmarks.

Prototypes and constants are read from the public headers, so any function can be called:

    with Executor() as executor:
        y = executor.apply("add", executor.tensor(a), b).numpy()
        layer = executor.create("capstan_layer_linear", 3, 4, True)
        executor.call("capstan_layer_set_training", layer, False)

Nothing is freed by the garbage collector: a handle lives until free(), or until its executor ends.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
HEADERS = "\n".join(path.read_text() for path in sorted((ROOT / "capi" / "include").glob("*.h")))

# Without their prefix: CONSTANTS["MAX_RANK"].
CONSTANTS = {m[1]: int(m[2]) for m in re.finditer(r"#define CAPSTAN_(\w+) (\d+)\b", HEADERS)}
# Each function's result type, and its parameters' types by name.
PROTOTYPES: dict[str, tuple[str, dict[str, str]]] = {
    m[2]: (m[1], {name: kind for kind, name in re.findall(r"(\w[\w *]*) (\w+)(?:,|$)", m[3])})
    for m in re.finditer(r"^CAPSTAN_API ([\w *]+) (\w+)\(([^)]*)\)", HEADERS, re.MULTILINE)
}
DTYPES = (
    *("float32", "float64", "complex64", "complex128"),
    *("int32", "int64", "uint8", "bool", "float16", "bfloat16"),
)
NOW = CONSTANTS["NOW"]

_SCALARS: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}


class CapstanError(Exception):
    """A failed call. `status` is the constant's short name, such as "OUT_OF_RANGE"."""

    def __init__(self, code: int, message: str) -> None:
        names = {v: k.removeprefix("ERROR_") for k, v in CONSTANTS.items() if "ERROR_" in k}
        self.code = code
        self.status = (names | {CONSTANTS["CANCELLED"]: "CANCELLED"}).get(code, str(code))
        self.message = message
        super().__init__(f"{self.status}: {message}")


def dtype_code(dtype: Any) -> int:
    return CONSTANTS[(dtype if isinstance(dtype, str) else np.dtype(dtype).name).upper()]


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # which teaches NumPy the name
    return np.dtype(name)


def _argument(value: Any, kind: str) -> Any:
    """Turns text, paths, NumPy arrays and sequences into what a parameter of type `kind` takes."""
    if isinstance(value, str | Path):
        return str(value).encode()
    if isinstance(value, np.ndarray):
        return value.ctypes
    if isinstance(value, ctypes.Structure):
        return ctypes.byref(value)
    if isinstance(value, list | tuple):
        element = _SCALARS.get(kind.removeprefix("const ").rstrip("*"), ctypes.c_char_p)
        items = [v.handle if isinstance(v, Handle) else _argument(v, "") for v in value]
        return (element * len(items))(*items)
    return value


class Library:
    """`raw` has the functions themselves, which return their statuses."""

    def __init__(self, path: str) -> None:
        self.raw = ctypes.CDLL(path)
        for name, (result, parameters) in PROTOTYPES.items():
            if function := getattr(self.raw, name, None):
                function.argtypes = [_SCALARS.get(p, ctypes.c_void_p) for p in parameters.values()]
                pointer = ctypes.c_char_p if result == "const char*" else ctypes.c_void_p
                function.restype = _SCALARS.get(result, pointer)
        self.call("capstan_set_log_level", CONSTANTS["LOG_OFF"])

    def last_error(self) -> str:
        return str(self.raw.capstan_last_error().decode(errors="replace"))

    def call(self, name: str, *arguments: Any) -> None:
        """Calls a function that returns a status, and raises CapstanError unless that is OK."""
        kinds = PROTOTYPES[name][1].values()
        converted = [_argument(*pair) for pair in zip(arguments, kinds, strict=True)]
        if status := getattr(self.raw, name)(*converted):
            raise CapstanError(status, self.last_error())

    def integer(self, name: str, *arguments: Any) -> int:
        """Calls a function whose last parameter is an `int64_t*` output, and returns that."""
        out = ctypes.c_int64()
        self.call(name, *arguments, ctypes.byref(out))
        return out.value

    def text(self, name: str, *arguments: Any) -> str:
        """Calls a function whose last parameter is a `char**` output, and returns that."""
        out = ctypes.c_void_p()
        self.call(name, *arguments, ctypes.byref(out))
        text = ctypes.string_at(out).decode()
        self.call("free_string", out)
        return text

    @functools.cached_property
    def ops(self) -> dict[str, dict[str, Any]]:
        return {op["name"]: op for op in json.loads(self.text("capstan_describe_ops"))}


@functools.cache
def load(path: str | None = None) -> Library:
    """By default the library that CAPSTAN_LIBRARY names, or else the one in build/."""
    built = str(ROOT / "build" / "lib" / "libcapstan.so")
    return Library(path or os.environ.get("CAPSTAN_LIBRARY", built))


class Handle:
    """Anything that belongs to an executor. It can be passed wherever C takes its number."""

    def __init__(self, executor: Executor, handle: int) -> None:
        self.executor = executor
        self.handle = self._as_parameter_ = handle

    def free(self) -> None:
        self.executor.call("capstan_free", self)


class Tensor(Handle):
    """A tensor, or a tape's value."""

    @property
    def dtype(self) -> str:
        code = ctypes.c_int32()
        self.executor.call("capstan_tensor_dtype", self, ctypes.byref(code))
        return DTYPES[code.value]

    @property
    def shape(self) -> tuple[int, ...]:
        extents, rank = (ctypes.c_int64 * CONSTANTS["MAX_RANK"])(), ctypes.c_int32()
        self.executor.call("capstan_tensor_shape", self, extents, len(extents), ctypes.byref(rank))
        return tuple(extents[: rank.value])

    def numpy(self) -> NDArray[Any]:
        out = np.empty(self.shape, numpy_dtype(self.dtype))
        self.executor.call("capstan_tensor_read", self, out, out.nbytes)
        return out

    def write(self, data: Any) -> None:
        array = np.asarray(data, numpy_dtype(self.dtype), order="C")
        self.executor.call("capstan_tensor_write", self, array, array.nbytes)

    def hold(self) -> tuple[NDArray[Any], Handle]:
        """The tensor's own memory, and the hold to pass to capstan_release_memory()."""
        dtype, shape = numpy_dtype(self.dtype), self.shape
        data, size = ctypes.c_void_p(), ctypes.c_int64()
        outputs = map(ctypes.byref, (data, size))
        hold = self.executor.create("capstan_tensor_hold_memory", self, *outputs)
        memory = (ctypes.c_char * size.value).from_address(data.value or 0)
        return np.frombuffer(memoryview(memory), dtype).reshape(shape), hold


class Tape(Handle):
    def apply(self, op: str, *inputs: Any, **attributes: Any) -> Any:
        return self.executor.apply(op, *inputs, tape=self, **attributes)

    def assign(self, target: Tensor, source: Tensor) -> None:
        self.executor.assign(target, source, tape=self)

    def keep(self, value: Tensor) -> Tensor:
        return self.executor.create_tensor("capstan_tape_keep", self, value)

    def gradients(self, loss: Tensor, inputs: Sequence[Tensor]) -> list[Tensor]:
        out = (ctypes.c_int64 * len(inputs))()
        self.executor.call("capstan_tape_gradients", self, loss, list(inputs), len(inputs), out)
        return [Tensor(self.executor, handle) for handle in out]

    def run(self) -> None:
        self.executor.call("capstan_tape_run", self)

    def describe(self) -> str:
        return self.executor.text("capstan_tape_describe", self)


class Executor:
    """`environment` holds settings such as CAPSTAN_THREADS="2", in force only for this executor."""

    def __init__(self, library: Library | None = None, **environment: str) -> None:
        self.library = library or load()
        before = {name: os.environ[name] for name in environment if name in os.environ}
        os.environ.update(environment)
        self.handle = self._as_parameter_ = self.library.raw.create_executor(False)
        for name in environment:
            del os.environ[name]
        os.environ.update(before)
        if not self.handle:
            raise CapstanError(CONSTANTS["ERROR_INVALID_ARGUMENT"], self.library.last_error())

    def __enter__(self) -> Executor:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.call("free_executor")

    # These are Library's methods, for functions whose first parameter is the executor.

    def call(self, name: str, *arguments: Any) -> None:
        self.library.call(name, self, *arguments)

    def text(self, name: str, *arguments: Any) -> str:
        return self.library.text(name, self, *arguments)

    def create(self, name: str, *arguments: Any) -> Handle:
        return Handle(self, self.library.integer(name, self, *arguments))

    def create_tensor(self, name: str, *arguments: Any) -> Tensor:
        return Tensor(self, self.library.integer(name, self, *arguments))

    def tensor(self, data: Any, dtype: str | None = None) -> Tensor:
        a = np.asarray(data, numpy_dtype(dtype) if dtype else None, order="C")
        code = dtype_code(a.dtype)
        return self.create_tensor("capstan_tensor_create", code, a.shape, a.ndim, a, a.nbytes)

    def tape(self) -> Tape:
        return Tape(self, self.library.integer("capstan_tape_create", self))

    def assign(self, target: Tensor, source: Tensor, tape: Tape | int = NOW) -> None:
        self.call("capstan_assign", tape, target, source)

    def seed(self, seed: int) -> None:
        self.call("capstan_set_seed", seed)

    def bytes_in_use(self) -> int:
        return self.library.integer("capstan_bytes_in_use", self)

    def load(self, **named: Any) -> None:
        for name, data in named.items():
            array = np.ascontiguousarray(data, np.float32)
            self.call("load_tensor_h2d", name, array, array.ndim, array.shape)

    def named(self, name: str) -> Tensor:
        return self.create_tensor("capstan_tensor_named", name)

    def run(self, tape: bytes) -> None:
        self.call("run_tape", tape, len(tape))

    def apply(
        self,
        op: str,
        *inputs: Any,
        tape: Tape | int = NOW,
        results: int | None = None,
        **attributes: Any,
    ) -> Any:
        """Gives a Tensor, or a list of them if the op has several results.

        An input is a Handle, None, or data for a new tensor. Integers and floats go by their names
        in the op table. `results` is their number, for an op that gives a list.
        """
        row = self.library.ops[op]
        ints, floats = flatten_attributes(row, attributes)
        handles = [
            0 if x is None else x if isinstance(x, Handle) else self.tensor(x) for x in inputs
        ]
        out = (ctypes.c_int64 * (len(row["results"]) if results is None else results))()
        counted = [part for items in (handles, ints, floats, out) for part in (items, len(items))]
        self.call("capstan_apply", tape, row["code"], *counted)
        tensors = [Tensor(self, handle) for handle in out]
        return tensors if results is not None or len(tensors) > 1 else tensors[0]


def flatten_attributes(op: dict[str, Any], named: dict[str, Any]) -> tuple[list[int], list[float]]:
    """Orders them as capstan_apply() wants. Defaults at the end are left for it to supply."""

    def ordered(parameters: list[dict[str, Any]]) -> Iterable[Any]:
        given = [i for i, parameter in enumerate(parameters) if parameter["name"] in named]
        for parameter in parameters[: max(given, default=-1) + 1]:
            name = parameter["name"]
            value = named[name] if name in named else parameter["default"]
            if name == "dtype" and not isinstance(value, int):
                value = dtype_code(value)
            yield from value if parameter.get("list") else [value]

    if unknown := named.keys() - {p["name"] for p in op["ints"] + op["floats"]}:
        raise TypeError(f"{op['name']} has no attribute {', '.join(sorted(unknown))}")
    return [int(v) for v in ordered(op["ints"])], [float(v) for v in ordered(op["floats"])]
