"""What a data type is."""

import numpy as np


class DType:
    """A data type, such as `capstan.float32`. There is one object for each."""

    __slots__ = ("_number", "_stored", "_typestr", "itemsize", "kind", "name")

    def __init__(self, name: str, number: int) -> None:
        self.name = name
        self._number = number
        # NumPy has no bfloat16, so its bits travel as integers.
        self._stored = np.dtype("uint16" if name == "bfloat16" else name)
        self._typestr = self._stored.str
        self.itemsize = self._stored.itemsize
        #: As in NumPy: b, u, i, f or c.
        self.kind: str = "f" if name == "bfloat16" else self._stored.kind

    def __repr__(self) -> str:
        return f"capstan.{self.name}"

    def __reduce__(self) -> tuple[object, ...]:
        from ._attributes import as_dtype

        return as_dtype, (self.name,)
