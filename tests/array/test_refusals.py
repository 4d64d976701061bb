"""Operands that ops must refuse, and what a failed run leaves behind."""

import itertools

import numpy as np
import pytest

import philox
from capstan_ctypes import CapstanError, Tensor, flatten_attributes
from checks import assert_close, assert_identical, refused
from running import run
from spec import X
from specs import OPS, SPECS

BIG = 2**31
SHAPE, RANGE, LIMIT, ARGUMENT = (
    "SHAPE_MISMATCH",
    "OUT_OF_RANGE",
    "LIMIT_EXCEEDED",
    "INVALID_ARGUMENT",
)
F32 = {"dtype": "float32"}
IMAGE, KERNEL = (1, 4, 5, 5), (2, 4, 3, 3)

# A tuple stands for a float32 input of that shape.
REFUSALS = [
    ("add", [(2, 3), (2,)], {}, SHAPE),
    ("add", [(0,), (2,)], {}, SHAPE),
    ("add", [(2**16, 1), (2**15,)], {}, LIMIT),
    ("where", [(2,), (2,), (2,)], {}, "DTYPE"),
    ("astype", [(2,)], {"dtype": 10}, "DTYPE"),
    ("full", [], F32 | {"shape": [-1]}, ARGUMENT),
    ("full", [], F32 | {"shape": [1] * 9}, LIMIT),
    ("full", [], F32 | {"shape": [BIG]}, LIMIT),
    *(("full", [], {"dtype": "uint8", "value": v}, RANGE) for v in (-1, 256, 0.5, np.nan)),
    ("full", [], {"dtype": "int64", "value": 2.0**63}, RANGE),
    ("arange", [], F32 | {"start": 0, "stop": 1, "step": 0}, RANGE),
    ("arange", [], F32 | {"start": 0, "stop": 1e300}, LIMIT),
    ("arange", [], {"dtype": "uint8", "start": 0, "stop": 257}, RANGE),
    ("arange", [], {"dtype": "int32", "start": 0, "stop": 1.2, "step": 0.5}, RANGE),
    ("eye", [], F32 | {"rows": 2**16, "cols": 2**15}, LIMIT),
    ("eye", [], F32 | {"rows": -(2**63), "cols": 1}, ARGUMENT),
    ("tril", [(3,)], {}, SHAPE),
    ("sum", [(2, 3)], {"axes": [2]}, RANGE),
    ("sum", [(2, 3)], {"axes": [-3]}, RANGE),
    ("sum", [(2, 3)], {"axes": [1, -1]}, RANGE),
    *((op, [(2, 0)], {"axes": [1]}, SHAPE) for op in ("min", "max", "argmin", "argmax")),
    *((op, [()], {}, RANGE) for op in ("cumulative_sum", "sort", "softmax", "concat")),
    ("top_k", [(3,)], {"k": 4}, RANGE),
    ("reshape", [(2, 3)], {"shape": [4]}, SHAPE),
    ("reshape", [(2, 3)], {"shape": [4, -1]}, SHAPE),
    ("reshape", [(0, 3)], {"shape": [0, -1]}, SHAPE),
    ("reshape", [(2, 3)], {"shape": [-1, -1]}, ARGUMENT),
    ("expand_dims", [(1,) * 8], {}, LIMIT),
    ("squeeze", [(2, 1)], {"axes": [0]}, SHAPE),
    ("permute_dims", [(2, 3)], {"axes": [0]}, SHAPE),
    ("permute_dims", [(2, 3)], {"axes": [0, 0]}, RANGE),
    ("broadcast_to", [(2, 3)], {"shape": [3]}, SHAPE),
    ("broadcast_to", [(2, 3)], {"shape": [1, 3]}, SHAPE),
    ("slice", [(4,)], {"bounds": [0, 1]}, ARGUMENT),
    ("slice", [(4,)], {"bounds": [0, 1, 1] * 2}, ARGUMENT),
    ("slice", [(4,)], {"bounds": [0, 1, 0]}, RANGE),
    ("pad", [(4,)], {"widths": [-1, 0]}, RANGE),
    ("pad", [(4,)], {"widths": [BIG - 1, 0]}, LIMIT),
    ("concat", [], {}, ARGUMENT),
    ("concat", [(2, 3), (2, 4)], {}, SHAPE),
    ("concat", [(2, 3), (3,)], {}, SHAPE),
    ("stack", [(2,), (3,)], {}, SHAPE),
    ("split", [(4,)], {"axis": 0, "sizes": [3]}, SHAPE),
    ("split", [(4,)], {"axis": 0, "sizes": [5]}, RANGE),
    ("take", [(4,), (2,)], {}, "DTYPE"),
    ("take", [(2,) * 8, np.int64([[0]])], {}, LIMIT),
    ("take_along_axis", [(2, 3), np.int64([0])], {}, SHAPE),
    ("take_along_axis", [(2, 3), np.zeros((3, 1), int)], {}, SHAPE),
    ("scatter_add", [(4, 2), np.int64([0]), (3,)], {}, SHAPE),
    ("embedding", [np.int64([0]), (4,)], {}, SHAPE),
    ("matmul", [(2, 3), (2, 3)], {}, SHAPE),
    ("matmul", [(), (1,)], {}, SHAPE),
    ("matmul", [(2, 1, 1), (3, 1, 1)], {}, SHAPE),
    ("linear", [(2, 3), (3, 2)], {}, SHAPE),
    ("linear", [(2, 3), (4, 3), (1,)], {}, SHAPE),
    ("conv1d", [IMAGE, (2, 4, 3)], {}, SHAPE),
    ("conv2d", [IMAGE, (2, 3, 3, 3)], {}, SHAPE),
    ("conv2d", [IMAGE, (3, 2, 3, 3)], {"groups": 2}, SHAPE),
    ("conv2d", [IMAGE, KERNEL, (3,)], {}, SHAPE),
    ("conv2d", [IMAGE, KERNEL], {"dilation_w": 3}, SHAPE),
    *(("conv2d", [IMAGE, KERNEL], {n: 0}, RANGE) for n in ("stride_h", "dilation_h", "groups")),
    ("conv2d", [IMAGE, KERNEL], {"padding_h": -1}, RANGE),
    ("max_pool1d", [(4,)], {"kernel": 5}, SHAPE),
    ("avg_pool1d", [(4,)], {"kernel": 3, "padding": 2}, RANGE),
    ("batch_norm", [(4,)], {}, SHAPE),
    ("batch_norm", [(4, 3), (4,)], {}, SHAPE),
    ("batch_norm", [(4, 3), None, None, (3,)], {}, ARGUMENT),
    ("layer_norm", [(4, 3), None, (4,)], {}, SHAPE),
    ("rms_norm", [()], {}, SHAPE),
    ("attention", [(2, 3), (4, 2), (4, 3)], {}, SHAPE),
    ("attention", [(2, 3), (4, 3), (4, 3), (2, 2, 4)], {}, SHAPE),
    ("attention", [(2, 3), (4, 3), (4, 3), np.int32([1])], {}, "DTYPE"),
    *(("dropout", [(2,)], {"rate": rate}, RANGE) for rate in (-0.1, 1.1, np.nan)),
    ("random_permutation", [], {"count": -1}, ARGUMENT),
    ("mse_loss", [(3,), (3, 1)], {}, SHAPE),
    ("l1_loss", [(3,), (3,)], {"reduction": 3}, RANGE),
    ("cross_entropy", [(2, 3), np.int64([0])], {}, SHAPE),
    ("cross_entropy", [(2, 3), (2,)], {}, "DTYPE"),
]


