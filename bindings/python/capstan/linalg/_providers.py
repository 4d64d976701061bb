"""Which library does an op's work."""

from __future__ import annotations

from .. import _creation, _native
from .._apply import executor_of, handles_of
from .._attributes import opcode_of
from .._tensor import Operand, Value
from ._operands import tensors

__all__ = ["provider"]

# The op behind each function that has none of its own name.
_OPS = {
    "cho_factor": "cholesky",
    "cho_solve": "cholesky_solve",
    "solve_triangular": "trsm",
    "vdot": "dot",
    "vecdot": "dot",
}


def provider(name: str, *inputs: Operand) -> str:
    """Which would do that op's main work on these inputs: "capstan", "eigen", "lapack", or the
    executor's back end. It runs nothing. `Executor(providers=...)` forces or excludes one.
    """
    given = [_creation.empty_like(x) if isinstance(x, Value) else x for x in tensors(*inputs)]
    opcode = opcode_of(_OPS.get(name, name))
    return _native.describe_provider(
        executor_of(given)._handle, opcode, handles_of(given), len(given)
    )
