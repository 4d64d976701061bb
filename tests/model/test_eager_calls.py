"""A layer that is called at once keeps its recording, and nothing but speed shows it."""

import numpy as np

from checks import assert_identical, assert_near, refused
from model_api import Layer, Optimizer
from samples import mlp, normal, regression, stateful_mlp


def on_a_tape(model, x):
    tape = model.executor.tape()
    kept = tape.keep(model(x, tape=tape))
    tape.run()
    return kept.numpy()


def test_each_call_has_its_own_input_and_result(e, random):
    model = mlp(e)
    inputs = [normal(random, rows, 3) for rows in (2, 2, 3, 4, 5, 6, 7, 2, 7)]
    results = [model(x) for x in inputs]
    for x, y in zip(inputs, results, strict=True):
        assert_near(y.numpy(), on_a_tape(model, x))
    with refused("SHAPE_MISMATCH"):
        model(normal(random, 2, 4))


def test_training_and_modes_are_followed(e, random):
    model, (x, y) = stateful_mlp(e), regression(random)
    assert not np.array_equal(model(x).numpy(), model(x).numpy())
    for change in (lambda: None, lambda: Optimizer.sgd(model).fit(x, y)):
        change()
        model.set_training(False)
        assert_near(model(x).numpy(), on_a_tape(model, x))


def test_an_inner_layers_mode_is_followed(e):
    inner, x = Layer(e, "dropout", 0.5), np.ones(100, np.float32)
    model = Layer.sequential(e, inner)
    assert not model(x).numpy().all()
    inner.set_training(False)
    assert_identical(model(x).numpy(), x)


def test_a_frozen_weight_is_followed_while_it_is_held_and_afterwards(e, random):
    layer, x = Layer(e, "linear", 100, 80, False), normal(random, 8, 100)
    layer.set_frozen("")
    layer(x)
    memory, hold = layer.state()["weight"].hold()
    for _ in range(2):
        memory[...] = weight = normal(random, 80, 100)
        assert_near(layer(x).numpy(), x @ weight.T)
    memory[...] = 2 * weight
    e.library.call("capstan_release_memory", hold)
    assert_near(layer(x).numpy(), 2 * x @ weight.T)


def test_a_layer_can_take_its_own_weight(e):
    layer = Layer(e, "linear", 100, 100, False)
    weight = layer.state()["weight"]
    assert_near(layer(weight).numpy(), weight.numpy() @ weight.numpy().T)


def test_no_input_or_result_is_kept_alive(e, random):
    model = mlp(e)
    x = e.tensor(normal(random, 10_000, 3))
    y = model(x)
    during = e.bytes_in_use()
    for handle in (x, y):
        handle.free()
    assert e.bytes_in_use() <= during - 10_000 * (3 + 2) * 4


def test_thawing_frees_the_packed_weights(e, random):
    layer = Layer(e, "linear", 512, 512, False)
    layer.set_frozen("")
    layer(normal(random, 8, 512))
    before = e.bytes_in_use()
    layer.set_frozen("", False)
    assert e.bytes_in_use() <= before - 4 * 512 * 512
