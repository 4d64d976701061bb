"""What the library shares or remembers to save time must never show in a result."""

import copy

import numpy as np
import pytest

import capstan as cs
from capstan import nn
from checks import assert_same, numbers, on_tape

LARGE = numbers(128, 128)  # enough for a copy to share its memory


def assigned(x):
    target = cs.zeros(x.shape)
    target[...] = x
    return target


def written(x):
    target = cs.empty(x.shape)
    target.write(x)
    return target


def write(x):
    x.write(x.read() + 1)


def add_in_place(x):
    x += 1


def assign_items(x):
    x[1:] += 1
    x[0] += 1


def add_through_a_view(x):
    np.asarray(x)[...] += 1


def add_through_dlpack(x):
    np.from_dlpack(x)[...] += 1


def add_on_a_tape(x):
    with cs.Tape() as tape:
        x += 1
    tape.run()


def add_in_jit(x):
    cs.jit(add_in_place)(x)


CHANGES = [
    write,
    add_in_place,
    assign_items,
    add_through_a_view,
    add_through_dlpack,
    add_on_a_tape,
    add_in_jit,
]
COPIES = [
    cs.Tensor.copy,
    cs.Tensor.flatten,
    copy.deepcopy,
    assigned,
    written,
    lambda x: x[:],
    lambda x: cs.jit(lambda y: y)(x),
]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("copied", COPIES)
def test_changing_a_tensor_or_its_copy_leaves_the_other(copied, change):
    for changed in (0, 1):
        x = cs.asarray(LARGE)
        pair = x, copied(x)
        change(pair[changed])
        assert_same(pair[changed].reshape(LARGE.shape), LARGE + 1)
        assert_same(pair[1 - changed].reshape(LARGE.shape), LARGE)


@pytest.mark.parametrize("change", CHANGES)
def test_a_view_follows_its_tensor_and_none_of_the_copies(change):
    x = cs.asarray(LARGE)
    before, view, after = x.copy(), np.asarray(x), x.copy()
    change(x)
    np.testing.assert_array_equal(view, LARGE + 1)
    x[...] = before
    np.testing.assert_array_equal(view, LARGE)
    view[...] = 0
    assert_same(before, LARGE)
    assert_same(after, LARGE)


@pytest.mark.parametrize("other", [lambda x: x, cs.Tensor.copy, np.asarray, lambda x: x.numpy().T])
def test_an_in_place_operator_may_read_its_own_target(other):
    x = cs.asarray(LARGE)
    operand = other(x)
    expected = LARGE @ (operand.read() if isinstance(operand, cs.Tensor) else operand)
    x @= operand
    assert_same(x, expected)


def test_jit_leaves_its_earlier_results():
    double = cs.jit(lambda x: 2 * x)
    results = [cs.asarray(LARGE)]
    for _ in range(3):
        results.append(double(results[-1]))
    for power, result in enumerate(results):
        assert_same(result, LARGE * 2**power)


@pytest.mark.parametrize("change", CHANGES)
def test_a_forward_pass_sees_a_change_to_a_frozen_weight(change):
    layer, x = nn.Linear(128, 128).freeze(), numbers(8, 128)
    for forward in (layer, cs.jit(layer)):
        layer.weight.write(LARGE)
        forward(x)
        change(layer.weight)
        assert_same(forward(x), x @ (LARGE + 1).T + layer.bias.read())


def test_a_forward_pass_sees_each_write_through_a_view_of_a_frozen_weight():
    layer, x = nn.Linear(128, 128).freeze(), numbers(8, 128)
    layer(x)
    view = np.asarray(layer.weight)
    for scale in (1, 2):
        view[...] = scale * LARGE
        assert_same(layer(x), scale * x @ LARGE.T + layer.bias.read())
    view[...] = LARGE
    del view
    assert_same(layer(x), x @ LARGE.T + layer.bias.read())


@pytest.mark.parametrize("frozen", [False, True])
def test_a_layer_takes_its_own_weight_as_input(frozen):
    layer = nn.Linear(128, 128).freeze(frozen=frozen)
    for weight in (LARGE, 2 * LARGE):
        layer.load_state_dict({"weight": weight, "bias": LARGE[0]})
        assert_same(layer(layer.weight), weight @ weight.T + LARGE[0])


def test_a_model_follows_the_mode_of_each_layer_from_call_to_call():
    model, x = nn.Sequential(nn.Sequential(nn.Dropout()), nn.ReLU()), cs.asarray(LARGE)
    assert cs.any(model(x) != model(x))
    model[0][0].eval()
    assert_same(model(x), LARGE)
    assert_same(on_tape(lambda: model(x)), LARGE)
    assert cs.any(model.train()(x) == 0)
