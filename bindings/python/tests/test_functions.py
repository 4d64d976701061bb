"""The namespace's functions and the operators, beside NumPy's."""

import copy
import inspect
import json
import operator
import pickle

import numpy as np
import pytest

import capstan as cs
from checks import assert_same, numbers, on_tape

X, Y = numbers(2, 3, 4), numbers(4)

CALLS = [
    "xp.sum(x)",
    "xp.sum(x, axis=(0, -1), keepdims=True)",
    "xp.sum(x, axis=())",
    "xp.sum(x > 0.5, axis=1, dtype=xp.int32)",
    "xp.prod(x, 0, dtype=xp.float64)",
    "xp.var(x, axis=1, correction=1)",
    "xp.std(x, axis=(), keepdims=True)",
    "xp.argmax(x)",
    "xp.argmin(x, axis=1, keepdims=True)",
    "xp.count_nonzero(x > 0.5, axis=2)",
    "xp.cumulative_sum(y)",
    "xp.cumulative_sum(x, axis=1, include_initial=True)",
    "xp.diff(x, n=2, axis=-1, prepend=x)",
    "xp.clip(x, 0.3, 0.6)",
    "xp.clip(x, max=y)",
    "xp.where(x > 0.5, x, 0)",
    "xp.where(x > 0.5, 1, 2)",
    "xp.maximum(0.5, x)",
    "xp.exp(x)",
    "xp.astype(x * 9, xp.uint8)",
    "xp.reshape(x, (4, -1))",
    "xp.permute_dims(x, (2, 0, 1))",
    "xp.moveaxis(x, (0, 1), (-1, 0))",
    "xp.expand_dims(x, axis=-1)",
    "xp.squeeze(x[:1, :1], axis=1)",
    "xp.flip(x)",
    "xp.flip(x, axis=())",
    "xp.roll(x, 5)",
    "xp.roll(x, (1, -1), axis=(1, 2))",
    "xp.repeat(x, 2)",
    "xp.repeat(x, [1, 0, 2], axis=1)",
    "xp.repeat(x, 3, axis=-2)",
    "xp.repeat(x, 0, axis=0)",
    "xp.tile(y, (2, 3))",
    "xp.tile(x, (2, 1, 0, 3))",
    "xp.tile(x, (2, 1, 3))",
    "xp.diff(x, axis=0)",
    "xp.diff(y, n=5)",
    "xp.diff(x, axis=1, prepend=y[0], append=x)",
    "x.std(0) + x.var(keepdims=True)",
    "xp.count_nonzero(xp.floor(x * 2) * 1j)",
    "xp.linalg.cross(x, x[0, :, ::-1], axis=-2)",
    "x ** 2",
    "xp.tile(x, (2,))",
    "xp.pad(x, ((0, 1), (2, 0), (1, 1)), constant_values=7)",
    "xp.pad(x, 1)",
    "xp.concat([x, x], axis=1)",
    "xp.concat([x, y], axis=None)",
    "xp.stack([y, y], axis=-1)",
    "xp.unstack(x, axis=-1)[3]",
    "xp.split(x, 2, axis=2)[1]",
    "xp.split(x, [1, 9], axis=1)[1]",
    "xp.take(x, [5, -1])",
    "xp.take(x, 2, axis=1)",
    "xp.take_along_axis(x, xp.argsort(x, axis=1), axis=1)",
    "xp.sort(x, axis=0, stable=True)",
    "xp.tril(x, k=1)",
    "xp.vecdot(x, y)",
    "xp.vecdot(x * 1j, x, axis=-2)",
    "xp.vecdot(xp.arange(3), xp.arange(3))",
    "xp.vdot(x * 1j, x)",
    "xp.dot(x, y)",
    "xp.dot(x, xp.matrix_transpose(x))",
    "xp.dot(y[0], x)",
    "xp.outer(x, y)",
    "xp.trace(x)",
    "xp.trace(x, 1, 2, 1, xp.float64)",
    "xp.diagonal(x, -1, axis1=2, axis2=0)",
    "xp.clip(y, xp.zeros(4, dtype=xp.float64), 0.1) == 0.1",
    "xp.tensordot(x, x.T, axes=1)",
    "xp.tensordot(x, x, axes=([0, 2], [0, 2]))",
    "xp.tensordot(y, y, axes=0)",
    "xp.broadcast_arrays(y, x)[0]",
    "xp.meshgrid(y, y[:2], y[:3])[0]",
    "xp.meshgrid(y, y[:2], indexing='ij')[1]",
    "xp.arange(5)",
    "xp.arange(2**60, 2**60 + 7, 3) - 2**60",
    "xp.arange(1, 0, -0.25, dtype=xp.float32)",
    "xp.linspace(0, 1, 5, endpoint=False, dtype=xp.float32)",
    "xp.eye(2, 3, k=1, dtype=xp.int32)",
    "xp.full((2, 2), 2**62 + 1) - 2**62",
    "xp.full(3, True)",
    "xp.full_like(x, 3)",
    "xp.zeros((), dtype=xp.bool)",
    "xp.ones_like(x, dtype=xp.complex128)",
    "x.mT",
    "x.reshape(6, 4).sum(0)",
    "x.reshape((-1,)).mean()",
    "x.flatten().max(keepdims=True)",
    "(x * 1j).imag",
    "-abs(+x)",
    "~(x > y)",
    "x @ y",
    "2 ** x",
]


