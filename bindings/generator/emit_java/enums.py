"""Java's enums."""

import math
from collections.abc import Iterator, Sequence

from c_api import Api
from enumerations import ENUMERATIONS
from op_table import CHOICES, Choice, Op

from .style import OPERAND_TYPES, javadoc, listed, source


def enum(name: str, doc: str, rows: Sequence[tuple[str, str, str]]) -> str:
    """Each row is a constant's name, its code and its description."""
    constants = ",\n".join(f"{javadoc(text, '  ')}  {key}({code})" for key, code, text in rows)
    members = [
        f"{constants};\n",
        "  private final int code;\n",
        f"  {name}(int code) {{\n    this.code = code;\n  }}\n",
        "  /** Its number in the C API. */\n  public int code() {\n    return code;\n  }\n",
        f"  static {name} of(long code) {{\n    for ({name} constant : values()) {{\n"
        "      if (constant.code == code) return constant;\n    }\n"
        f'    throw new IllegalStateException("this jar is too old for {name} " + code);\n  }}\n',
    ]
    return source("capstan", [], doc, f"public enum {name}", members)


def choice_enum(choice: Choice) -> str:
    def shown(value: float) -> str:
        sign = "NEGATIVE" if value < 0 else "POSITIVE"
        return f"Double.{sign}_INFINITY" if math.isinf(value) else str(value)

    constants = ",\n".join(
        f"{javadoc(doc, '  ')}  {name.upper()}({', '.join(map(shown, values))})"
        for name, values, doc in choice.members
    )
    fields = [f"{OPERAND_TYPES[kind]} {name}" for name, kind in choice.fields]
    members = [
        f"{constants};\n",
        "".join(f"  final {field};\n" for field in fields),
        listed(f"  {choice.name}", fields, " {")
        + "".join(f"    this.{name} = {name};\n" for name, _ in choice.fields)
        + "  }\n",
    ]
    return source("capstan", [], choice.doc, f"public enum {choice.name}", members)


def enums(api: Api, ops: Sequence[Op]) -> Iterator[tuple[str, str]]:
    for name, enumeration in ENUMERATIONS.items():
        rows = [(c.name, str(c.value), c.doc) for c in enumeration.members(api)]
        if name != "Solver":  # here that is a class, with a method of SparseMatrix for each kind
            yield name, enum(name, enumeration.doc, rows)
    for choice in CHOICES:
        yield choice.name, choice_enum(choice)
    rows = [(op.name.upper(), str(op.code), op.doc_without_numbers) for op in ops]
    yield "Op", enum("Op", "The typed ops, each of which is also a method.", rows)
    rows = [
        (
            op.name.removesuffix("_loss").upper(),
            f"Op.{op.name.upper()}.code()",
            op.doc_without_numbers,
        )
        for op in ops
        if any(operand.name == "reduction" for operand in op.ints)
    ]
    yield "Loss", enum("Loss", "What a fit minimises, as a mean over each batch.", rows)
