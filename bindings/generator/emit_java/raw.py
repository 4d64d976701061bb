"""The C API as it is, for java.lang.foreign."""

import re

from c_api import Api, Function, Struct, Type
from names import camel_case, pascal_case

from .style import javadoc, listed, source

PRIMITIVES = {"void": "void", "bool": "boolean", "int32_t": "int", "int64_t": "long"}
PRIMITIVES |= {"float": "float", "double": "double"}


def java_type(declared: Type) -> str:
    is_address = declared.pointers or declared.base.startswith("capstan_")
    return "MemorySegment" if is_address else PRIMITIVES[declared.base]


def layout(declared: Type) -> str:
    name = java_type(declared)
    return "ADDRESS" if name == "MemorySegment" else f"JAVA_{name.upper()}"


def descriptor(head: str, function: Function, tail: str) -> str:
    layouts = [layout(parameter.type) for parameter in function.parameters]
    if java_type(function.result) == "void":
        return listed(f"{head}FunctionDescriptor.ofVoid", layouts, tail)
    return listed(f"{head}FunctionDescriptor.of", [layout(function.result), *layouts], tail)


def downcall(function: Function, *, critical: bool) -> str:
    """The handle is in a class of its own, so it is linked at first use and is then a constant."""
    name, doc, link = function.name, function.doc, "downcall"
    if critical:
        name, link = f"{name}_critical", "criticalDowncall"
        doc = f"`{function.name}` for heap segments too. No collection can run until it returns."
    result = java_type(function.result)
    names = [camel_case(parameter.name) for parameter in function.parameters]
    typed = [f"{java_type(p.type)} {n}" for p, n in zip(function.parameters, names, strict=True)]
    returning = "" if result == "void" else f"return ({result}) "
    return (
        javadoc(doc, "  ")
        + listed(f"  public static {result} {name}", typed, " {")
        + "    final class Linked {\n"
        + f'      static final MethodHandle HANDLE = Library.{link}("{function.name}",\n'
        + descriptor(" " * 10, function, ");")
        + "    }\n    try {\n"
        + listed(f"      {returning}Linked.HANDLE.invokeExact", names, ";")
        + "    } catch (Throwable thrown) {\n      throw Library.unchecked(thrown);\n    }\n  }\n"
    )


def copies_elements(function: Function) -> bool:
    parameters = function.parameters
    has_data = any((p.type.base, p.type.pointers) == ("void", 1) for p in parameters)
    return has_data and {"tensor", "bytes"} <= {p.name for p in parameters}


def struct_class(struct: Struct) -> str:
    name = pascal_case(struct.name.removeprefix("capstan_"))
    text = javadoc(f"The fields of a `{struct.name}`. {struct.doc}".strip(), "  ")
    text += f"  public static final class {name} {{\n"
    text += f"    public static final int BYTES = {struct.size};\n\n    private {name}() {{}}\n"
    for field in struct.fields:
        kind, place = java_type(field.type), f"{layout(field.type)}, {field.offset}"
        accessor = camel_case(field.name)
        text += f"\n{javadoc(field.doc, '    ')}"
        text += f"    public static {kind} {accessor}(MemorySegment struct) {{\n"
        text += f"      return struct.get({place});\n    }}\n\n"
        text += f"    public static void {accessor}(MemorySegment struct, {kind} value) {{\n"
        text += f"      struct.set({place}, value);\n    }}\n"
    return text + "  }\n"


def raw_layer(api: Api) -> str:
    constants = "".join(
        f"{javadoc(c.doc, '  ')}  public static final int {c.name} = {c.value};\n"
        for c in api.constants
    )
    callbacks = [
        javadoc(callback.doc, "  ")
        + f"  public static final FunctionDescriptor {callback.name.upper()} =\n"
        + descriptor(" " * 6, callback, ";")
        for callback in api.callbacks
    ]
    members = [
        constants,
        *callbacks,
        "  static {\n    Library.expectAbi(ABI_VERSION, capstan_abi_version());\n  }\n",
        "  private CApi() {}\n",
        *map(struct_class, api.structs),
        *(downcall(function, critical=False) for function in api.functions),
        *(downcall(f, critical=True) for f in api.functions if copies_elements(f)),
    ]
    layouts = sorted(set(re.findall(r"\b(?:ADDRESS|JAVA_[A-Z]+)\b", "".join(members))))
    imports = [f"static java.lang.foreign.ValueLayout.{name}" for name in layouts]
    imports += ["java.lang.foreign.FunctionDescriptor", "java.lang.foreign.MemorySegment"]
    imports += ["java.lang.invoke.MethodHandle"]
    doc = "The C API as it is: nothing here checks a pointer or a status, or frees anything."
    return source("capstan.raw", imports, doc, "public final class CApi", members)