@pytest.mark.parametrize("call", CALLS)
def test_a_call_agrees_with_numpy_at_once_and_on_a_tape(call, any_size):
    names = {"xp": cs, "x": cs.asarray(X), "y": cs.asarray(Y)}
    expected = eval(call, {"xp": np, "x": X, "y": Y})
    assert_same(eval(call, names), expected)
    assert_same(on_tape(lambda: eval(call, names)), expected)


def test_every_op_has_a_documented_function_that_reaches_it():
    special = {
        "ids": [0, 1],
        "indices": [[0, 1], [1, 0]],
        "condition": True,
        "dtype": cs.float32,
        "xs": [[1.0], [2.0]],
        "axes": (1, 0),
        "axis": 0,
        "sizes": (1, 1),
        "shape": (2, 2),
        "bounds": (0, 1, 1),
        "widths": (1, 1),
        "pivots": [0, 1],
        "factor": cs.eye(2),
        "lu": cs.eye(2),
    }
    for op in json.loads(cs._native.describe_ops()):
        name = op["name"]
        function = getattr(cs.ops, name)
        rank = {"conv1d": 3, "conv2d": 4}.get(name, 2)
        x = cs.ones((2,) * rank, cs.int32 if name.startswith("bitwise") else cs.float32)
        x = cs.eye(2) if name in ("solve", "inv", "cholesky") else x
        tensors = {operand["name"] for operand in op["inputs"]}
        arguments = [
            special.get(parameter.name, x if parameter.name in tensors else 1)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.default is parameter.empty
        ]
        result = function(*arguments)
        is_several = len(op["results"]) > 1 or op["results"][0]["list"]
        assert all(type(part) is cs.Tensor for part in (result if is_several else [result])), name
        is_only_in_ops = name in ("slice", "qr_triangle", "cholesky_solve")
        assert function.__doc__ and (is_only_in_ops or name in dir(cs) + dir(cs.linalg)), name


ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]


@pytest.mark.parametrize("name", [*ARITHMETIC, "lt", "le", "gt", "ge", "eq", "ne"])
def test_an_operator_takes_tensors_numbers_and_arrays_on_either_side(name):
    apply = getattr(operator, f"__{name}__")
    a, b = np.int32([1, 3, 5]), np.int32([4, 3, 2])
    for other, plain in ((cs.asarray(b), b), (b, b), (3, 3), (np.int32(3), 3)):
        assert_same(apply(cs.asarray(a), other), apply(a, plain))
        assert_same(apply(other, cs.asarray(a)), apply(plain, a))


@pytest.mark.parametrize("name", [*ARITHMETIC, "truediv", "matmul"])
def test_an_in_place_operator_changes_the_tensors_own_memory(name):
    apply = getattr(operator, f"__i{name}__")
    a = np.array([[1, 3], [5, 2]], np.int32 if name in ARITHMETIC else np.float32)
    x = cs.asarray(a)
    view = x.numpy()
    assert apply(x, a.T) is x
    np.testing.assert_allclose(view, apply(a.copy(), a.T), 1e-6)


