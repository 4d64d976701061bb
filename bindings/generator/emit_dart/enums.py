"""Dart's enums."""

import math
import re
from collections.abc import Sequence

from c_api import Api, Constant
from enumerations import ENUMERATIONS
from names import camel_case
from op_table import CHOICES, Choice, Op

from .style import HEADER, OPERAND_TYPES, dart_name, dartdoc


def _enum(name: str, doc: str, members: Sequence[tuple[str, str]], extra: str = "") -> str:
    """Each member is its doc and its declaration. `extra` names a second integer field."""
    listed = ",\n".join(f"{dartdoc(doc, '  ')}  {member}" for doc, member in members)
    return (
        f"{dartdoc(doc)}enum {name} {{\n{listed};\n\n"
        f"  const {name}(this.code{f', this.{extra}' if extra else ''});\n\n"
        "  /// The member that has this number in the C API.\n"
        f"  factory {name}.fromCode(int code) => values.firstWhere((it) => it.code == code);\n\n"
        "  /// Its number in the C API.\n  final int code;\n"
        + (f"\n  final int {extra};\n" if extra else "")
        + "}\n"
    )


def _choice(choice: Choice) -> str:
    def shown(value: float) -> str:
        return f"{'-' * (value < 0)}double.infinity" if math.isinf(value) else str(value)

    members = ",\n".join(
        f"{dartdoc(doc, '  ')}  {camel_case(name)}({', '.join(map(shown, values))})"
        for name, values, doc in choice.members
    )
    parameters = ", ".join(f"this.{name}" for name, _ in choice.fields)
    fields = "".join(f"  final {OPERAND_TYPES[type_]} {name};\n" for name, type_ in choice.fields)
    return (
        f"{dartdoc(choice.doc)}enum {choice.name} {{\n{members};\n\n"
        f"  const {choice.name}({parameters});\n\n  /// As the C API takes it.\n{fields}}}\n"
    )


def _element_bytes(dtype: Constant) -> int:
    bits = re.search(r"\d+$", dtype.name)
    return int(bits[0]) // 8 if bits else 1


def enums(api: Api, ops: Sequence[Op]) -> str:
    blocks = []
    for name, enumeration in ENUMERATIONS.items():
        extra = "bytesPerElement" if name == "DType" else ""
        members = [
            (c.doc, f"{camel_case(c.name)}({c.value}{f', {_element_bytes(c)}' if extra else ''})")
            for c in enumeration.members(api)
        ]
        blocks.append(_enum(name, enumeration.doc, members, extra))
    blocks += map(_choice, CHOICES)
    opcodes = [("", f"{dart_name(op.name)}({op.code})") for op in ops]
    blocks.append(_enum("Op", "The ops, each of which has a function of the same name.", opcodes))
    return HEADER + "\n".join(blocks)
