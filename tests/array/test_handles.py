"""The lifetimes of handles, and every call's answer to a bad argument."""

import ctypes
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from capstan_ctypes import CONSTANTS, PROTOTYPES, ROOT, Executor, Handle, Tensor
from checks import assert_close, refused
from running import run
from specs import OPS

UNTOUCHED = 77
HEADER = (ROOT / "capi" / "include" / "capstan_tensor.h").read_text()
FUNCTIONS = re.findall(r"^CAPSTAN_API int32_t (\w+)", HEADER, re.MULTILINE)


class Scene:
    """A tensor, a tape with a value, and arguments with which each function succeeds."""

    def __init__(self, executor):
        self.executor = executor
        self.tensor = executor.tensor(np.float32([1, 2]))
        self.tape = executor.tape()
        self.value = self.tape.apply("negative", self.tensor)
        self.loss = self.tape.apply("sum", self.value)
        self.kept = self.tape.keep(self.loss)
        self.outputs = []
        executor.load(named=[1])

    def out(self):
        self.outputs.append(np.full(8, UNTOUCHED, np.int64))
        return self.outputs[-1]

    def arguments(self, function):
        tensor, tape, data, out = self.tensor, self.tape, np.float32([3, 4]), self.out
        var = OPS["var"]["code"]
        after_executor = {
            "tensor_create": lambda: [0, [2], 1, data, 8, out()],
            "tensor_literal": lambda: [tensor, CONSTANTS["INT64"], np.int64([3]), out()],
            "tensor_named": lambda: ["named", out()],
            "tensor_write": lambda: [tensor, data, 8],
            "tensor_read": lambda: [tensor, out(), 8],
            "tensor_dtype": lambda: [tensor, out()],
            "tensor_shape": lambda: [tensor, out(), 8, out()],
            "tensor_hold_memory": lambda: [tensor, out(), out(), out()],
            "release_memory": lambda: [tensor.hold()[1]],
            "free": lambda: [self.value],
            "apply": lambda: [tape, var, [tensor], 1, [0], 1, [1.0], 1, out(), 1],
            "assign": lambda: [tape, tensor, self.value],
            "update": lambda: [OPS["add"]["code"], tensor, tensor],
            "set_seed": lambda: [3],
            "describe_ops": lambda: [out()],
            "tape_create": lambda: [out()],
            "tape_create_once": lambda: [out()],
            "tape_keep": lambda: [tape, self.value, out()],
            "tape_gradients": lambda: [tape, self.loss, [tensor], 1, out()],
            "tape_run": lambda: [tape],
            "tape_describe": lambda: [tape, out()],
        }[function.removeprefix("capstan_")]()
        names = list(PROTOTYPES[function][1])
        first = [self.executor] if names[0] == "executor" else []
        return dict(zip(names, first + after_executor, strict=True))

    def assert_refuses(self, function, arguments, *statuses):
        before = self.tape.describe()
        with refused(statuses, function):
            self.executor.library.call(function, *arguments.values())
        assert all((out == UNTOUCHED).all() for out in self.outputs)
        assert self.tape.describe() == before
        assert (self.tensor.numpy().tolist(), self.kept.numpy()) == ([1, 2], 0)


def parameters(fits):
    return [(f, name) for f in FUNCTIONS for name, c in PROTOTYPES[f][1].items() if fits(name, c)]


def is_handle(name, kind):
    return name == "inputs" or (kind == "int64_t" and name not in ("bytes", "seed"))


def with_handle(arguments, name, handle):
    return arguments | {name: [handle] if name == "inputs" else handle}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_scenes_arguments_are_good(function, executor):
    scene = Scene(executor)
    executor.library.call(function, *scene.arguments(function).values())
    assert all(out[0] != UNTOUCHED for out in scene.outputs)


@pytest.mark.parametrize(("function", "name"), parameters(lambda _, kind: kind.endswith("*")))
def test_null_pointers(function, name, executor):
    scene = Scene(executor)
    scene.assert_refuses(function, scene.arguments(function) | {name: None}, "INVALID_ARGUMENT")


@pytest.mark.parametrize(
    ("function", "name"),
    parameters(lambda name, kind: "*" not in kind and re.search("count|rank|bytes|capacity", name)),
)
def test_negative_sizes(function, name, executor):
    scene = Scene(executor)
    arguments = scene.arguments(function) | {name: -1}
    scene.assert_refuses(function, arguments, "INVALID_ARGUMENT", "SHAPE_MISMATCH")


@pytest.mark.parametrize(("function", "name"), parameters(is_handle))
def test_stale_foreign_and_invented_handles(function, name, executor):
    scene = Scene(executor)
    arguments = scene.arguments(function)
    with Executor() as other:
        foreign = Scene(other)
        stale = [executor.tensor(np.float32([1, 2])), executor.tape()]
        for handle in stale:
            handle.free()
        executor.tensor(np.float32([1, 2]))  # must not revive a freed number
        strangers = [*stale, foreign.tensor, foreign.tape, foreign.value, -1, 2**63 - 2]
        for handle in strangers:
            scene.assert_refuses(function, with_handle(arguments, name, handle), "INVALID_HANDLE")
    scene.assert_refuses(function, with_handle(arguments, name, other.handle), "INVALID_HANDLE")


