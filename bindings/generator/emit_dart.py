"""The generated part of the Dart package: the raw layer, the enums and a function for each op."""

import math
import re
from collections.abc import Sequence

from c_api import Api, Constant, Function, Struct, Type
from names import NOTICE, camel_case, comment, pascal_case
from op_table import CHOICES, Choice, Op, Operand

FOLDER = "bindings/dart/lib/src/generated"
HEADER = f"// {NOTICE}\n// dart format off\n\n"
WIDTH = 100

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
OPERAND_TYPES = {"tensor": "Tensor", "int": "int", "flag": "bool", "dtype": "DType"}
OPERAND_TYPES |= {"float": "double"}
RESERVED = {"var": "variance"}
# An enum's name and doc, the heading of its constants, and the prefix that they drop.
ENUMS = (
    ("Status", "How a call to the library ended.", "Statuses", "ERROR_"),
    ("LogLevel", "How much the library writes to stderr.", "Log levels", "LOG_"),
    ("DeviceKind", "What a device is.", "Kinds of device", "DEVICE_"),
    (
        "KernelLanguage",
        "The language that a device's kernels are written in.",
        "The language that a device's kernels are written in",
        "LANGUAGE_",
    ),
    (
        "NativeHandle",
        "What an executor can lend to other native code.",
        "Native handles",
        "NATIVE_",
    ),
    ("Solver", "An iterative method for a sparse system.", "Solvers", "SOLVER_"),
    ("Preconditioner", "What speeds a solver up.", "Preconditioners", "PRECONDITIONER_"),
    ("MarketField", "What a Matrix Market file's values are.", "Matrix Market fields", "FIELD_"),
    (
        "MarketSymmetry",
        "Which entries a Matrix Market file leaves out.",
        "Matrix Market symmetries",
        "SYMMETRY_",
    ),
)
# An op is also a method of an input with one of these names.
RECEIVERS = {"x", "a", "factor"}
# Elsewhere, no axes means all of them.
NEEDS_AXES = {"permute_dims"}


def _name(name: str) -> str:
    return RESERVED.get(name) or camel_case(name)


def _doc(text: str, indent: str = "") -> str:
    """Dart reads square brackets outside code as references, so shapes become code."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"\[[^]]*\]", r"`\g<0>`", part) for part in parts[::2]]
    text = "`".join(parts)
    return comment(text if text.endswith(".") or not text else f"{text}.", f"{indent}/// ", WIDTH)


def _wrapped(start: str, items: Sequence[str], end: str, named: Sequence[str] = ()) -> str:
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


# The raw layer.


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
        _doc(doc)
        + f"@Native<{_native_signature(function, api)}>({options})\n"
        + _wrapped(
            f"external {_value_type(function.result, api)} {name}{'Leaf' * leaf}",
            [f"{_value_type(p.type, api)} {_name(p.name)}" for p in function.parameters],
            ";",
        )
    )


def _copies_a_buffer(function: Function) -> bool:
    return any(p.name == "bytes" and not p.type.pointers for p in function.parameters) and any(
        p.type.base == "void" for p in function.parameters
    )


def _struct(struct: Struct, api: Api) -> str:
    fields = [
        _doc(field.doc, "  ")
        + ("" if field.type.pointers else f"  @{_marker(field.type, api)}()\n")
        + f"  external {_value_type(field.type, api)} {_name(field.name)};\n"
        for field in struct.fields
    ]
    start = f"final class {pascal_case(struct.name)} extends Struct {{\n"
    return _doc(struct.doc) + start + "\n".join(fields) + "}\n"


def _raw_layer(api: Api) -> str:
    blocks = [
        "@DefaultAsset('package:capstan/libcapstan.so')\nlibrary;\n",
        "import 'dart:ffi';\n",
        "".join(
            f"{_doc(c.doc)}const {camel_case(f'capstan_{c.name}')}{_clash(c, api)} = {c.value};\n"
            for c in api.constants
        ),
        *(
            f"{_doc(c.doc)}typedef {pascal_case(c.name)} = {_native_signature(c, api)};\n"
            for c in api.callbacks
        ),
        *(_struct(struct, api) for struct in api.structs),
    ]
    for function in api.functions:
        blocks.append(_external(function, api, leaf=False))
        if _copies_a_buffer(function):
            blocks.append(_external(function, api, leaf=True))
    return HEADER + "\n".join(blocks)


def _clash(constant: Constant, api: Api) -> str:
    """A suffix for a macro whose name differs from a function's only in case."""
    name = f"capstan_{constant.name.lower()}"
    return "Expected" if any(function.name == name for function in api.functions) else ""


# Enums.