def test_an_in_place_operator_may_narrow_but_changes_no_kind_or_shape():
    x = cs.asarray([1, 2], cs.int32)
    x += np.int64([1, 1])
    with pytest.raises(TypeError):
        x += 0.5
    with pytest.raises(ValueError):
        x += [[1], [2]]
    assert_same(x, np.int32([2, 3]))


def test_a_number_takes_the_tensors_dtype_and_must_fit_it():
    assert (cs.asarray([1], cs.float64) + 0.1).item() == 1.1
    assert (cs.asarray([1], cs.uint8) + 1).dtype is cs.uint8
    assert (cs.asarray([1]) / 2).dtype is cs.float32
    assert (cs.asarray(1, cs.float64) * 10**20).item() == 1e20
    assert cs.add(1, 2.5).item() == 3.5
    for dtype, number in ((cs.uint8, 256), (cs.int64, 2**64 + 1)):
        with pytest.raises(cs.Error):
            cs.zeros(1, dtype) + number


def test_a_generator_of_tensors_is_joined_whole():
    assert cs.concat(cs.full(1, n) for n in range(3)).tolist() == [0, 1, 2]


def test_other_types_get_their_turn_at_an_operator():
    x = cs.zeros(2)
    assert (x == "text") is False
    with pytest.raises(TypeError, match="unsupported operand"):
        x + None


def test_pairs_and_reductions_reach_the_op():
    assert cs.max_pool2d(cs.zeros((1, 1, 6, 6)), (2, 3), stride=1).shape == (1, 1, 5, 4)
    losses = [cs.l1_loss([1.0, 3.0], [0.0, 0.0], r).tolist() for r in ("none", "mean", "sum")]
    assert losses == [[1, 3], 2, 4]
    assert [part.tolist() for part in cs.top_k([1, 9, 5], 2)] == [[9, 5], [1, 2]]


def test_a_tensor_of_one_element_is_a_number():
    assert (float(cs.asarray(1.5)), int(cs.asarray([7])), complex(cs.asarray(2j))) == (1.5, 7, 2j)
    assert ["a", "b"][cs.asarray(1)] == "b"
    assert f"{cs.asarray(0.25):.1%}" == "25.0%"
    assert not cs.asarray(0)
    with pytest.raises(ValueError, match="not one number"):
        bool(cs.zeros(2))
    with pytest.raises(TypeError):
        operator.index(cs.asarray(1.0))


def test_repr():
    assert repr(cs.eye(2)) == "Tensor([[1., 0.],\n        [0., 1.]], dtype=float32)"
    assert repr(cs.zeros((0, 2), cs.bool)) == "Tensor([], shape=(0, 2), dtype=bool)"
    with cs.Tape():
        assert repr(cs.zeros(3)) == "Value(shape=(3,), dtype=float32)"


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_has_its_own_memory(clone):
    x = cs.asarray([1, 2], cs.bfloat16)
    other = clone(x)
    x[0] = 5
    x.close()
    assert other.dtype is cs.bfloat16 and other.tolist() == [1, 2]


@pytest.mark.parametrize("call", ["x[...]", "cs.roll(x, (), ())", "cs.tile(x, 1)", "cs.diff(x, 0)"])
def test_a_result_that_equals_its_input_is_still_a_copy(call, any_size):
    x = cs.zeros(2)
    result = eval(call)
    x[0] = 1
    assert result.tolist() == [0, 0]


def test_questions_about_dtypes():
    assert cs.zeros(1).__array_namespace__(api_version="2023.12") is cs
    assert cs.result_type(cs.uint8, cs.zeros(1, cs.int32), 3) is cs.int32
    assert cs.result_type(cs.float64, 1j) is cs.complex128
    assert cs.can_cast(cs.float32, cs.float64) and not cs.can_cast(cs.int64, cs.int32)
    assert cs.isdtype(cs.uint8, ("bool", "integral")) and not cs.isdtype(cs.bool, "numeric")
    assert cs.finfo(cs.complex64).eps == 2**-23 and cs.iinfo(cs.uint8).max == 255
    assert list(cs.__array_namespace_info__().dtypes(kind="real floating")) == [
        "float32",
        "float64",
    ]
