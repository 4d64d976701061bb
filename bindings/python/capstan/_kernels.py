"""Kernels that the user writes, in OpenCL C or CUDA C."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _constants as c
from . import _native
from ._apply import tape_handle
from ._attributes import dtype_number
from ._errors import error
from ._executor import Executor, chosen
from ._handle import Owned
from ._marshal import Ints, int32, int64_array, integers
from ._tensor import Tensor

__all__ = ["Kernel", "KernelModule", "Written"]


@dataclass(frozen=True)
class Written:
    """Marks an argument that a kernel may change."""

    tensor: Tensor


def _scalar(number: float | np.generic) -> np.ndarray[Any, Any]:
    if isinstance(number, np.generic | bool):
        return np.asarray(number)
    if isinstance(number, int):
        return np.asarray(int32(number), np.int32)
    if isinstance(number, float):
        return np.asarray(number, np.float32)
    raise error(c.Status.DTYPE, f"a kernel takes tensors and numbers, not {type(number).__name__}")


class Kernel(Owned):
    """One kernel of a `KernelModule`."""

    __slots__ = ()

    def __call__(
        self, *arguments: Tensor | Written | float | np.generic, groups: Ints, group_size: Ints
    ) -> None:
        """Launches it, or records that on the thread's tape. The sizes are CUDA's grid and block.

        An int is passed with dtype int32, and a float with float32. NumPy's scalars keep theirs.
        """
        grid, block = integers(groups), integers(group_size)
        if len(grid) != len(block):
            raise error(c.Status.INVALID_ARGUMENT, "groups and group_size must be of one length")
        described = (_native.Argument * len(arguments))()
        scalars = []
        for entry, argument in zip(described, arguments, strict=True):
            if isinstance(argument, Written):
                entry.kind, entry.tensor = c.ARGUMENT_WRITTEN, argument.tensor._handle
            elif isinstance(argument, Tensor):
                entry.kind, entry.tensor = c.ARGUMENT_READ, argument._handle
            else:
                scalars.append(_scalar(argument))
                entry.kind, entry.dtype = c.ARGUMENT_SCALAR, dtype_number(scalars[-1].dtype)
                entry.scalar = scalars[-1].ctypes.data
        executor, tape = self._executor._handle, tape_handle()
        sizes = int64_array(grid), int64_array(block), len(grid)
        _native.launch(executor, tape, self._handle, described, len(described), *sizes)


class KernelModule(Owned):
    """Compiles source in the language of the executor's device. `module[name]` is a kernel."""

    __slots__ = ()

    def __init__(self, source: str, *, device: Executor | None = None) -> None:
        executor = chosen(device)
        super().__init__(executor, _native.module_compile(executor._handle, source))

    def __getitem__(self, name: str) -> Kernel:
        executor = self._executor
        return Kernel(executor, _native.module_kernel(executor._handle, self._handle, name))
