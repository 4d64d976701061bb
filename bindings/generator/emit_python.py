"""The generated modules of the Python package, laid out as ruff would format them."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from c_api import Api, Function, Struct, Type
from names import NOTICE, comment, pascal_case
from op_table import Op, Operand

PACKAGE = "bindings/python/capstan"
WIDTH = 100
INDENT = "    "

# An enumeration's name, its block of constants, and their prefix.
ENUMS = (
    ("Status", "Statuses", "ERROR_"),
    ("LogLevel", "Log levels", "LOG_"),
    ("DeviceKind", "Kinds of device", "DEVICE_"),
    ("KernelLanguage", "The language that a device's kernels are written in", "LANGUAGE_"),
    ("NativeHandle", "Native handles", "NATIVE_"),
)
# A C type's counterpart in ctypes, and in Python.
SCALARS = {
    "bool": ("c_bool", "bool"),
    "double": ("c_double", "float"),
    "float": ("c_float", "float"),
    "int32_t": ("c_int32", "int"),
    "int64_t": ("c_int64", "int"),
}
STRING = Type("char", 1, True)
# As the last parameter, these receive a result: its ctypes type, its Python type, and its value.
OUTPUTS = {
    Type("int32_t", 1, False): ("c_int32", "int", "out.value"),
    Type("int64_t", 1, False): ("c_int64", "int", "out.value"),
    Type("void", 2, False): ("c_void_p", "int", "out.value or 0"),
    Type("char", 2, False): ("c_char_p", "str", "_take_string(out)"),
}
ENDS_IN_AN_ARRAY = {"capstan_tape_gradients"}
RETURNS_NO_STATUS = {"capstan_abi_version"}

# The array API standard or NumPy asks more of these, so the package's top level has wrappers.
WRAPPED = {
    *("arange", "argsort", "astype", "concat", "cumulative_sum", "eye", "full", "pad", "prod"),
    *("reshape", "slice", "sort", "split", "sum", "take"),
}
# Inputs that take no part in promotion.
APART = {"condition", "ids", "indices", "mask", "target"}
RESULT_COUNTS = {"split": "len(integers(sizes))", "unstack": "extent(x, axis)"}


def _bracketed(head: str, items: Iterable[str], tail: str, indent: str = "") -> str:
    items = list(items)
    line = f"{indent}{head}{', '.join(items)}{tail}"
    if len(line) <= WIDTH:
        return line + "\n"
    inner = "".join(f"{indent}{INDENT}{item},\n" for item in items)
    return f"{indent}{head}\n{inner}{indent}{tail}\n"


def _docstring(text: str) -> str:
    lines = textwrap.wrap(text, WIDTH - len(INDENT) - 6, break_on_hyphens=False)
    if len(lines) > 1:
        lines.append("")
    return f'{INDENT}"""' + f"\n{INDENT}".join(lines) + '"""\n' if lines else ""


def _tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def _module(doc: str, preamble: str, definitions: Iterable[str]) -> str:
    return "\n\n".join([f'# {NOTICE}\n"""{doc}"""\n\n{preamble}', *definitions])


def _exports(names: Iterable[str]) -> str:
    """In the order that ruff wants, where float8 would come before float16."""

    def natural(name: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(4), name)

    return _bracketed("__all__ = [", (f'"{name}"' for name in sorted(names, key=natural)), "]")


# Constants.


def _constants(api: Api, ops: Sequence[Op]) -> str:
    in_enums = {group for _, group, _ in ENUMS}
    numbers = [f"{c.name} = {c.value}\n" for c in api.constants if c.group not in in_enums]
    opcodes = [f"OP_{op.name.upper()} = {op.code}\n" for op in ops]
    enums = (
        f"class {name}(IntEnum):\n"
        + "".join(
            comment(c.doc, f"{INDENT}# ", WIDTH)
            + f"{INDENT}{c.name.removeprefix(prefix)} = {c.value}\n"
            for c in api.group(group)
        )
        for name, group, prefix in ENUMS
    )
    preamble = "".join(["from enum import IntEnum\n\n", *numbers, "\n", *opcodes])
    return _module("The numbers of the C API.", preamble, enums)


def _dtypes(api: Api) -> str:
    numbers = {constant.name.lower(): constant.value for constant in api.group("Data types")}
    preamble = (
        f"from ._dtype import DType\n\n{_exports(numbers)}\n"
        + "".join(f'{name} = DType("{name}", {number})\n' for name, number in numbers.items())
        + "\n"
        + _bracketed("ALL = (", numbers, ")")
    )
    return _module("The data types.", preamble, ())


# The raw layer.

NATIVE_PREAMBLE = """\
import ctypes
from typing import Any

from ._constants import Status
from ._errors import error
from ._library import bind
from ._marshal import c_string, int32, int64

# An address, bytes, a ctypes array or reference, or None.
Pointer = Any


