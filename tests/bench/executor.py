"""The calls that the benchmarks time, with as little Python around each as possible."""

from collections.abc import Sequence
from ctypes import c_int32

import capstan_ctypes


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
        try:
            self.api = capstan_ctypes.Executor(capstan_ctypes.load(library))
        except capstan_ctypes.CapstanError as error:
            raise BenchError(error.message) from error
        self._lib, self._handle = self.api.library.raw, self.api.handle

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

    def write(self, tensor: int, address: int, size: int) -> None:
        if self._lib.capstan_tensor_write(self._handle, tensor, address, size):
            raise self._error()

    def read(self, tensor: int, address: int, size: int) -> None:
        if self._lib.capstan_tensor_read(self._handle, tensor, address, size):
            raise self._error()

    def replay(self, tape: int) -> None:
        if self._lib.capstan_tape_run(self._handle, tape):
            raise self._error()

    def set_profiling(self, enabled: bool) -> None:
        if self._lib.capstan_set_profiling(self._handle, enabled):
            raise self._error()

    def describe(self) -> str:
        return self.api.text("capstan_describe_executor")

    def describe_plan(self, tape: bytes) -> str:
        return self.api.text("capstan_describe_plan", tape, len(tape))

    def describe_profile(self) -> str:
        return self.api.text("capstan_describe_profile")

    def _error(self) -> BenchError:
        return BenchError(self.api.library.last_error())