@pytest.mark.parametrize(("op", "inputs", "attributes", "status"), REFUSALS)
def test_refused_at_once_and_on_a_tape(op, inputs, attributes, status, executor):
    arrays = [np.zeros(x, np.float32) if isinstance(x, tuple) else x for x in inputs]
    tape = executor.tape()
    kept = tape.keep(tape.apply("negative", 2.0))
    for on in (executor, tape):
        with refused(status, op):
            on.apply(op, *arrays, **attributes)
    assert run(tape, [kept]) == [-2]


class Call:
    """capstan_apply()'s lists for an op's first case."""

    def __init__(self, executor, name):
        spec, self.op, self.executor = SPECS[name], OPS[name], executor
        use = spec.cases[0].make("float32" if "float32" in spec.takes else "int32")
        ints, floats = flatten_attributes(self.op, use.attributes)
        inputs = [0 if x is None else executor.tensor(x) for x in use.inputs]
        results = np.zeros(len(spec.expected(use)), np.int64)
        self.lists = {"inputs": inputs, "ints": ints, "floats": floats, "results": results}

    def __call__(self, tape=0, code=None, **changes):
        counted = [part for v in (self.lists | changes).values() for part in (v, len(v))]
        self.executor.call("capstan_apply", tape, code or self.op["code"], *counted)