def check(status: int) -> None:
    if status:
        raise error(Status(status), last_error().decode(errors="replace"))


def _take_string(text: ctypes.c_char_p) -> str:
    try:
        return (text.value or b"").decode(errors="replace")
    finally:
        free_string(text)
"""


def _ctype(declared: Type) -> str:
    if declared == STRING:
        return "ctypes.c_char_p"
    if declared.base in SCALARS and not declared.pointers:
        return f"ctypes.{SCALARS[declared.base][0]}"
    return "None" if str(declared) == "void" else "ctypes.c_void_p"


def _annotation(declared: Type, string: str) -> str:
    if declared == STRING:
        return string
    if declared.base in SCALARS and not declared.pointers:
        return SCALARS[declared.base][1]
    return "None" if str(declared) == "void" else "Pointer"


def _struct(struct: Struct) -> str:
    fields = "".join(f'{INDENT * 2}("{f.name}", {_ctype(f.type)}),\n' for f in struct.fields)
    name = pascal_case(struct.name.removeprefix("capstan_"))
    doc = _docstring(struct.doc) + "\n" if struct.doc else ""
    return f"class {name}(ctypes.Structure):\n{doc}{INDENT}_fields_ = (\n{fields}{INDENT})\n"


def _raw_function(function: Function) -> list[str]:
    name = function.name.removeprefix("capstan_")
    types = [_ctype(function.result), *(_ctype(p.type) for p in function.parameters)]
    binding = _bracketed(f"_{name} = bind(", [f'"{function.name}"', *types], ")")

    parameters = list(function.parameters)
    output = None
    if parameters and parameters[-1].type in OUTPUTS and function.name not in ENDS_IN_AN_ARRAY:
        output = OUTPUTS[parameters.pop().type]
    guards = {"int32_t": "int32({})", "int64_t": "int64({})", str(STRING): "c_string({})"}
    arguments = [guards.get(str(p.type), "{}").format(p.name) for p in parameters]

    checked = f"{INDENT}check(status)\n"
    if output:
        holder, result, value = output
        call = _bracketed(f"status = _{name}(", [*arguments, "ctypes.byref(out)"], ")", INDENT)
        body = f"{INDENT}out = ctypes.{holder}()\n{call}{checked}{INDENT}return {value}\n"
    elif str(function.result) == "int32_t" and function.name not in RETURNS_NO_STATUS:
        result, body = "None", _bracketed(f"status = _{name}(", arguments, ")", INDENT) + checked
    elif (result := _annotation(function.result, "bytes")) == "None":
        body = _bracketed(f"_{name}(", arguments, ")", INDENT)
    else:
        call = _bracketed(f"result: {result} = _{name}(", arguments, ")", INDENT)
        body = f"{call}{INDENT}return result\n"
    declared = (f"{p.name}: {_annotation(p.type, 'str | bytes | None')}" for p in parameters)
    head = _bracketed(f"def {name}(", declared, f") -> {result}:")
    return [binding, head + _docstring(function.doc) + body]


def _native(api: Api) -> str:
    functions = [part for function in api.functions for part in _raw_function(function)]
    doc = "The C API, with statuses raised and a last parameter's result returned."
    return _module(doc, NATIVE_PREAMBLE, [*map(_struct, api.structs), *functions])


# Ops.

OPS_PREAMBLE = """\
from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import _constants as codes
from ._apply import apply, apply_for_several, binary, unary
from ._attributes import Pair, Reduction, dtype_number, extent, over_axes, pair, reduction_number
from ._marshal import Ints, integers
from ._tensor import Operand, Tensor

if TYPE_CHECKING:
    from ._attributes import DTypeLike
    from ._executor import Executor

"""


@dataclass(frozen=True)
class Option:
    """One of an op's integers or floats, as a parameter and as it is passed on."""

    name: str
    annotation: str
    default: str | None
    argument: str

    def __str__(self) -> str:
        default = f" = {self.default}" if self.default else ""
        return f"{self.name}: {self.annotation}{default}"


def _option(op: Op, operand: Operand) -> Option:
    name, default = operand.name, operand.default

    def shown(kind: type) -> str | None:
        return None if default is None else repr(kind(default))

    if operand.type == "dtype":
        if op.inputs:
            return Option(name, "DTypeLike", None, f"dtype_number({name})")
        return Option(name, "DTypeLike | None", "None", f"dtype_number({name})")
    if operand.list:
        return Option(name, "Ints", None, f"*integers({name})")
    if name == "reduction":
        return Option(name, "Reduction", '"mean"', f"reduction_number({name})")
    if name.endswith("_h"):
        return Option(name[:-2], "Pair", shown(int), f"*pair({name[:-2]})")
    kind: type = {"flag": bool, "float": float, "int": int}[operand.type]
    return Option(name, kind.__name__, shown(kind), f"bool({name})" if kind is bool else name)


