"""The parts of Capstan's C API that the benchmarks call."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_float, c_int32, c_int64, c_void_p
from typing import Any

SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "create_executor": (c_int64, [c_bool]),
    "load_tensor_h2d": (c_int32, [c_int64, c_char_p, c_void_p, c_int32, c_void_p]),
    "retrieve_tensor_d2h_into": (c_int32, [c_int64, c_char_p, c_void_p]),
    "run_tape": (c_int32, [c_int64, c_void_p, c_int32]),
    "free_tensor": (c_int32, [c_int64, c_char_p]),
    "free_string": (c_int32, [c_char_p]),
    "init_random_uniform": (c_int32, [c_int64, c_char_p, c_float, c_int32]),
    "capstan_last_error": (c_char_p, []),
    "capstan_describe_executor": (c_int32, [c_int64, POINTER(c_char_p)]),
    "capstan_describe_plan": (c_int32, [c_int64, c_void_p, c_int32, POINTER(c_char_p)]),
    "capstan_set_profiling": (c_int32, [c_int64, c_bool]),
    "capstan_describe_profile": (c_int32, [c_int64, POINTER(c_char_p)]),
}


class BenchError(Exception):
    """A failure that is reported as a message, without a traceback."""


class Tensor:
    """A name and a shape, converted for the C API once so that no timed call pays for it."""

    def __init__(self, name: str, shape: Sequence[int]) -> None:
        self.name = name.encode()
        self.rank = len(shape)
        self.extents = (c_int32 * len(shape))(*shape)


class Executor:
    """One executor, which lives as long as the process. A failed call raises BenchError."""

    def __init__(self, library: str) -> None:
        self._lib = ctypes.CDLL(library)
        for name, (result, arguments) in SIGNATURES.items():
            function = getattr(self._lib, name)
            function.restype, function.argtypes = result, arguments
        self._handle = self._lib.create_executor(False)
        if not self._handle:
            raise self._error()

    def load(self, tensor: Tensor, data: int | bytes) -> None:
        """Copies in `data`: float32 bytes, or their address."""
        if self._lib.load_tensor_h2d(self._handle, tensor.name, data, tensor.rank, tensor.extents):
            raise self._error()

    def retrieve(self, name: bytes, address: int) -> None:
        if self._lib.retrieve_tensor_d2h_into(self._handle, name, address):
            raise self._error()

    def run(self, tape: bytes) -> None:
        if self._lib.run_tape(self._handle, tape, len(tape)):
            raise self._error()

    def free(self, name: bytes) -> None:
        if self._lib.free_tensor(self._handle, name):
            raise self._error()

    def randomise(self, name: bytes, scale: float, seed: int) -> None:
        if self._lib.init_random_uniform(self._handle, name, scale, seed):
            raise self._error()

    def set_profiling(self, enabled: bool) -> None:
        if self._lib.capstan_set_profiling(self._handle, enabled):
            raise self._error()

    def describe(self) -> str:
        return self._text(self._lib.capstan_describe_executor)

    def describe_plan(self, tape: bytes) -> str:
        return self._text(self._lib.capstan_describe_plan, tape, len(tape))

    def describe_profile(self) -> str:
        return self._text(self._lib.capstan_describe_profile)

    def _text(self, function: Any, *arguments: object) -> str:
        text = c_char_p()
        if function(self._handle, *arguments, byref(text)):
            raise self._error()
        result = (text.value or b"").decode()
        self._lib.free_string(text)
        return result

    def _error(self) -> BenchError:
        return BenchError(self._lib.capstan_last_error().decode())
