"""Java's raw layer, its enums, and a method for each op."""

from __future__ import annotations

import html
import itertools
import math
import re
import textwrap
from collections.abc import Iterator, Sequence

from c_api import Api, Function, Struct, Type
from names import NOTICE, camel_case, comment, pascal_case
from op_table import CHOICES, Choice, Op, Operand

FOLDER = "bindings/java/src/main/java"
WIDTH = 100
PRIMITIVES = {"void": "void", "bool": "boolean", "int32_t": "int", "int64_t": "long"}
PRIMITIVES |= {"float": "float", "double": "double"}
OPERAND_TYPES = {"tensor": "Tensor", "int": "long", "flag": "boolean", "dtype": "DType"}
OPERAND_TYPES |= {"float": "double"}
# Each enum's block of constants, the prefix that they lose, and its description.
ENUMS = {
    "Status": ("Statuses", "ERROR_", "How a call into the library ended."),
    "DType": ("Data types", "", "The type of a tensor's elements."),
    "LogLevel": ("Log levels", "LOG_", "How much the library writes to standard error."),
    "DeviceKind": ("Kinds of device", "DEVICE_", "What sort of processor a device is."),
    "KernelLanguage": (
        "The language that a device's kernels are written in",
        "LANGUAGE_",
        "The language of a device's kernels.",
    ),
    "NativeHandle": ("Native handles", "NATIVE_", "The driver's objects that an executor owns."),
    "Preconditioner": ("Preconditioners", "PRECONDITIONER_", "What speeds a sparse solver up."),
    "MarketField": ("Matrix Market fields", "FIELD_", "What a Matrix Market file's values are."),
    "MarketSymmetry": (
        "Matrix Market symmetries",
        "SYMMETRY_",
        "Which entries a Matrix Market file leaves out.",
    ),
}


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


# The raw layer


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


# Enums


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
    for name, (group, prefix, doc) in ENUMS.items():
        rows = [(c.name.removeprefix(prefix), str(c.value), c.doc) for c in api.group(group)]
        yield name, enum(name, doc, rows)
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


# Ops


def may_omit(operand: Operand) -> bool:
    return operand.optional or operand.default is not None


def name_of(op: Op, operand: Operand) -> str:
    return camel_case((op.chosen(operand) or operand).name)


def default_of(op: Op, operand: Operand) -> str:
    if chosen := op.chosen(operand):
        return f"{chosen.choice.name}.{chosen.default.upper()}"
    if operand.default is None:
        return "(Tensor) null"
    if operand.type == "flag":
        return "true" if operand.default else "false"
    return repr(float(operand.default)) if operand.type == "float" else str(int(operand.default))


def overloads(op: Op, operands: Sequence[Operand]) -> Iterator[list[Operand]]:
    """The parameters, less each run of defaults from the end. A height keeps its width.

    BLAS's options can also be given without its optional terms and factors.
    """
    parameters = list(filter(op.is_parameter, operands))
    omissible = [operand for operand in parameters if may_omit(operand)]
    for count in range(len(omissible) + 1):
        if count and omissible[count - 1].name.endswith("_h"):
            continue
        given = [operand for operand in parameters if operand not in omissible[count:]]
        yield given
        if op.has_factors and given and given[-1] in op.ints:
            yield [operand for operand in given if not operand.optional]


def declaration(op: Op, operand: Operand, *, is_last: bool, is_number: bool) -> str:
    if chosen := op.chosen(operand):
        return f"{chosen.choice.name} {name_of(op, operand)}"
    kind = "Number" if is_number else OPERAND_TYPES[operand.type]
    if operand.list:
        kind = "List<Tensor>" if kind == "Tensor" else kind + ("..." if is_last else "[]")
    return f"{kind} {camel_case(operand.name)}"


def number_choices(op: Op, given: Sequence[Operand]) -> Iterator[Sequence[Operand]]:
    """Each set of the given operands that an overload takes as numbers."""
    able = list(filter(op.takes_number, given))
    # Overloads that mixed optional tensors and numbers would make a null ambiguous.
    is_all_or_none = any(operand.optional for operand in able)
    for count in (0, len(able)) if is_all_or_none else range(len(able) + 1):
        yield from itertools.combinations(able, count)


def method_doc(op: Op, given: Sequence[Operand], receiver: str) -> str:
    sentences = [f"{op.doc_without_numbers}.", receiver]
    sentences += [f"`{camel_case(o.name)}` may be null." for o in given if o.optional]
    omitted = [o for o in (*op.ints, *op.floats) if op.is_parameter(o) and o not in given]
    if omitted:
        defaults = ", ".join(f"`{name_of(op, o)} = {default_of(op, o)}`" for o in omitted)
        sentences.append(f"With {defaults}.")
    return javadoc(" ".join(filter(None, sentences)), "  ")


def argument(op: Op, operand: Operand, given: Sequence[Operand]) -> str:
    """The step of an OpCall that passes this operand."""
    step = {"tensor": "input", "float": "real"}.get(operand.type, "integer")
    if operand.optional:
        step = "optionalInput"
    chosen = op.chosen(operand)
    parameter = chosen.operands[0] if chosen else operand
    value = name_of(op, parameter) if parameter in given else default_of(op, parameter)
    if chosen:
        value += f".{chosen.field_of(operand)}"
    return f".{step}{'s' * operand.list}({value})"