@pytest.mark.parametrize("code", [-1, 300, 2999, 3099, 2**31 - 1])
def test_unknown_opcodes(code, executor):
    with refused(ARGUMENT, str(code)):
        Call(executor, "relu")(code=code)


@pytest.mark.parametrize("name", OPS)
def test_wrong_numbers_of_operands(name, executor):
    call, op = Call(executor, name), OPS[name]
    count = len(call.lists["results"])
    changes = [{"results": np.zeros(count + 1, np.int64)}]
    for kind, filler in (("inputs", executor.tensor(np.float32(1))), ("ints", 1), ("floats", 1.0)):
        if not any(p.get("list") for p in op[kind]):
            changes.append({kind: [filler] * (len(op[kind]) + 1)})
        if kind != "inputs" and any("default" not in p and not p.get("list") for p in op[kind]):
            changes.append({kind: []})
    if op["inputs"]:
        changes += [{"inputs": []}, {"inputs": [0, *call.lists["inputs"][1:]]}]
    for tape, change in itertools.product((0, executor.tape()), changes):
        with refused(ARGUMENT):
            call(tape, **change)
    assert not call.lists["results"].any()


def attempt(action):
    """Either outcome will do, but not a crash or an internal error."""
    try:
        action()
    except CapstanError as error:
        assert error.status in (SHAPE, RANGE, LIMIT, ARGUMENT, "DTYPE"), error


@pytest.mark.parametrize("name", [name for name, op in OPS.items() if op["ints"] or op["floats"]])
def test_extreme_attributes_are_handled(name, executor):
    call = Call(executor, name)
    extremes = {
        "ints": [-(2**63), -BIG, -1, 0, BIG - 1, BIG, 2**32 + 1, 2**63 - 1],
        "floats": [np.nan, np.inf, -np.inf, -1, 0, 1e300],
    }

    def apply_and_run_if_small(**change):
        tape = executor.tape()
        call(tape, **change)
        values = [Tensor(executor, int(handle)) for handle in call.lists["results"]]
        if all(np.prod(value.shape, dtype=float) < 10_000 for value in values):
            run(tape, [tape.keep(value) for value in values])

    for kind, values in extremes.items():
        given = call.lists[kind]
        given = given + [p.get("default", 0) for p in OPS[name][kind][len(given) :]]
        given = [int(v) for v in given] if kind == "ints" else given
        for i, value in itertools.product(range(len(given)), values):
            change = {kind: [*given[:i], value, *given[i + 1 :]]}
            attempt(lambda change=change: apply_and_run_if_small(**change))


@pytest.mark.parametrize("name", [name for name, op in OPS.items() if op["inputs"]])
def test_odd_shapes_are_handled(name, executor):
    case = SPECS[name].cases[0]
    use = case.make("float32" if "float32" in SPECS[name].takes else "int32")
    count = len(SPECS[name].expected(use))

    def forward_and_back(inputs):
        tape = executor.tape()
        tensors = [executor.tensor(x) for x in inputs]
        results = tape.apply(name, *tensors, results=count, **use.attributes)
        run(tape, [tape.keep(y) for y in results])
        reals = [x for x, given in zip(tensors, case.inputs, strict=True) if isinstance(given, X)]
        run(tape, [tape.keep(g) for g in tape.gradients(tape.apply("sum", results[0]), reals)])

    for i, x in enumerate(use.inputs):
        shapes = [(), (1,) * 8, x.shape[1:], (2, *x.shape)]
        shapes += [(*x.shape[:a], n, *x.shape[a + 1 :]) for a in range(x.ndim) for n in (0, 1)]
        for shape in shapes:
            inputs = [*use.inputs[:i], np.zeros(shape, x.dtype), *use.inputs[i + 1 :]]
            attempt(lambda inputs=inputs: forward_and_back(inputs))


