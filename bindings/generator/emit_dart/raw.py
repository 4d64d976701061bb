"""The C API as it is, for dart:ffi."""

from c_api import Api, Constant, Function, Struct, Type
from names import camel_case, pascal_case

from .style import HEADER, dart_name, dartdoc, wrapped

# Each C type's marker in dart:ffi, and the Dart type of its values.
SCALARS = {
    "void": ("Void", "void"),
    "bool": ("Bool", "bool"),
    "char": ("Char", "int"),
    "uint8_t": ("Uint8", "int"),
    "int32_t": ("Int32", "int"),
    "int64_t": ("Int64", "int"),
    "float": ("Float", "double"),
    "double": ("Double", "double"),
}


def _marker(type_: Type, api: Api) -> str:
    marker = SCALARS[type_.base][0] if type_.base in SCALARS else pascal_case(type_.base)
    if any(callback.name == type_.base for callback in api.callbacks):
        marker = f"Pointer<NativeFunction<{marker}>>"
    return "Pointer<" * type_.pointers + marker + ">" * type_.pointers


def _value_type(type_: Type, api: Api) -> str:
    is_scalar = type_.base in SCALARS and not type_.pointers
    return SCALARS[type_.base][1] if is_scalar else _marker(type_, api)


def _native_signature(function: Function, api: Api) -> str:
    parameters = ", ".join(_marker(parameter.type, api) for parameter in function.parameters)
    return f"{_marker(function.result, api)} Function({parameters})"


def _external(function: Function, api: Api, *, leaf: bool) -> str:
    name = camel_case(function.name)
    doc = function.doc
    if leaf:
        doc = f"`{name}` as a leaf call, which may be given a typed list's `address`."
    options = f"symbol: '{function.name}'" + ", isLeaf: true" * leaf
    return (
        dartdoc(doc)
        + f"@Native<{_native_signature(function, api)}>({options})\n"
        + wrapped(
            f"external {_value_type(function.result, api)} {name}{'Leaf' * leaf}",
            [f"{_value_type(p.type, api)} {dart_name(p.name)}" for p in function.parameters],
            ";",
        )
    )


def _copies_a_buffer(function: Function) -> bool:
    return any(p.name == "bytes" and not p.type.pointers for p in function.parameters) and any(
        p.type.base == "void" for p in function.parameters
    )


def _struct(struct: Struct, api: Api) -> str:
    fields = [
        dartdoc(field.doc, "  ")
        + ("" if field.type.pointers else f"  @{_marker(field.type, api)}()\n")
        + f"  external {_value_type(field.type, api)} {dart_name(field.name)};\n"
        for field in struct.fields
    ]
    start = f"final class {pascal_case(struct.name)} extends Struct {{\n"
    return dartdoc(struct.doc) + start + "\n".join(fields) + "}\n"


def _constant(constant: Constant, api: Api) -> str:
    name = f"capstan_{constant.name.lower()}"
    if any(function.name == name for function in api.functions):
        name += "_expected"
    return f"{dartdoc(constant.doc)}const {camel_case(name)} = {constant.value};\n"


def raw_layer(api: Api) -> str:
    blocks = [
        "@DefaultAsset('package:capstan/libcapstan.so')\nlibrary;\n",
        "import 'dart:ffi';\n",
        "".join(_constant(constant, api) for constant in api.constants),
        *(
            f"{dartdoc(c.doc)}typedef {pascal_case(c.name)} = {_native_signature(c, api)};\n"
            for c in api.callbacks
        ),
        *(_struct(struct, api) for struct in api.structs),
    ]
    for function in api.functions:
        blocks.append(_external(function, api, leaf=False))
        if _copies_a_buffer(function):
            blocks.append(_external(function, api, leaf=True))
    return HEADER + "\n".join(blocks)
