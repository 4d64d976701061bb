"""Java's comments, lists and files."""

import html
import re
from collections.abc import Sequence

from names import NOTICE, comment

WIDTH = 100
OPERAND_TYPES = {"tensor": "Tensor", "int": "long", "flag": "boolean", "dtype": "DType"}
OPERAND_TYPES |= {"float": "double"}


def javadoc(text: str, indent: str) -> str:
    text = html.escape(text, quote=False).replace("*/", "*&#47;").replace("@", "&#64;")
    text = re.sub(r"`([^`]*)`", r"<code>\1</code>", text)
    line = f"{indent}/** {text} */\n"
    if len(line) <= WIDTH:
        return line if text else ""
    return f"{indent}/**\n{comment(text, f'{indent} * ', WIDTH)}{indent} */\n"


def listed(head: str, items: Sequence[str], tail: str) -> str:
    """`head(items)tail` on one line, or else an item to a line."""
    line = f"{head}({', '.join(items)}){tail}\n"
    if len(line) <= WIDTH:
        return line
    indent = " " * (len(head) - len(head.lstrip()) + 4)
    return f"{head}(\n{indent}" + f",\n{indent}".join(items) + f"){tail}\n"


def source(package: str, imports: Sequence[str], doc: str, head: str, members: list[str]) -> str:
    preamble = "".join(f"import {name};\n" for name in imports) + "\n" * bool(imports)
    body = "\n".join(members)
    return f"// {NOTICE}\npackage {package};\n\n{preamble}{javadoc(doc, '')}{head} {{\n{body}}}\n"
