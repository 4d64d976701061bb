"""A function for each op, and the methods and layers that go with them."""

from collections.abc import Sequence

from names import camel_case, pascal_case
from op_table import Op, Operand

from .style import HEADER, OPERAND_TYPES, dart_name, dartdoc, wrapped

# An op is also a method of an input with one of these names.
RECEIVERS = {"x", "a", "factor"}
# Elsewhere, no axes means all of them.
NEEDS_AXES = {"permute_dims"}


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
        name = dart_name((op.chosen(operand) or operand).name)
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
        name = dart_name(operand.name)
        if chosen := op.chosen(operand):
            return f"{dart_name(chosen.name)}.{chosen.field_of(operand)}"
        forms = {"flag": f"{name} ? 1 : 0", "dtype": f"{name}.code"}
        return f"...{name}" if operand.list else forms.get(operand.type, name)

    return f"[{', '.join(map(element, operands))}]" if operands else "const []"


def _result_type(op: Op) -> str:
    if len(op.results) == 1:
        return _type(op, op.results[0])
    return f"({{{', '.join(f'Tensor {dart_name(result.name)}' for result in op.results)}}})"


def _result_count(op: Op) -> str:
    """A list has a result for each of a list of integers, or else for each index on an axis."""
    if not op.results[0].list:
        return str(len(op.results))
    lists = [operand.name for operand in op.ints if operand.list]
    return f"{dart_name(lists[0])}.length" if lists else f"{op.inputs[0].name}.extent(axis)"


def _op_doc(op: Op, indent: str = "") -> str:
    numbers = [f"[{dart_name(i.name)}]" for i in op.inputs if _type(op, i) == "Object"]
    doc = dartdoc(op.doc_without_numbers, indent)
    if not numbers or (indent and not op.has_factors):
        return doc
    kinds = "tensors or numbers" if len(numbers) > 1 else "a tensor or a number"
    return f"{doc}{indent}///\n{indent}/// {' and '.join(numbers)} may be {kinds}.\n"


def _function(op: Op) -> str:
    positional, named = _parameters(op, op.inputs + op.ints + op.floats)
    parts = op.inputs, op.ints, op.floats
    arguments = [f"Op.{dart_name(op.name)}", *(_array(op, part) for part in parts)]
    if _result_count(op) != "1":
        arguments.append(f"results: {_result_count(op)}")
    if op.has_factors:
        arguments.append("widensIntegers: true")
    if not op.inputs:
        named.append("Executor? executor")
        arguments.append("executor: executor")
    if len(op.results) > 1:
        fields = ", ".join(f"{dart_name(r.name)}: results[{i}]" for i, r in enumerate(op.results))
        body = wrapped("  final results = applyOp", arguments, ";") + f"  return ({fields});\n"
    else:
        body = wrapped("  return applyOp", arguments, ";" if op.results[0].list else ".first;")
    start = f"{_result_type(op)} {dart_name(op.name)}"
    return _op_doc(op) + wrapped(start, positional, " {", named) + body + "}\n"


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
        + wrapped(f"  {_result_type(op)} {dart_name(op.name)}", positional, " =>", named)
        + wrapped(f"      ops.{dart_name(op.name)}", arguments, ";")
    )


def _layer_constructor(op: Op) -> str:
    positional, named = _parameters(op, op.ints + op.floats)
    start = f"  OpLayer.{dart_name(op.name)}"
    arguments = [f"Op.{dart_name(op.name)}", _array(op, op.ints), _array(op, op.floats), "executor"]
    return (
        _op_doc(op, "  ")
        + wrapped(start, positional, "", [*named, "Executor? executor"])
        + wrapped("      : super.op", arguments, ";")
    )


def _imports(*files: str) -> str:
    return "".join(f"import '{file}.dart';\n" for file in files)


def functions(ops: Sequence[Op]) -> str:
    imports = _imports("../apply", "../executor", "../tensor", "enums")
    return HEADER + "\n".join([imports, *map(_function, ops)])


def methods(ops: Sequence[Op]) -> str:
    members = [
        _method(op, {op.receiver: "this"})
        for op in ops
        if op.inputs and op.receiver.name in RECEIVERS
    ]
    return (
        f"{HEADER}{_imports('../tensor', 'enums')}import 'ops.dart' as ops;\n\n"
        "/// The ops as methods of their first input, other than `alpha`.\n"
        "extension TensorOps on Tensor {\n" + "\n".join(members) + "}\n"
    ) + "".join(_record_methods(op, ops) for op in ops)


def _record_methods(earlier: Op, ops: Sequence[Op]) -> str:
    fields = [f"this.{dart_name(result.name)}" for result in earlier.results]
    members = [
        _method(op, dict(zip(op.inputs, fields, strict=False)))
        for op in ops
        if op.continues(earlier)
    ]
    if not members:
        return ""
    return (
        f"\n/// The ops that take the results of `{dart_name(earlier.name)}`.\n"
        f"extension {pascal_case(earlier.name)}Ops on {_result_type(earlier)} {{\n"
        + "\n".join(members)
        + "}\n"
    )


def records(ops: Sequence[Op]) -> str:
    shapes = dict.fromkeys(
        tuple(dart_name(result.name) for result in op.results) for op in ops if len(op.results) > 1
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


def op_layer(ops: Sequence[Op]) -> str:
    constructors = [
        _layer_constructor(op) for op in ops if op.may_be_a_layer and op.inputs[0].name == "x"
    ]
    return (
        f"{HEADER}{_imports('../executor', '../layer', 'enums')}\n"
        "/// A layer without parameters, which applies one op to its input `x`.\n"
        "final class OpLayer extends Layer {\n" + "\n".join(constructors) + "}\n"
    )
