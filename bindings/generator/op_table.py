"""The typed ops, as a built library describes them."""

from __future__ import annotations

import ctypes
import json
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Choice:
    """An enumeration for operands whose numbers the op table gives only in prose."""

    name: str
    doc: str
    prose: str  # where an op's doc starts to give them
    fields: tuple[tuple[str, Literal["int", "float"]], ...]
    members: tuple[tuple[str, tuple[float, ...], str], ...]  # each one's name, fields and doc


REDUCTION = Choice(
    "Reduction",
    "What a loss does with its elements.",
    ". reduction is ",
    (("code", "int"),),
    (("none", (0,), "Keeps each."), ("mean", (1,), ""), ("sum", (2,), "")),
)
MATRIX_OP = Choice(
    "MatrixOp",
    "How a matrix enters a product or a system: the op(a) of BLAS.",
    ". op is 0 ",
    (("code", "int"),),
    (
        ("none", (0,), "As it is."),
        ("transpose", (1,), ""),
        ("adjoint", (2,), "Its conjugate transpose."),
        ("conjugate", (3,), ""),
    ),
)
MATRIX_NORM = Choice(
    "MatrixNorm",
    "A way to measure a matrix.",
    ". Order 0 ",
    (("flag", "int"), ("order", "float")),
    (
        ("frobenius", (0, 0), "The Euclidean length of all its elements."),
        ("nuclear", (1, 0), "The sum of its singular values."),
        ("one", (0, 1), "The largest sum of a column's magnitudes."),
        ("two", (0, 2), "The largest singular value."),
        ("infinity", (0, inf), "The largest sum of a row's magnitudes."),
        ("minus_one", (0, -1), "The smallest sum of a column's magnitudes."),
        ("minus_two", (0, -2), "The smallest singular value."),
        ("minus_infinity", (0, -inf), "The smallest sum of a row's magnitudes."),
    ),
)
CHOICES = (REDUCTION, MATRIX_OP, MATRIX_NORM)
# BLAS's scalars, which are tensors so that they can be complex, and can change between runs.
FACTORS = {"alpha", "beta"}
LINEAR_ALGEBRA = range(3402, 3500)


@dataclass(frozen=True)
class Operand:
    name: str
    type: Literal["tensor", "int", "flag", "dtype", "float"]
    list: bool
    optional: bool  # of a tensor
    default: float | None = None


@dataclass(frozen=True)
class Chosen:
    """A parameter whose type is an enumeration, and whose fields are operands."""

    name: str
    choice: Choice
    default: str
    operands: tuple[Operand, ...]

    def field_of(self, operand: Operand) -> str:
        return self.choice.fields[self.operands.index(operand)][0]


@dataclass(frozen=True)
class Op:
    """capstan_apply() takes the inputs, the integers and the floats as three arrays."""

    code: int
    name: str
    doc: str
    inputs: tuple[Operand, ...]
    ints: tuple[Operand, ...]
    floats: tuple[Operand, ...]
    results: tuple[Operand, ...]

    @property
    def is_linear_algebra(self) -> bool:
        return self.code in LINEAR_ALGEBRA

    @property
    def has_factors(self) -> bool:
        return any(operand.name in FACTORS for operand in self.inputs)

    @property
    def receiver(self) -> Operand:
        """The input that it is a method of."""
        return next(operand for operand in self.inputs if operand.name not in FACTORS)

    @property
    def may_be_a_layer(self) -> bool:
        # As a plain op, dropout would go on dropping in eval mode.
        has_one = all(len(side) == 1 and not side[0].list for side in (self.inputs, self.results))
        return has_one and not self.is_linear_algebra and self.name != "dropout"

    @property
    def doc_without_numbers(self) -> str:
        """For a language that has the enumerations."""
        doc = self.doc
        for chosen in filter(None, map(self.chosen, self.ints)):
            doc = doc.partition(chosen.choice.prose)[0]
        return doc

    def takes_number(self, operand: Operand) -> bool:
        if operand not in self.inputs or self.name == "matmul":
            return False
        return operand.name in (FACTORS if self.is_linear_algebra else {"a", "b", "min", "max"})

    def chosen(self, operand: Operand) -> Chosen | None:
        """The parameter that gives this operand, if that is an enumeration."""
        norm = tuple(o for o in (*self.ints, *self.floats) if o.name in ("nuclear", "order"))
        operands: tuple[Operand, ...]
        if len(norm) == 2 and operand in norm:
            name, choice, operands = "norm", MATRIX_NORM, norm
        elif operand.name in ("reduction", "op_a", "op_b"):
            choice = REDUCTION if operand.name == "reduction" else MATRIX_OP
            name, operands = operand.name, (operand,)
        else:
            return None
        defaults = tuple(o.default for o in operands)
        default = next(member for member, fields, _ in choice.members if fields == defaults)
        return Chosen(name, choice, default, operands)

    def is_parameter(self, operand: Operand) -> bool:
        """The operands of one enumeration are one parameter, in the place of the first."""
        chosen = self.chosen(operand)
        return chosen is None or operand == chosen.operands[0]

    def continues(self, earlier: Op) -> bool:
        """Whether its first inputs are that op's several results, as lu_solve's are lu_factor's."""
        names = [result.name for result in earlier.results]
        return len(names) > 1 and names == [operand.name for operand in self.inputs[: len(names)]]


def read_ops(library_path: Path) -> tuple[Op, ...]:
    library = ctypes.CDLL(str(library_path))
    text = ctypes.c_char_p()
    if library.capstan_describe_ops(ctypes.byref(text)) != 0 or text.value is None:
        raise SystemExit(f"{library_path} did not describe its ops")
    rows = json.loads(text.value)
    library.free_string(text)
    return tuple(
        Op(
            row["code"],
            row["name"],
            row["doc"],
            *(
                tuple(Operand(**operand) for operand in row[part])
                for part in ("inputs", "ints", "floats", "results")
            ),
        )
        for row in rows
    )