def _enum(name: str, doc: str, members: Sequence[tuple[str, str]], extra: str = "") -> str:
    """Each member is its doc and its declaration. `extra` names a second integer field."""
    listed = ",\n".join(f"{_doc(doc, '  ')}  {member}" for doc, member in members)
    return (
        f"{_doc(doc)}enum {name} {{\n{listed};\n\n"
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
        f"{_doc(doc, '  ')}  {camel_case(name)}({', '.join(map(shown, values))})"
        for name, values, doc in choice.members
    )
    parameters = ", ".join(f"this.{name}" for name, _ in choice.fields)
    fields = "".join(f"  final {OPERAND_TYPES[type_]} {name};\n" for name, type_ in choice.fields)
    return (
        f"{_doc(choice.doc)}enum {choice.name} {{\n{members};\n\n"
        f"  const {choice.name}({parameters});\n\n  /// As the C API takes it.\n{fields}}}\n"
    )


def _element_bytes(dtype: Constant) -> int:
    bits = re.search(r"\d+$", dtype.name)
    return int(bits[0]) // 8 if bits else 1


def _enums(api: Api, ops: Sequence[Op]) -> str:
    dtypes = [
        (c.doc, f"{camel_case(c.name)}({c.value}, {_element_bytes(c)})")
        for c in api.group("Data types")
    ]
    blocks = [_enum("DType", "The type of a tensor's elements.", dtypes, "bytesPerElement")]
    for name, doc, group, prefix in ENUMS:
        members = [
            (c.doc, f"{camel_case(c.name.removeprefix(prefix))}({c.value})")
            for c in api.group(group)
        ]
        blocks.append(_enum(name, doc, members))
    blocks += map(_choice, CHOICES)
    opcodes = [("", f"{_name(op.name)}({op.code})") for op in ops]
    blocks.append(_enum("Op", "The ops, each of which has a function of the same name.", opcodes))
    return HEADER + "\n".join(blocks)


# Ops.


def _type(op: Op, operand: Operand) -> str:
    if chosen := op.chosen(operand):
        return chosen.choice.name
    if op.takes_number(operand):
        return "Object"
    name = OPERAND_TYPES[operand.type]
    return f"List<{name}>" if operand.list else name


def _default(op: Op, operand: Operand) -> str | None:
    if operand.name == "axes" and op.name not in NEEDS_AXES:
        return "const []"
    if operand.type == "dtype" and not op.inputs:
        return "DType.float32"
    if operand.default is None:
        return None
    if chosen := op.chosen(operand):
        return f"{chosen.choice.name}.{camel_case(chosen.default)}"
    return str(bool(operand.default)).lower() if operand.type == "flag" else repr(operand.default)


def _parameters(op: Op, operands: Sequence[Operand]) -> tuple[list[str], list[str]]:
    """The positional parameters, and the named ones: those that may be left out."""
    positional, named = [], []
    for operand in filter(op.is_parameter, operands):
        name = _name((op.chosen(operand) or operand).name)
        type_, default = _type(op, operand), _default(op, operand)
        if operand.optional:
            named.append(f"{type_}? {name}")
        elif default is not None:
            named.append(f"{type_} {name} = {default}")
        else:
            positional.append(f"{type_} {name}")
    return positional, named


def _array(op: Op, operands: Sequence[Operand]) -> str:
    def element(operand: Operand) -> str:
        name = _name(operand.name)
        if chosen := op.chosen(operand):
            return f"{_name(chosen.name)}.{chosen.field_of(operand)}"
        forms = {"flag": f"{name} ? 1 : 0", "dtype": f"{name}.code"}
        return f"...{name}" if operand.list else forms.get(operand.type, name)

    return f"[{', '.join(map(element, operands))}]" if operands else "const []"


def _result_type(op: Op) -> str:
    if len(op.results) == 1:
        return _type(op, op.results[0])
    return f"({{{', '.join(f'Tensor {_name(result.name)}' for result in op.results)}}})"


def _result_count(op: Op) -> str:
    """A list has a result for each of a list of integers, or else for each index on an axis."""
    if not op.results[0].list:
        return str(len(op.results))
    lists = [operand.name for operand in op.ints if operand.list]
    return f"{_name(lists[0])}.length" if lists else f"{op.inputs[0].name}.extent(axis)"


def _op_doc(op: Op, indent: str = "") -> str:
    numbers = [f"[{_name(i.name)}]" for i in op.inputs if _type(op, i) == "Object"]
    doc = _doc(op.doc_without_numbers, indent)
    if not numbers or (indent and not op.has_factors):
        return doc
    kinds = "tensors or numbers" if len(numbers) > 1 else "a tensor or a number"
    return f"{doc}{indent}///\n{indent}/// {' and '.join(numbers)} may be {kinds}.\n"