def index_into(on, op, places):
    table = np.ones((places.shape[0], 4), np.float32)
    if op == "embedding":
        return on.apply(op, places, table[:2].T)
    if op == "cross_entropy":
        return on.apply(op, table, places)
    if op == "take_along_axis":
        return on.apply(op, table[0], places)
    return on.apply(op, table[0], places, *[np.float32(1)] * (op == "scatter_add"))


INDEXING = ["take", "take_along_axis", "scatter_add", "embedding", "cross_entropy"]


@pytest.mark.parametrize("op", INDEXING)
@pytest.mark.parametrize("count", [3, 70_001])
def test_an_index_out_of_range_fails_the_run(op, count, executor):
    below = -1 if op in ("embedding", "cross_entropy") else -5
    wrong = [np.uint8(4), np.int32(4), np.int32(below), np.int32(-BIG), np.int64(below)]
    for index in [*wrong, np.int64(2**32), np.int64(-(2**63))]:
        places = np.zeros(count, index.dtype)
        places[-1] = index
        with refused(RANGE):
            index_into(executor, op, executor.tensor(places))


def test_any_index_into_an_empty_axis_fails(executor):
    with refused(RANGE):
        executor.apply("take", np.zeros((0, 3)), np.int64([0]))


@pytest.mark.parametrize("op", INDEXING)
def test_a_tape_runs_again_after_a_bad_index(op, executor):
    places, tape = executor.tensor([0, 9]), executor.tape()
    kept = tape.keep(index_into(tape, op, places))
    with refused(RANGE):
        tape.run()
    places.write([0, 1])
    assert_identical(run(tape, [kept])[0], index_into(executor, op, places).numpy())


def test_a_bad_index_leaves_the_tensors_and_the_generator_as_they_were(executor):
    counter, tape = executor.tensor(np.float32([1, 2])), executor.tape()
    tape.assign(counter, tape.apply("add", counter, counter))
    noise = tape.keep(tape.apply("random_uniform", dtype="float32", shape=[4]))
    taken = tape.keep(tape.apply("take", counter, np.int64([0, 2])))
    with refused(RANGE):
        tape.run()
    assert_close(counter.numpy(), [1, 2])
    assert not taken.numpy().any()
    assert not noise.numpy().any()
    drawn = executor.apply("random_uniform", dtype="float32", shape=[4])
    assert_identical(drawn.numpy(), philox.uniform(0, "float32", 4))


def test_a_refused_draw_does_not_advance_the_generator(executor):
    tape = executor.tape()
    for on in (executor, tape):
        with refused(LIMIT):
            on.apply("random_uniform", dtype="float32", shape=[1] * 9)
        with refused(ARGUMENT):
            on.apply("random_uniform", dtype="float32", shape=[4], results=2)
    drawn = tape.keep(tape.apply("random_uniform", dtype="float32", shape=[4]))
    tape.run()
    assert_identical(drawn.numpy(), philox.uniform(0, "float32", 4))


def test_assign_needs_the_same_dtype_and_shape(executor):
    x = executor.tensor(np.float32([1, 2]))
    for tape in (0, executor.tape()):
        with refused("DTYPE"):
            executor.assign(x, executor.tensor(np.int32([3, 4])), tape)
        for shape in [(), (1, 2), (3,)]:
            with refused(SHAPE):
                executor.assign(x, executor.tensor(np.zeros(shape, np.float32)), tape)
    assert_close(x.numpy(), [1, 2])
