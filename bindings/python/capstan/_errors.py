"""Statuses as exceptions."""

from typing import Any

import numpy as np

from ._constants import Status


class Error(Exception):
    """A failure in Capstan. Where a built-in exception fits, it is also one of those."""

    status: Status

    def __reduce__(self) -> tuple[Any, ...]:
        return error, (self.status, str(self))


class ArgumentError(Error, ValueError):
    pass


class DTypeError(Error, TypeError):
    pass


class FileError(Error, OSError):
    pass


class OutOfMemoryError(Error, MemoryError):
    pass


class RangeError(Error, IndexError, ValueError):
    pass


class LinAlgError(Error, np.linalg.LinAlgError):
    """The elements rule out an answer. Code that catches NumPy's error catches this too."""


class SingularError(LinAlgError):
    pass


class NotPositiveDefiniteError(LinAlgError):
    pass


class NotFiniteError(LinAlgError):
    pass


class NotConvergedError(LinAlgError):
    pass


class MalformedSparseError(Error, ValueError):
    pass


_CLASSES: dict[Status, type[Error]] = {
    Status.INVALID_ARGUMENT: ArgumentError,
    Status.SHAPE_MISMATCH: ArgumentError,
    Status.OUT_OF_RANGE: RangeError,
    Status.OUT_OF_MEMORY: OutOfMemoryError,
    Status.DTYPE: DTypeError,
    Status.IO: FileError,
    Status.SINGULAR: SingularError,
    Status.NOT_POSITIVE_DEFINITE: NotPositiveDefiniteError,
    Status.NOT_FINITE: NotFiniteError,
    Status.NOT_CONVERGED: NotConvergedError,
    Status.MALFORMED_SPARSE: MalformedSparseError,
}


def error(status: Status, message: str) -> Error:
    made = _CLASSES.get(status, Error)(message)
    made.status = status
    return made
