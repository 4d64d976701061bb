"""Every function of capstan_model.h, with each argument spoilt in turn."""

import math
import re
from ctypes import byref, c_int64, c_void_p
from pathlib import Path

import numpy as np
import pytest

from capstan_ctypes import CONSTANTS, PROTOTYPES, ROOT, Executor, load
from checks import assert_same_bits, refused
from model_api import Archive, FitOptions, Layer, Monitor, Optimizer, Progress, opcode
from samples import mlp, normal, regression

HEADER = (ROOT / "capi" / "include" / "capstan_model.h").read_text()
FUNCTIONS = re.findall(r"^CAPSTAN_API \w+ (\w+)\(", HEADER, re.MULTILINE)
HANDLES = {"executor", "tape", "layer", "optimizer", "archive", "monitor", "tensor", "loss"}
MAY_BE_NULL = {"stride", "padding", "dilation", "names", "value"}
UNTOUCHED = 12345

SIZES = ("inputs", "outputs", "channels", "width", "hidden", "heads", "groups", "kernel", "stride")
NOT_POSITIVE, NOT_A_SHARE = [0, -1, -(2**63)], [-0.1, 1.1, math.nan]
NOT_A_MAGNITUDE = [-1e-3, math.nan, math.inf]
# Values that no function takes for a scalar of this name.
OUT_OF_RANGE = dict.fromkeys([*SIZES, "dilation"], NOT_POSITIVE)
OUT_OF_RANGE |= {"padding": [-1], "layers": [0, -1], "rate": NOT_A_SHARE, "dropout": NOT_A_SHARE}
OUT_OF_RANGE |= dict.fromkeys(["beta1", "beta2"], (*NOT_A_SHARE, 1.0))
OUT_OF_RANGE |= dict.fromkeys(["eps", "momentum", "learning_rate", "weight_decay"], NOT_A_MAGNITUDE)
OUT_OF_RANGE |= {"max_norm": [-1.0, math.nan]}


def good_arguments(e, name, file):
    """Arguments, by name, with which the function succeeds."""
    model, tape = mlp(e), e.tape()
    x, y = (e.tensor(a) for a in regression(np.random.default_rng(0)))
    optimizer = Optimizer.adam(model)
    archive = model.checkpoint(optimizer)
    path = Path(file.name + ".safetensors")
    archive.write(path)
    data = path.read_bytes()
    file.write(data)
    known = dict.fromkeys([*SIZES, "dilation", "padding", "count"], 2)
    known |= dict.fromkeys(["rate", "dropout", "beta1", "beta2", "eps", "momentum"], 0.5)
    known |= dict.fromkeys(["learning_rate", "weight_decay", "max_norm"], 0.5)
    known |= {"executor": e, "tape": tape, "layer": model, "optimizer": optimizer, "tensor": x}
    known |= {"archive": archive, "monitor": Monitor(), "progress": Progress(), "layers": 2}
    known |= {"name": "0.weight", "key": "k", "value": "v", "path": path}
    known |= {"data": data, "bytes": len(data), "descriptor": file.fileno(), "offset": 0}
    known |= {"loss": tape.apply("mse_loss", model(x, tape=tape), y), "activation": opcode("relu")}
    known |= {
        "layer_conv2d": dict.fromkeys(["kernel", "stride", "padding", "dilation"], (2, 2)),
        "layer_op": {"opcode": opcode("pad"), "ints": [1, 1], "floats": [1.0]}
        | {"int_count": 2, "float_count": 1},
        "layer_sequential": {"layers": [model, model], "names": ["a", "b"]},
        "layer_forward": {"inputs": [x], "input_count": 1, "result_count": 1},
        "layer_add_parameter": {"name": "extra"},
        "fit": {"inputs": x, "targets": y, "options": FitOptions()},
    }.get(name.removeprefix("capstan_"), {})

    def argument(parameter, kind):
        if kind in ("int64_t*", "char**"):
            return byref(c_int64(UNTOUCHED) if kind == "int64_t*" else c_void_p(UNTOUCHED))
        return True if kind == "bool" else known[parameter]

    return {p: argument(p, kind) for p, kind in PROTOTYPES[name][1].items()}


