"""Which tensors a model trains: shared, frozen, unused and added parameters."""

import numpy as np
import pytest

import reference_training as reference
from checks import assert_all_near, assert_near, assert_same_bits, changed, refused
from model_api import Layer, Optimizer
from samples import mlp, normal, regression


def test_state_holds_the_tensors_themselves(e):
    layer = Layer(e, "linear", 2, 1, False)
    layer.state()["weight"].write([[3, 4]])
    assert layer(np.float32([1, 10])).numpy() == [43]


def test_a_step_outlives_the_handles_that_made_it(e, random):
    parts = [Layer(e, "linear", 3, 2, True), Layer.op(e, "tanh")]
    model = Layer.sequential(e, *parts)
    for part in parts:
        part.free()
    state, optimizer = model.state(), Optimizer.adam(model)
    before, tape = state.arrays(), optimizer.record_step(model, *regression(random))
    model.free()
    optimizer.free()
    tape.run()
    assert changed(before, state.arrays()) == before.keys()


def test_a_layer_used_twice_is_updated_once_with_both_gradients(e, random):
    layer = Layer(e, "linear", 3, 3, True)
    model = Layer.sequential(e, layer, Layer.op(e, "tanh"), layer)
    x, y = normal(random, 8, 3), normal(random, 8, 3)
    p, adam = reference.in_float64(layer.arrays()), reference.Adam(eps=0.1)
    tape = Optimizer.adam(model, eps=0.1).record_step(model, x, y)
    for _ in range(3):
        tape.run()
        both = {f"{i}.{name}": array for i in "02" for name, array in p.items()}
        _, g = reference.mlp_loss_and_gradients(both, x, y)
        adam.step(p, {name: g[f"0.{name}"] + g[f"2.{name}"] for name in p})
    assert_all_near(layer.arrays(), p)
    assert model.arrays().keys() == both.keys()


@pytest.mark.parametrize(
    ("name", "frozen"),
    [("0.bias", {"0.bias"}), ("0", {"0.weight", "0.bias"}), ("2", {"2.weight", "2.bias"})],
)
def test_frozen_parameters_stay_as_they_are_and_the_rest_train(e, random, name, frozen):
    model, (x, y) = mlp(e), regression(random)
    before, optimizer = model.arrays(), Optimizer.sgd(model, decay=0.1)
    optimizer.set_clip_norm(0.05)
    model.set_frozen(name)
    optimizer.record_step(model, x, y).run()

    p = reference.in_float64(before)
    _, g = reference.mlp_loss_and_gradients(p, x, y)
    reference.Sgd(decay=0.1).step(p, reference.clipped({k: g[k] for k in g.keys() - frozen}, 0.05))
    assert_all_near(model.arrays(), p)
    assert changed(before, model.arrays()) == before.keys() - frozen


def test_freezing_affects_only_the_steps_recorded_afterwards(e, random):
    model, data = mlp(e), regression(random)
    optimizer = Optimizer.sgd(model)
    earlier = optimizer.record_step(model, *data)
    model.set_frozen("")
    model.set_frozen("2.bias", False)
    later, before = optimizer.record_step(model, *data), model.arrays()
    later.run()
    assert changed(before, model.arrays()) == {"2.bias"}
    earlier.run()
    assert changed(before, model.arrays()) == before.keys()


def test_a_name_freezes_that_layer_and_not_those_that_start_alike(e, random):
    layers = [Layer(e, "linear", 3, 3, False) for _ in range(2)]
    model, x = Layer.sequential(e, *layers, names=["fc", "fc2"]), normal(random, 4, 3)
    before = model.arrays()
    model.set_frozen("fc")
    Optimizer.sgd(model).record_step(model, x, x).run()
    assert changed(before, model.arrays()) == {"fc2.weight"}
    with refused("UNKNOWN_TENSOR", "fc.wei"):
        model.set_frozen("fc.wei")


@pytest.mark.parametrize(
    ("frozen", "products"), [([], 5), (["2.weight"], 4), (["0"], 3), (["0", "2.weight"], 2)]
)
def test_gradients_that_nobody_needs_cost_no_products(e, random, frozen, products):
    model = mlp(e)
    for name in frozen:
        model.set_frozen(name)
    plan = Optimizer.adam(model).record_step(model, *regression(random)).describe()
    assert plan.count("Gemm") == products, plan


def test_a_parameter_that_the_loss_ignores_is_not_even_decayed(e, random):
    used = mlp(e)
    model = Layer.sequential(e, used, mlp(e), names=["used", "unused"])
    before = model.arrays()
    Optimizer.adam(model, decay=0.5, decoupled=True).record_step(used, *regression(random)).run()
    assert changed(before, model.arrays()) == {f"used.{name}" for name in used.arrays()}


def test_an_optimiser_leaves_other_layers_alone(e, random):
    body, head = mlp(e), Layer(e, "linear", 2, 2, True)
    model = Layer.sequential(e, body, head)
    before = model.arrays()
    Optimizer.sgd(head).record_step(model, *regression(random)).run()
    assert changed(before, model.arrays()) == {"1.weight", "1.bias"}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", ["sgd", "adam"])
def test_an_added_parameter_is_named_and_trained(e, dtype, kind):
    holder, w = Layer.sequential(e), e.tensor([1, -2], dtype)
    holder.add_parameter("w", w)
    model, tape = Layer.sequential(e, holder, names=["mine"]), e.tape()
    getattr(Optimizer, kind)(model).minimize(tape, tape.apply("sum", tape.apply("square", w)))
    p, optimizer = {"w": np.array([1.0, -2.0])}, getattr(reference, kind.title())()
    for _ in range(3):
        tape.run()
        optimizer.step(p, {"w": 2 * p["w"]})
    assert_near(w.numpy(), p["w"])
    assert_same_bits(model.arrays(), {"mine.w": w.numpy()})