@pytest.mark.parametrize(
    ("function", "name"), [pair for pair in parameters(is_handle) if pair[1] != "handle"]
)
def test_handles_of_the_wrong_kind(function, name, executor):
    scene = Scene(executor)
    wrong = [scene.tensor, scene.value] if name in ("tape", "executor", "hold") else [scene.tape]
    needs_memory = function.endswith(("read", "write", "hold_memory")) and name == "tensor"
    if needs_memory or name == "target":
        wrong.append(scene.value)
    elif name in ("inputs", "source", "value", "loss"):
        wrong.append(executor.tape().apply("sum", scene.tensor))  # another tape's
    for handle in wrong:
        arguments = with_handle(scene.arguments(function), name, handle)
        scene.assert_refuses(function, arguments, "INVALID_HANDLE", "INVALID_ARGUMENT")


def test_a_value_cannot_be_used_at_once(executor):
    scene = Scene(executor)
    with refused("INVALID_HANDLE", "a value of a tape", "capstan_tape_keep"):
        executor.apply("negative", scene.value)
    with refused("INVALID_HANDLE", "a value of a tape"):
        executor.assign(scene.tensor, scene.value)


def test_zero_is_never_a_handle_but_can_be_freed(executor):
    Handle(executor, 0).free()
    with refused("INVALID_HANDLE"):
        Tensor(executor, 0).numpy()
    with refused("INVALID_HANDLE", "needs a tape"):
        executor.call("capstan_tape_run", 0)


@pytest.mark.parametrize("size", [0, 7, 9, 16])
@pytest.mark.parametrize("function", ["read", "write", "create"])
def test_a_size_in_bytes_must_be_exact(function, size, executor):
    scene, function = Scene(executor), f"capstan_tensor_{function}"
    arguments = scene.arguments(function) | {"bytes": size}
    scene.assert_refuses(function, arguments, "SHAPE_MISMATCH", "INVALID_ARGUMENT")


def test_a_shape_needs_room_only_for_its_rank(executor):
    scene = Scene(executor)
    arguments = scene.arguments("capstan_tensor_shape")
    scene.assert_refuses("capstan_tensor_shape", arguments | {"capacity": 0}, "INVALID_ARGUMENT")
    executor.library.call("capstan_tensor_shape", *(arguments | {"capacity": 1}).values())
    assert arguments["shape"].tolist() == [2] + [UNTOUCHED] * 7


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"dtype": -1}, "DTYPE"),
        ({"dtype": 10}, "DTYPE"),
        ({"shape": [-2]}, "INVALID_ARGUMENT"),
        ({"shape": [1] * 8 + [2], "rank": CONSTANTS["MAX_RANK"] + 1}, "LIMIT_EXCEEDED"),
        ({"shape": [CONSTANTS["MAX_ELEMENTS"] + 1], "data": None, "bytes": 0}, "LIMIT_EXCEEDED"),
        ({"shape": [2**32, 2**32], "rank": 2, "data": None, "bytes": 0}, "LIMIT_EXCEEDED"),
        ({"shape": [0, 2**16, 2**15], "rank": 3, "data": None, "bytes": 0}, "LIMIT_EXCEEDED"),
    ],
)
def test_impossible_tensors(changes, status, executor):
    scene = Scene(executor)
    arguments = scene.arguments("capstan_tensor_create") | changes
    scene.assert_refuses("capstan_tensor_create", arguments, status)


def test_null_pointers_that_are_allowed(executor):
    scalar = executor.create_tensor("capstan_tensor_create", 1, None, 0, None, 0)
    assert (scalar.dtype, scalar.shape, scalar.numpy()) == ("float64", (), 0)
    shape = (0, CONSTANTS["MAX_ELEMENTS"])
    empty = executor.create_tensor("capstan_tensor_create", 0, shape, 2, None, 0)
    executor.call("capstan_tensor_write", empty, None, 0)
    executor.call("capstan_tensor_read", empty, None, 0)
    assert executor.apply("negative", empty).shape == shape
    rank = ctypes.c_int32(-1)
    executor.call("capstan_tensor_shape", scalar, None, 0, ctypes.byref(rank))
    assert rank.value == 0


def test_what_a_tape_uses_outlives_its_handle(executor):
    scene = Scene(executor)
    for handle in (scene.tensor, scene.value, scene.loss, scene.tape.keep(scene.value)):
        handle.free()
    executor.tensor(np.float32([9, 9]))
    assert run(scene.tape, [scene.kept]) == [-3]
    scene.tape.free()
    assert scene.kept.numpy() == -3


def test_freeing_a_tape_frees_its_values(executor):
    scene = Scene(executor)
    scene.tape.free()
    with refused("INVALID_HANDLE"):
        executor.tape().apply("negative", scene.value)
    with refused("INVALID_HANDLE"):
        scene.value.free()


def test_threads_can_share_an_executor(executor):
    def count_up(start):
        x, one = executor.tensor(np.full(70, start)), executor.tensor(1)
        for _ in range(200):
            x, old = executor.apply("add", x, one), x
            old.free()
        return x.numpy()

    with ThreadPoolExecutor(3) as pool:
        for start, y in enumerate(pool.map(count_up, range(3))):
            assert_close(y, np.full(70, start + 200))