class Call:
    def __init__(self, e, name, file):
        self.name, self.kinds = name, PROTOTYPES[name][1]
        self.good = good_arguments(e, name, file)

    def attempt(self, **changes):
        load().call(self.name, *(self.good | changes).values())

    def check_refused(self, status, *words, **changes):
        with refused(status, *words):
            self.attempt(**changes)
        for parameter, kind in self.kinds.items():
            if kind in ("int64_t*", "char**"):
                assert self.good[parameter]._obj.value == UNTOUCHED


@pytest.fixture
def call(request, e, tmp_path):
    """Also shows that the spoilt argument was the only fault, and left nothing broken."""
    with (tmp_path / "file").open("w+b", buffering=0) as file:
        prepared = Call(e, request.param, file)
        yield prepared
        prepared.attempt()


def parameters_where(wanted):
    pairs = [
        (f, p) for f in FUNCTIONS for p, kind in PROTOTYPES[f][1].items() if wanted(f, p, kind)
    ]
    return pytest.mark.parametrize(("call", "parameter"), pairs, indirect=["call"])


def is_handle(function, parameter, kind):
    return kind == "int64_t" and (parameter in HANDLES or function == "capstan_fit")


def freed(e, parameter):
    if parameter == "executor":
        with Executor() as handle:
            return handle
    handle = Monitor() if parameter == "monitor" else mlp(e)
    handle.free()
    return handle


@parameters_where(is_handle)
def test_bad_handles(e, call, parameter):
    wrong_kind = e.tape() if parameter == "archive" else Archive(e)
    for handle in (freed(e, parameter), wrong_kind, -1, 2**62):
        call.check_refused("INVALID_HANDLE", **{parameter: handle})


@parameters_where(lambda f, p, kind: is_handle(f, p, kind) and p not in ("executor", "monitor"))
def test_handles_of_another_executor(call, parameter, tmp_path):
    with Executor() as other, (tmp_path / "other").open("w+b") as file:
        foreign = good_arguments(other, call.name, file)[parameter]
        call.check_refused("INVALID_HANDLE", **{parameter: foreign})


@parameters_where(lambda _, p, kind: "*" in kind and p not in MAY_BE_NULL)
def test_null_pointers(call, parameter):
    call.check_refused("INVALID_ARGUMENT", **{parameter: None})


@parameters_where(lambda _, p, kind: p == "bytes" or (p.endswith("count") and kind == "int32_t"))
def test_negative_lengths(call, parameter):
    call.check_refused("INVALID_ARGUMENT", **{parameter: -1})


@parameters_where(lambda f, p, _: p in OUT_OF_RANGE and not re.search("fit|forward|sequential", f))
def test_numbers_out_of_range(call, parameter):
    for value in OUT_OF_RANGE[parameter]:
        pair = "*" in call.kinds[parameter]
        call.check_refused("OUT_OF_RANGE", **{parameter: (1, value) if pair else value})


