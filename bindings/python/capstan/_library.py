"""Finds and loads the native library."""

import ctypes
import os
from typing import Any

from ._constants import ABI_VERSION

# Importing pathlib would add a sixth to the time that the package takes to load.
_OWN = os.path.join(os.path.dirname(__file__), "lib", "libcapstan.so")  # noqa: PTH118, PTH120
_PATH = os.environ.get("CAPSTAN_LIBRARY") or _OWN


def _unusable(reason: str) -> ImportError:
    return ImportError(
        f"Capstan cannot use {_PATH}: {reason}. Install the package again with pip, or set "
        f"CAPSTAN_LIBRARY to the path of a libcapstan.so of ABI version {ABI_VERSION}."
    )


def _load() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(_PATH)
        version = loaded.capstan_abi_version()
    except (OSError, AttributeError) as cause:
        raise _unusable(str(cause)) from None
    if version != ABI_VERSION:
        raise _unusable(f"its ABI version is {version}")
    return loaded


library = _load()


def bind(name: str, result: Any, *parameters: Any) -> Any:
    """The C function, which releases the GIL while it runs."""
    try:
        function = library[name]
    except AttributeError:
        raise _unusable(f"it is older than this package, and lacks {name}") from None
    function.restype, function.argtypes = result, parameters
    return function