def _function(op: Op) -> str:
    positional, named = _parameters(op, op.inputs + op.ints + op.floats)
    parts = op.inputs, op.ints, op.floats
    arguments = [f"Op.{_name(op.name)}", *(_array(op, part) for part in parts)]
    if _result_count(op) != "1":
        arguments.append(f"results: {_result_count(op)}")
    if op.has_factors:
        arguments.append("widensIntegers: true")
    if not op.inputs:
        named.append("Executor? executor")
        arguments.append("executor: executor")
    if len(op.results) > 1:
        fields = ", ".join(f"{_name(r.name)}: results[{i}]" for i, r in enumerate(op.results))
        body = _wrapped("  final results = applyOp", arguments, ";") + f"  return ({fields});\n"
    else:
        body = _wrapped("  return applyOp", arguments, ";" if op.results[0].list else ".first;")
    start = f"{_result_type(op)} {_name(op.name)}"
    return _op_doc(op) + _wrapped(start, positional, " {", named) + body + "}\n"


def _method(op: Op, bound: dict[Operand, str]) -> str:
    """`bound` has the inputs that come from the receiver, and the expression for each."""
    rest = [operand for operand in op.inputs + op.ints + op.floats if operand not in bound]
    positional, named = _parameters(op, rest)
    arguments = [parameter.split()[1] for parameter in positional]
    for operand, expression in bound.items():
        arguments.insert(op.inputs.index(operand), expression)
    arguments += [f"{parameter.split()[1]}: {parameter.split()[1]}" for parameter in named]
    return (
        _op_doc(op, "  ")
        + _wrapped(f"  {_result_type(op)} {_name(op.name)}", positional, " =>", named)
        + _wrapped(f"      ops.{_name(op.name)}", arguments, ";")
    )


def _layer_constructor(op: Op) -> str:
    positional, named = _parameters(op, op.ints + op.floats)
    start = f"  OpLayer.{_name(op.name)}"
    arguments = [f"Op.{_name(op.name)}", _array(op, op.ints), _array(op, op.floats), "executor"]
    return (
        _op_doc(op, "  ")
        + _wrapped(start, positional, "", [*named, "Executor? executor"])
        + _wrapped("      : super.op", arguments, ";")
    )


def _imports(*files: str) -> str:
    return "".join(f"import '{file}.dart';\n" for file in files)


def _functions(ops: Sequence[Op]) -> str:
    imports = _imports("../apply", "../executor", "../tensor", "enums")
    return HEADER + "\n".join([imports, *map(_function, ops)])


def _methods(ops: Sequence[Op]) -> str:
    methods = [
        _method(op, {op.receiver: "this"})
        for op in ops
        if op.inputs and op.receiver.name in RECEIVERS
    ]
    return (
        f"{HEADER}{_imports('../tensor', 'enums')}import 'ops.dart' as ops;\n\n"
        "/// The ops as methods of their first input, other than `alpha`.\n"
        "extension TensorOps on Tensor {\n" + "\n".join(methods) + "}\n"
    ) + "".join(_record_methods(op, ops) for op in ops)


def _record_methods(earlier: Op, ops: Sequence[Op]) -> str:
    fields = [f"this.{_name(result.name)}" for result in earlier.results]
    methods = [
        _method(op, dict(zip(op.inputs, fields, strict=False)))
        for op in ops
        if op.continues(earlier)
    ]
    if not methods:
        return ""
    return (
        f"\n/// The ops that take the results of `{_name(earlier.name)}`.\n"
        f"extension {pascal_case(earlier.name)}Ops on {_result_type(earlier)} {{\n"
        + "\n".join(methods)
        + "}\n"
    )


def _records(ops: Sequence[Op]) -> str:
    shapes = dict.fromkeys(
        tuple(_name(result.name) for result in op.results) for op in ops if len(op.results) > 1
    )
    cases = "".join(
        f"  ({', '.join(f':final {name}' for name in names)}) => [{', '.join(names)}],\n"
        for names in shapes
    )
    return (
        f"{HEADER}/// The fields of a record that an op returns, or else nothing. Dart cannot\n"
        "/// list a record's fields without naming them.\n"
        f"List<Object?> fieldsOfResults(Record record) => switch (record) {{\n{cases}"
        "  _ => const [],\n};\n"
    )


def _op_layer(ops: Sequence[Op]) -> str:
    constructors = [
        _layer_constructor(op) for op in ops if op.may_be_a_layer and op.inputs[0].name == "x"
    ]
    return (
        f"{HEADER}{_imports('../executor', '../layer', 'enums')}\n"
        "/// A layer without parameters, which applies one op to its input `x`.\n"
        "final class OpLayer extends Layer {\n" + "\n".join(constructors) + "}\n"
    )


def emit_dart(api: Api, ops: Sequence[Op]) -> dict[str, str]:
    return {
        f"{FOLDER}/c_api.dart": _raw_layer(api),
        f"{FOLDER}/enums.dart": _enums(api, ops),
        f"{FOLDER}/ops.dart": _functions(ops),
        f"{FOLDER}/tensor_ops.dart": _methods(ops),
        f"{FOLDER}/records.dart": _records(ops),
        f"{FOLDER}/op_layer.dart": _op_layer(ops),
    }