def ending(op: Op) -> tuple[str, str]:
    """The type of the op's result, and the step of an OpCall that gives it."""
    if len(op.results) > 1:
        record = pascal_case(op.name)
        return record, f".results({len(op.results)}, {record}::new)"
    if not op.results[0].list:
        return "Tensor", ".result()"
    sizes = next((camel_case(operand.name) for operand in op.ints if operand.list), None)
    return "List<Tensor>", f".results({sizes}.length)" if sizes else ".resultsAlongAxis()"


def methods(
    op: Op, head: str, bound: dict[Operand, str], receiver: str, ends: tuple[list[str], str]
) -> Iterator[str]:
    """`bound` has the step of the OpCall for each input that is not a parameter.

    `ends` has the steps that come before the operands', and the one after.
    """
    operands = [*op.inputs, *op.ints, *op.floats]
    for given in overloads(op, [operand for operand in operands if operand not in bound]):
        steps = [*ends[0], *(bound.get(o, argument(op, o, given)) for o in operands)]
        steps += [".widenIntegers()"] * op.has_factors + [ends[1]]
        start = f"    return new OpCall(Op.{op.name.upper()})"
        body = start + "".join(steps)
        if len(body) >= WIDTH:
            body = "\n        ".join(filter(None, [start, *steps]))
        for numbers in number_choices(op, given):
            typed = [
                declaration(op, o, is_last=o is given[-1], is_number=o in numbers) for o in given
            ]
            yield (
                method_doc(op, given, receiver)
                + listed(f"  public {head} {camel_case(op.name)}", typed, " {")
                + f"{body};\n  }}\n"
            )


def result_record(op: Op, ops: Sequence[Op]) -> str:
    name = pascal_case(op.name)
    fields = [f"Tensor {camel_case(result.name)}" for result in op.results]
    items = [f"results.get({index})" for index in range(len(fields))]
    names = [camel_case(result.name) for result in op.results]
    members = [
        f"  private {name}(List<Tensor> results) {{\n{listed('    this', items, ';')}  }}\n",
        "  @Override\n  public List<Tensor> tensors() {\n"
        + listed("    return List.of", names, ";")
        + "  }\n",
    ]
    for later in (later for later in ops if later.continues(op)):
        bound = {o: f".input({field})" for o, field in zip(later.inputs, names, strict=False)}
        result, end = ending(later)
        members += methods(later, result, bound, "", ([], end))
    return (
        javadoc(f"The results of `{camel_case(op.name)}`.", "  ")
        + listed(f"  public record {name}", fields, " implements Results {")
        + textwrap.indent("\n".join(members), "  ")
        + "  }\n"
    )


def tensor_ops(ops: Sequence[Op]) -> str:
    members = ["  TensorOps(Executor owner, long id, Tape tape) {\n"]
    members[0] += "    super(owner, id, tape == null);\n  }\n"
    for op in (op for op in ops if op.inputs):
        result, end = ending(op)
        if len(op.results) > 1:
            members.append(result_record(op, ops))
        if op.receiver.list:
            members += methods(op, f"static {result}", {}, "", ([], end))
        else:
            bound = {op.receiver: ".input((Tensor) this)"}
            members += methods(
                op, result, bound, f"This tensor is `{op.receiver.name}`.", ([], end)
            )
    doc = "The ops on a tensor. Each runs at once, unless this thread is recording a tape."
    head = "public abstract sealed class TensorOps extends Resource permits Tensor"
    return source("capstan", ["java.util.List"], doc, head, members)


def creation_ops(ops: Sequence[Op]) -> str:
    members = ["  CreationOps(long id) {\n    super(null, id, true);\n  }\n"]
    for op in (op for op in ops if not op.inputs):
        result, end = ending(op)
        members += methods(op, result, {}, "", ([".on((Executor) this)"], end))
    doc = "The ops that take no tensor. Each runs at once, unless this thread is recording a tape."
    head = "public abstract sealed class CreationOps extends Resource permits Executor"
    return source("capstan", [], doc, head, members)


def op_layers(ops: Sequence[Op]) -> str:
    members = ["  final Executor executor;\n"]
    members.append("  OpLayers(Executor executor) {\n    this.executor = executor;\n  }\n")
    for op in ops:
        if op.may_be_a_layer:
            members += methods(op, "Layer", {op.inputs[0]: ""}, "", ([".on(executor)"], ".layer()"))
    doc = "A layer without parameters for each op that maps one tensor, x, to another."
    head = "public abstract sealed class OpLayers permits Layers"
    return source("capstan", [], doc, head, members)


def emit_java(api: Api, ops: Sequence[Op]) -> dict[str, str]:
    classes = {
        "raw/CApi": raw_layer(api),
        "TensorOps": tensor_ops(ops),
        "CreationOps": creation_ops(ops),
        "OpLayers": op_layers(ops),
        **dict(enums(api, ops)),
    }
    return {f"{FOLDER}/capstan/{name}.java": text for name, text in classes.items()}
