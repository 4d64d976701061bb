"""The public headers, as libclang reads them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clang import cindex

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "capi" / "include"
# The plug-in table is outside the stable ABI, and the opcodes come from the op table.
HEADERS = (
    "capstan.h",
    "capstan_tensor.h",
    "capstan_model.h",
    "capstan_device.h",
    "capstan_sparse.h",
)


@dataclass(frozen=True)
class Type:
    base: str  # such as int32_t, bool, char, void, or the name of a struct or a callback
    pointers: int
    is_const: bool  # of the base

    def __str__(self) -> str:
        return f"{'const ' * self.is_const}{self.base}{'*' * self.pointers}"


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type


@dataclass(frozen=True)
class Function:
    name: str
    result: Type
    parameters: tuple[Parameter, ...]
    doc: str


@dataclass(frozen=True)
class Field:
    name: str
    type: Type
    offset: int  # in bytes, on any 64-bit platform
    doc: str


@dataclass(frozen=True)
class Struct:
    name: str
    fields: tuple[Field, ...]
    size: int
    doc: str


@dataclass(frozen=True)
class Constant:
    name: str  # without CAPSTAN_
    value: int
    doc: str
    group: str  # the first words of the comment over its block, such as "Statuses" or "Data types"


@dataclass(frozen=True)
class Api:
    constants: tuple[Constant, ...]
    structs: tuple[Struct, ...]
    callbacks: tuple[Function, ...]
    functions: tuple[Function, ...]

    def group(self, name: str) -> list[Constant]:
        found = [constant for constant in self.constants if constant.group == name]
        if not found:
            raise KeyError(f"no block of constants is headed {name!r}")
        return found


def _prose(comment: str | None) -> str:
    return " ".join(re.sub(r"^/\*|\*/$|(?m:^ \*(?!/))", "", comment or "").split())


def _type(declared: cindex.Type) -> Type:
    pointers = 0
    while declared.kind == cindex.TypeKind.POINTER:
        declared, pointers = declared.get_pointee(), pointers + 1
    base = declared.spelling.removeprefix("const ")
    return Type({"_Bool": "bool"}.get(base, base), pointers, declared.is_const_qualified())


def _children(cursor: cindex.Cursor, kind: cindex.CursorKind) -> list[cindex.Cursor]:
    return [child for child in cursor.get_children() if child.kind == kind]


def _doc(cursor: cindex.Cursor) -> str:
    """libclang also offers a section's heading, which a blank line sets apart."""
    lines = Path(cursor.location.file.name).read_text().splitlines()
    adjoins = lines[cursor.extent.start.line - 2].strip() or "/*" in lines[cursor.location.line - 1]
    return _prose(cursor.raw_comment) if adjoins else ""


def _function(cursor: cindex.Cursor, result: cindex.Type) -> Function:
    parameters = _children(cursor, cindex.CursorKind.PARM_DECL)
    described = tuple(Parameter(p.spelling, _type(p.type)) for p in parameters)
    return Function(cursor.spelling, _type(result), described, _doc(cursor))


def _struct(cursor: cindex.Cursor) -> Struct:
    fields = tuple(
        Field(field.spelling, _type(field.type), field.get_field_offsetof() // 8, _doc(field))
        for field in _children(cursor, cindex.CursorKind.FIELD_DECL)
    )
    return Struct(cursor.spelling, fields, cursor.type.get_size(), _doc(cursor))


def _constants(macros: list[cindex.Cursor]) -> Iterator[Constant]:
    """libclang attaches no comments to macros, so those come from the lines around each."""
    for macro in macros:
        name, *body = (token.spelling for token in macro.get_tokens())
        if len(body) != 1 or not body[0].isdigit():
            continue
        lines = Path(macro.location.file.name).read_text().splitlines()[: macro.location.line]
        block = "\n".join(lines).rsplit("\n\n", 1)[-1]
        heading = re.match(r"/\* ([^.:,]*)", block)
        beside = re.search(r"/\*.*\*/", lines[-1])
        doc = _prose(beside[0] if beside else None)
        group = heading[1].strip() if heading else ""
        yield Constant(name.removeprefix("CAPSTAN_"), int(body[0]), doc, group)


def read_api() -> Api:
    source = "".join(f"#include <{header}>\n" for header in HEADERS)
    unit = cindex.Index.create().parse(
        "all.c",
        ["-std=c99", "-ffreestanding", "-fparse-all-comments", f"-I{INCLUDE}"],
        [("all.c", source)],
        cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )
    for diagnostic in unit.diagnostics:
        raise SystemExit(f"libclang cannot read the headers: {diagnostic}")

    def declared(kind: cindex.CursorKind) -> list[cindex.Cursor]:
        return [
            cursor
            for cursor in _children(unit.cursor, kind)
            if cursor.location.file and Path(cursor.location.file.name).parent == INCLUDE
        ]

    kinds = cindex.CursorKind
    pointers = [
        (typedef, typedef.underlying_typedef_type.get_pointee())
        for typedef in declared(kinds.TYPEDEF_DECL)
        if typedef.underlying_typedef_type.kind == cindex.TypeKind.POINTER
    ]
    return Api(
        tuple(_constants(declared(kinds.MACRO_DEFINITION))),
        tuple(_struct(cursor) for cursor in declared(kinds.STRUCT_DECL)),
        tuple(_function(typedef, function.get_result()) for typedef, function in pointers),
        tuple(_function(cursor, cursor.result_type) for cursor in declared(kinds.FUNCTION_DECL)),
    )
