"""Arguments for C. Left to itself, ctypes would wrap a large integer and cut a string at a NUL."""

import array
import operator
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsIndex, TypeVar

from ._constants import Status
from ._errors import Error, error

Ints = SupportsIndex | Iterable[SupportsIndex]
_Meaning = TypeVar("_Meaning")


def _too_large(number: SupportsIndex, bits: int) -> Error:
    return error(Status.OUT_OF_RANGE, f"{number} does not fit in {bits} bits")


def int32(value: SupportsIndex) -> int:
    if -(2**31) <= (number := operator.index(value)) < 2**31:
        return number
    raise _too_large(value, 32)


def int64(value: SupportsIndex) -> int:
    if -(2**63) <= (number := operator.index(value)) < 2**63:
        return number
    raise _too_large(value, 64)


def integers(values: Any) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    if type(values) is int:
        return (values,)
    # An array of rank 0 has __iter__, but refuses it.
    if type(values) is tuple or (hasattr(values, "__iter__") and getattr(values, "ndim", 1) != 0):
        return tuple(map(operator.index, values))
    return (operator.index(values),)


def int64_array(values: Sequence[SupportsIndex]) -> bytes:
    """Bytes are quicker to make than a ctypes array, and are aligned too."""
    try:
        return struct.pack("q" * len(values), *values)
    except struct.error:
        # This says which is wrong, and why.
        return struct.pack("q" * len(values), *map(int64, values))


def double_array(values: Sequence[float]) -> bytes:
    return array.array("d", values).tobytes()


def meaning(name: str, given: object, choices: Mapping[Any, _Meaning]) -> _Meaning:
    """What one of a parameter's few allowed values stands for."""
    try:
        return choices[given]
    except (KeyError, TypeError):
        message = f"{name} is {given!r} but must be one of {', '.join(map(repr, choices))}"
        raise error(Status.INVALID_ARGUMENT, message) from None


def c_string(text: str | bytes | None) -> bytes | None:
    if text is None:
        return None
    if not isinstance(text, (str, bytes)):
        raise TypeError(f"expected a string, not {type(text).__name__}")
    encoded = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    if b"\0" in encoded:
        raise error(Status.INVALID_ARGUMENT, f"{text[:200]!r} holds a NUL")
    return encoded