@pytest.mark.parametrize(
    ("call", "changes", "status"),
    [
        ("capstan_layer_linear", {"inputs": 2**16, "outputs": 2**16}, "LIMIT_EXCEEDED"),
        ("capstan_layer_lstm", {"hidden": 2**31 - 1}, "LIMIT_EXCEEDED"),
        ("capstan_layer_lstm", {"hidden": 2**62}, "OUT_OF_RANGE"),
        ("capstan_layer_gru", {"layers": CONSTANTS["MAX_LAYER_DEPTH"] + 1}, "OUT_OF_RANGE"),
        ("capstan_layer_attention", {"width": 2**62}, "OUT_OF_RANGE"),
        ("capstan_layer_embedding", {"count": 0}, "OUT_OF_RANGE"),
        ("capstan_layer_conv1d", {"inputs": 3}, "SHAPE_MISMATCH"),
        ("capstan_layer_conv2d", {"outputs": 3}, "SHAPE_MISMATCH"),
        ("capstan_layer_attention", {"width": 3}, "SHAPE_MISMATCH"),
        ("capstan_layer_encoder", {"width": 3}, "SHAPE_MISMATCH"),
        ("capstan_layer_encoder", {"activation": 300}, "INVALID_ARGUMENT"),
        ("capstan_layer_batch_norm", {"momentum": 1.5}, "OUT_OF_RANGE"),
        ("capstan_layer_op", {"opcode": 2999}, "INVALID_ARGUMENT"),
        ("capstan_layer_sequential", {"layers": [0, 0]}, "INVALID_HANDLE"),
        ("capstan_layer_sequential", {"names": ["a", "a"]}, "INVALID_ARGUMENT"),
        ("capstan_layer_sequential", {"names": ["a", "b.c"]}, "INVALID_ARGUMENT"),
        ("capstan_layer_sequential", {"names": ["a", "capstan"]}, "INVALID_ARGUMENT"),
        ("capstan_layer_sequential", {"names": ["a", ""]}, "INVALID_ARGUMENT"),
        ("capstan_layer_sequential", {"names": ["a", None]}, "INVALID_ARGUMENT"),
        ("capstan_layer_sequential", {"names": ["a", b"\xff"]}, "INVALID_ARGUMENT"),
        ("capstan_layer_forward", {"inputs": [2**62]}, "INVALID_HANDLE"),
        ("capstan_layer_forward", {"inputs": [0]}, "INVALID_ARGUMENT"),
        ("capstan_layer_forward", {"input_count": 0}, "INVALID_ARGUMENT"),
        (
            "capstan_layer_forward",
            {"results": (c_int64 * 2)(), "result_count": 2},
            "INVALID_ARGUMENT",
        ),
        ("capstan_layer_set_frozen", {"name": "3"}, "UNKNOWN_TENSOR"),
        ("capstan_layer_add_parameter", {"name": "0"}, "INVALID_ARGUMENT"),
        ("capstan_layer_add_parameter", {"name": "0.weight"}, "INVALID_ARGUMENT"),
        ("capstan_optimizer_sgd", {"momentum": 0.0, "nesterov": True}, "INVALID_ARGUMENT"),
        ("capstan_optimizer_minimize", {"tape": 0}, "INVALID_HANDLE"),
        ("capstan_archive_put", {"name": "n" * 65536}, "LIMIT_EXCEEDED"),
    ],
    indirect=["call"],
)
def test_particular_mistakes(call, changes, status):
    call.check_refused(status, **changes)


@pytest.mark.parametrize(
    ("call", "parameter"),
    [("capstan_fit", "options"), ("capstan_monitor_poll", "progress")],
    indirect=["call"],
)
def test_a_struct_must_give_its_size(call, parameter):
    struct = type(call.good[parameter])()
    struct.size = 0
    call.check_refused("INVALID_ARGUMENT", "size", **{parameter: struct})


@pytest.mark.parametrize(
    ("arguments", "shapes"),
    [
        (("linear", 3, 2, True), [(4, 2)]),
        (("linear", 3, 2, True), [()]),
        (("conv1d", 2, 2, 3, 1, 0, 1, 1, True), [(1, 2, 2)]),
        (("conv2d", 2, 2, (1, 1), None, None, None, 1, True), [(1, 3, 4, 4)]),
        (("batch_norm", 3, 1e-5, 0.1), [(4, 2)]),
        (("batch_norm", 3, 1e-5, 0.1), [(3,)]),
        (("layer_norm", 3, 1e-5), [(3, 1)]),
        (("rms_norm", 3, 1e-5), [(3, 1)]),
        (("lstm", 3, 2, 1, False), [(3,)]),
        (("lstm", 3, 2, 1, False), [(1, 1, 4, 3)]),
        (("lstm", 3, 2, 1, False), [(5, 4, 2)]),
        (("lstm", 3, 2, 1, False), [(5, 0, 3)]),
        (("lstm", 3, 2, 1, False), [(5, 4, 3), (1, 5, 2), (1, 1, 2)]),
        (("gru", 3, 2, 1, True), [(5, 4, 3), (1, 5, 2)]),
        (("gru", 3, 2, 1, False), [(5, 4, 3), (5, 2)]),
        (("attention", 4, 2, 0, False), [(4,)]),
        (("attention", 4, 2, 0, False), [(3, 6)]),
        (("attention", 4, 2, 0, False), [(3, 4), (5, 4), (6, 4)]),
        (("attention", 4, 2, 0, False), [(3, 4), (5, 4), (5, 4), (3, 3)]),
    ],
)
def test_inputs_of_the_wrong_shape(e, random, arguments, shapes):
    with refused("SHAPE_MISMATCH"):
        Layer(e, *arguments)(*(normal(random, *shape) for shape in shapes))


