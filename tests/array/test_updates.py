"""capstan_update() gives what the op does, in place."""

import numpy as np
import pytest

from checks import assert_close, assert_identical, refused


def update(e, op, target, operand):
    e.call("capstan_update", e.library.ops[op]["code"], target, operand)


@pytest.mark.parametrize("op", ["add", "subtract", "divide", "pow", "maximum", "matmul"])
@pytest.mark.parametrize("side", [3, 300])
def test_it_equals_the_op(op, side, executor, random):
    a, b = random.uniform(0.5, 1.5, (2, side, side)).astype(np.float32)
    for operand in (b, None) if op == "matmul" else (b, b[0], b[:, :1], b[0, 0], None):
        x = executor.tensor(a)
        y = x if operand is None else executor.tensor(operand)
        expected = executor.apply(op, x, y).numpy()
        update(executor, op, x, y)
        assert_identical(x.numpy(), expected)


def test_held_memory_sees_it(executor):
    x = executor.tensor([1.0, 2.0])
    memory, hold = x.hold()
    update(executor, "multiply", x, executor.tensor(3.0))
    assert_close(memory, [3, 6])
    executor.library.call("capstan_release_memory", hold)


@pytest.mark.parametrize(
    ("op", "operand", "status"),
    [
        ("add", np.int32([[1, 2], [3, 4]]), "SHAPE_MISMATCH"),
        ("add", np.float32([1, 2]), "DTYPE"),
        ("less", np.int32([1, 2]), "DTYPE"),
        ("negative", np.int32([1, 2]), "INVALID_ARGUMENT"),
        ("take", np.int32([1, 2]), "OUT_OF_RANGE"),
    ],
)
def test_a_refusal_leaves_the_target(op, operand, status, executor):
    x = executor.tensor(np.int32([5, 6]))
    with refused(status):
        update(executor, op, x, executor.tensor(operand))
    assert_identical(x.numpy(), np.int32([5, 6]))
