"""Dart's names, comments and lists."""

import re
from collections.abc import Sequence

from names import NOTICE, camel_case, comment

HEADER = f"// {NOTICE}\n// dart format off\n\n"
WIDTH = 100
OPERAND_TYPES = {"tensor": "Tensor", "int": "int", "flag": "bool", "dtype": "DType"}
OPERAND_TYPES |= {"float": "double"}
RESERVED = {"var": "variance"}


def dart_name(name: str) -> str:
    return RESERVED.get(name) or camel_case(name)


def dartdoc(text: str, indent: str = "") -> str:
    """Dart reads square brackets outside code as references, so shapes become code."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"\[[^]]*\]", r"`\g<0>`", part) for part in parts[::2]]
    text = "`".join(parts)
    return comment(text if text.endswith(".") or not text else f"{text}.", f"{indent}/// ", WIDTH)


def wrapped(start: str, items: Sequence[str], end: str, named: Sequence[str] = ()) -> str:
    """A list of parameters or arguments: on one line if it fits, or else one to a line."""
    braced = [f"{{{', '.join(named)}}}"] if named else []
    line = f"{start}({', '.join([*items, *braced])}){end}\n"
    if len(line) <= WIDTH:
        return line
    indent = " " * (len(start) - len(start.lstrip()))
    lines = "".join(f"\n{indent}  {item}," for item in items)
    if named:
        lines += " {" if items else "{"
        lines += "".join(f"\n{indent}  {item}," for item in named)
    return f"{start}({lines}\n{indent}{'}' if named else ''}){end}\n"
