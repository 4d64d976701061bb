"""Tensors, gradients and neural networks, with the names of the array API standard."""

# ruff: noqa: F403
from . import _native, _tensor  # noqa: F401 (its import loads the modules that need one another)
from . import linalg as linalg
from . import nn as nn
from . import ops as ops
from . import optim as optim
from . import sparse as sparse
from ._constants import DeviceKind as DeviceKind
from ._constants import KernelLanguage as KernelLanguage
from ._constants import LogLevel as LogLevel
from ._constants import NativeHandle as NativeHandle
from ._constants import Status as Status
from ._creation import *
from ._devices import *
from ._dtype import DType as DType
from ._dtypes import *
from ._errors import Error as Error
from ._executor import *
from ._files import *
from ._fit import *
from ._gradients import *
from ._inspection import *
from ._jit import *
from ._kernels import *
from ._standard import *
from ._tape import Tape as Tape
from ._tensor import Operand as Operand
from ._tensor import Tensor as Tensor
from ._tensor import Value as Value
from .ops import *

__version__ = _native.version().decode()

# Failures are raised, so the library need not print them too.
_native.set_log_level(LogLevel.OFF)