def test_a_layer_must_have_a_result(e):
    with refused("SHAPE_MISMATCH", "no result"):
        Layer.sequential(e, Layer.op(e, "unstack"))(np.zeros((0, 3), np.float32))


def test_too_many_inputs(e, random):
    with refused("INVALID_ARGUMENT"):
        Layer(e, "gru", 2, 2, 1, False)(*(normal(random, 1, 2) for _ in range(3)))


def test_bad_ids(e):
    table = Layer(e, "embedding", 5, 2)
    for bad in (5, -1):
        with refused("OUT_OF_RANGE", str(bad)):
            table(np.array([0, bad]))
    with refused("DTYPE"):
        table(np.float32([0, 1]))


def test_a_parameter_must_be_a_real_tensor(e):
    model = mlp(e)
    for dtype in ("int64", "complex64", "float16"):
        with refused("DTYPE"):
            model.add_parameter("w", e.tensor([1], dtype))
    with refused("INVALID_HANDLE"):
        model.add_parameter("w", e.tape().apply("relu", np.float32([1])))


def test_a_fit_without_a_loss_names_the_field(e, random):
    options = FitOptions()
    options.loss = 0
    x, y = map(e.tensor, regression(random))
    with refused("INVALID_ARGUMENT", "options->loss"):
        e.call("capstan_fit", Optimizer.sgd(mlp(e)), x, y, options)


def test_a_loss_must_be_one_number_from_that_tape(e, random):
    model, tape, (x, y) = mlp(e), e.tape(), regression(random)
    before, optimizer, prediction = model.arrays(), Optimizer.sgd(model), model(x, tape=tape)
    with refused("SHAPE_MISMATCH"):
        optimizer.minimize(tape, prediction)
    with refused("INVALID_HANDLE"):
        optimizer.minimize(e.tape(), tape.apply("mse_loss", prediction, y))
    tape.run()
    assert_same_bits(model.arrays(), before)


@pytest.mark.parametrize("recorded", [False, True], ids=["now", "tape"])
def test_a_forward_pass_that_fails_half_way_leaves_no_trace(e, random, recorded):
    model = Layer.sequential(
        e, Layer(e, "batch_norm", 3, 1e-5, 0.1), Layer(e, "linear", 4, 2, True)
    )
    before, tape = model.arrays(), e.tape()
    with refused("SHAPE_MISMATCH"):
        model(normal(random, 5, 3), tape=tape if recorded else 0)
    tape.run()
    assert_same_bits(model.arrays(), before)


def test_a_step_must_have_something_to_train(e, random):
    model = mlp(e)
    model.set_frozen("")
    with refused("INVALID_ARGUMENT", "frozen"):
        Optimizer.sgd(model).fit(*regression(random))


def test_doubling_a_shared_layer_has_a_limit(e):
    layer = Layer(e, "linear", 1, 1, False)
    with refused("LIMIT_EXCEEDED"):
        for _ in range(64):
            layer = Layer.sequential(e, layer, layer)


def test_nesting_has_a_limit(e):
    layer = Layer(e, "linear", 1, 1, False)
    for _ in range(CONSTANTS["MAX_LAYER_DEPTH"] - 1):
        layer = Layer.sequential(e, layer)
    assert layer(np.float32([0])).numpy() == [0]
    with refused("LIMIT_EXCEEDED"):
        Layer.sequential(e, Layer.sequential(e, layer))
