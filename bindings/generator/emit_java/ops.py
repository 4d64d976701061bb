"""A method for each op, and for each layer that is one."""

import itertools
import textwrap
from collections.abc import Iterator, Sequence

from names import camel_case, pascal_case
from op_table import Op, Operand

from .style import OPERAND_TYPES, WIDTH, javadoc, listed, source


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