def _input(operand: Operand) -> str:
    if operand.list:
        return f"{operand.name}: Sequence[Operand]"
    return f"{operand.name}: Operand{' | None = None' * operand.optional}"


def _op_over_axes(op: Op, floats: list[Option]) -> tuple[list[str], str]:
    """Here the standard has `axis`, where None means all."""
    flags = [_option(op, operand) for operand in op.ints[:-1]]
    keywords = [str(option) for option in (*flags, *floats)]
    parameters = [_input(op.inputs[0]), "/", "axis: Ints | None = None"]
    arguments = [f"codes.OP_{op.name.upper()}", op.inputs[0].name, "axis"]
    arguments += [flag.argument for flag in flags] + [option.argument for option in floats]
    body = _bracketed("return over_axes(", arguments, ")", INDENT)
    return parameters + (["*", *keywords] if keywords else []), body


def _op_in_general(op: Op, floats: list[Option]) -> tuple[list[str], str]:
    ints = [_option(op, operand) for operand in op.ints if not operand.name.endswith("_w")]
    required = [_input(operand) for operand in op.inputs if not operand.optional]
    parameters = [*required, "/"] if required else []
    parameters += [_input(operand) for operand in op.inputs if operand.optional]
    dtypes = [option for option in ints if option.default == "None"]
    parameters += [str(option) for option in (*ints, *floats) if option not in dtypes]

    code, names = f"codes.OP_{op.name.upper()}", [operand.name for operand in op.inputs]
    apart = [f"apart={place}" for place, name in enumerate(names) if name in APART]
    attributes = []
    for keyword, options in (("ints", ints), ("floats", floats)):
        items = [option.argument for option in options]
        if len(items) == 1 and items[0].startswith("*"):
            attributes.append(f"{keyword}={items[0][1:]}")
        elif items:
            attributes.append(f"{keyword}={_tuple(items)}")

    is_plain = not (apart or any(o.list or o.optional for o in (*op.inputs, *op.results)))
    if (
        is_plain
        and len(op.results) == 1
        and (len(names) == 1 or (len(names) == 2 and not attributes))
    ):
        shortcut = "unary" if len(names) == 1 else "binary"
        return parameters, _bracketed(
            f"return {shortcut}(", [code, *names, *attributes], ")", INDENT
        )

    inputs = f"tuple({names[0]})" if op.inputs and op.inputs[0].list else _tuple(names)
    arguments = [code, inputs, *attributes, *apart]
    if not op.inputs:
        parameters += ["*", *map(str, dtypes), "device: Executor | None = None"]
        arguments.append("device=device")

    if op.results[0].list:
        arguments.append(f"count={RESULT_COUNTS[op.name]}")
        return parameters, _bracketed("return apply_for_several(", arguments, ")", INDENT)
    count = len(op.results)
    if count == 1:
        return parameters, _bracketed("return apply(", arguments, ")", INDENT)
    results = ", ".join(f"results[{place}]" for place in range(count))
    call = _bracketed("results = apply_for_several(", [*arguments, f"count={count}"], ")", INDENT)
    return parameters, f"{call}{INDENT}return {results}\n"


def _op_doc(op: Op, is_over_axes: bool) -> str:
    doc = op.doc + "."
    if is_over_axes:
        doc += " `axis` is one axis, several, or None for all."
    if len(op.results) > 1:
        doc += f" Returns ({', '.join(result.name for result in op.results)})."
    if any(operand.name == "reduction" for operand in op.ints):
        doc = doc.partition(" reduction is ")[0] + ' `reduction` is "mean", "sum" or "none".'
    return doc


def _op(op: Op) -> str:
    floats = [_option(op, operand) for operand in op.floats]
    is_over_axes = bool(op.ints) and op.ints[-1].name == "axes" and op.name != "permute_dims"
    parameters, body = (_op_over_axes if is_over_axes else _op_in_general)(op, floats)
    result = "Tensor"
    if op.results[0].list:
        result = "tuple[Tensor, ...]"
    elif len(op.results) > 1:
        result = f"tuple[{', '.join(['Tensor'] * len(op.results))}]"
    head = _bracketed(f"def {op.name}(", parameters, f") -> {result}:")
    return head + _docstring(_op_doc(op, is_over_axes)) + body


def _ops(ops: Sequence[Op]) -> str:
    # Linear algebra has NumPy's conventions, in capstan.linalg.
    exports = _exports(op.name for op in ops if op.name not in WRAPPED and not op.is_linear_algebra)
    return _module("A function for each op.", OPS_PREAMBLE + exports, map(_op, ops))


def emit_python(api: Api, ops: Sequence[Op]) -> dict[str, str]:
    return {
        f"{PACKAGE}/_constants.py": _constants(api, ops),
        f"{PACKAGE}/_dtypes.py": _dtypes(api),
        f"{PACKAGE}/_native.py": _native(api),
        f"{PACKAGE}/ops.py": _ops(ops),
    }
