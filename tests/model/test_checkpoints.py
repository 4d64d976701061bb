"""A checkpoint resumes bit for bit, or is refused and changes nothing."""

import ml_dtypes
import numpy as np
import pytest

from background import BackgroundFit
from capstan_ctypes import Executor
from checks import assert_same_bits, changed, refused
from model_api import Archive, Layer, Monitor, Optimizer
from samples import mlp, regression, stateful_mlp

OPTIMIZERS = {
    "sgd": lambda model: Optimizer.sgd(model, 0.01),
    "nesterov": lambda model: Optimizer.sgd(model, 0.01, 0.9, True, 0.01),
    "adamw": lambda model: Optimizer.adam(model, decay=0.1, decoupled=True),
}


@pytest.fixture
def other():
    with Executor() as executor:
        executor.seed(99)
        yield executor


def learner(e, kind="adamw"):
    model = stateful_mlp(e)
    return model, OPTIMIZERS[kind](model)


def everything(model, optimizer):
    return model.checkpoint(optimizer).arrays()


def resumed(e, kind, path):
    model, optimizer = learner(e, kind)
    model.restore(Archive.from_path(e, path), optimizer)
    return model, optimizer


@pytest.mark.parametrize("kind", OPTIMIZERS)
@pytest.mark.parametrize("epochs", [0, 2])
def test_resuming_between_epochs(e, other, random, tmp_path, kind, epochs):
    data, (model, optimizer) = regression(random, 22), learner(e, kind)
    optimizer.fit(*data, epochs=epochs, shuffle=True)
    model.checkpoint(optimizer).write(tmp_path / "c")
    second = resumed(other, kind, tmp_path / "c")
    second[1].fit(*data, epochs=5 - epochs, shuffle=True)
    with Executor() as fresh:
        unbroken = learner(fresh, kind)
        unbroken[1].fit(*data, epochs=5, shuffle=True)
        assert_same_bits(everything(*second), everything(*unbroken))


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("cancelled", [True, False], ids=["after-a-cancel", "while-running"])
def test_resuming_in_mid_epoch(e, other, random, tmp_path, shuffle, cancelled):
    data, steps_an_epoch = regression(random, 4 * 5003 - 2), 5003
    model, optimizer = learner(e)
    with BackgroundFit(optimizer, *data, shuffle=shuffle) as fit:
        fit.wait_for_steps(7)
        if cancelled:
            fit.monitor.cancel()
            assert fit.status() == "CANCELLED"
        checkpoint = model.checkpoint(optimizer)
    checkpoint.write(tmp_path / "c")
    epochs, steps = divmod(int(checkpoint["1.num_batches_tracked"].numpy()), steps_an_epoch)

    second, monitor = resumed(other, "adamw", tmp_path / "c"), Monitor()
    second[1].fit(*data, epochs=2, shuffle=shuffle, monitor=monitor)
    assert monitor.poll().steps == monitor.poll().all_steps == 2 * steps_an_epoch - steps
    with Executor() as fresh:
        unbroken = learner(fresh)
        unbroken[1].fit(*data, epochs=epochs + 2, shuffle=shuffle)
        assert_same_bits(everything(*second), everything(*unbroken))


def test_a_cancelled_fit_goes_on_where_it_stopped_unless_the_data_differs(e, random):
    data, (model, optimizer), monitor = regression(random, 4 * 5003), learner(e), Monitor()
    with BackgroundFit(optimizer, *data, shuffle=True) as fit:
        fit.wait_for_steps(7)
    checkpoint = model.checkpoint(optimizer)
    optimizer.fit(*data, shuffle=True)
    assert model.arrays()["1.num_batches_tracked"] % 5003 == 0
    model.restore(checkpoint, optimizer)
    optimizer.fit(*regression(random, 40), shuffle=True, monitor=monitor)
    assert monitor.poll().steps == 10


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_rewinding_a_recorded_step_restores_the_learning_rate_too(e, random, kind):
    model, optimizer = learner(e, kind)
    tape = optimizer.record_step(model, *regression(random))
    tape.run()
    optimizer.set_learning_rate(0.02)
    checkpoint, ends = model.checkpoint(optimizer), []
    for _ in range(2):
        for _ in range(3):
            tape.run()
        ends.append(everything(model, optimizer))
        optimizer.set_learning_rate(0.5)
        model.restore(checkpoint, optimizer)
    assert_same_bits(*ends)


def test_a_checkpoint_is_a_copy_with_its_own_names_kept_apart(e, random):
    model, optimizer = learner(e)
    before, weights, full = model.arrays(), model.checkpoint(), model.checkpoint(optimizer)
    optimizer.fit(*regression(random))
    assert_same_bits(weights.arrays(), before)
    assert {name for name in full.names() if not name.startswith("capstan.")} == before.keys()
    model.restore(full)
    assert_same_bits(model.arrays(), before)
    optimizer.fit(*regression(random))
    assert full["0.weight"].numpy().tobytes() == before["0.weight"].tobytes()


def test_a_shared_layer_is_saved_and_restored(e, other, random, tmp_path):
    def twice(e):
        layer = Layer(e, "linear", 3, 3, True)
        model = Layer.sequential(e, layer, layer)
        return model, Optimizer.adam(model)

    first, second, (x, _) = twice(e), twice(other), regression(random)
    first[1].fit(x, x)
    first[0].checkpoint(first[1]).write(tmp_path / "c")
    second[0].restore(Archive.from_path(other, tmp_path / "c"), second[1])
    for _, optimizer in (first, second):
        optimizer.fit(x, x)
    assert_same_bits(everything(*second), everything(*first))


def test_restoring_from_the_models_own_tensors_can_swap_them(e):
    model = Layer.sequential(e, *(Layer(e, "linear", 2, 2, False) for _ in range(2)))
    state, swapped = model.state(), Archive(e)
    swapped["0.weight"], swapped["1.weight"] = state["1.weight"], state["0.weight"]
    expected = swapped.arrays()
    model.restore(swapped)
    assert_same_bits(model.arrays(), expected)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_weights_are_converted(e, dtype):
    stored = {name: array.astype(dtype) for name, array in mlp(e).arrays().items()}
    model = mlp(e)
    model.restore(Archive.of(e, stored))
    assert_same_bits(model.arrays(), {name: a.astype(np.float32) for name, a in stored.items()})


FAULTS = {
    "missing": (None, "UNKNOWN_TENSOR"),
    "misshapen": (lambda a: np.zeros((*a.shape, 2), a.dtype), "SHAPE_MISMATCH"),
    "same-size": (lambda a: a[None], "SHAPE_MISMATCH"),
    "boolean": (lambda a: a.astype(bool), "DTYPE"),
    "complex": (lambda a: a.astype(np.complex64), "DTYPE"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_any_tensor_is_named_and_changes_nothing(e, random, fault):
    (model, optimizer), (spoil, status) = learner(e), FAULTS[fault]
    good = everything(model, optimizer)
    optimizer.fit(*regression(random), shuffle=True)
    before = everything(model, optimizer)
    for name, array in good.items():
        arrays = {k: v for k, v in good.items() if k != name}
        if spoil:
            arrays[name] = spoil(array)
        with refused(status, name):
            model.restore(Archive.of(e, arrays), optimizer, allow_extra=True)
        assert_same_bits(everything(model, optimizer), before)


def test_an_extra_tensor_is_refused_unless_allowed(e):
    model, arrays = mlp(e), mlp(e).arrays()
    before, archive = model.arrays(), Archive.of(e, arrays | {"3.weight": np.ones(2)})
    with refused("UNKNOWN_TENSOR", "3.weight"):
        model.restore(archive)
    assert_same_bits(model.arrays(), before)
    model.restore(archive, allow_extra=True)
    assert_same_bits(model.arrays(), arrays)


@pytest.mark.parametrize(
    ("saved", "kind", "cause"),
    [
        (None, "adamw", "without an optimiser"),
        ("nesterov", "adamw", "another kind of optimiser"),
        ("adamw", "sgd", "another kind of optimiser"),
    ],
)
def test_an_optimiser_needs_state_of_its_own_kind(e, saved, kind, cause):
    donor, (model, optimizer) = stateful_mlp(e), learner(e, kind)
    archive = donor.checkpoint(OPTIMIZERS[saved](donor) if saved else 0)
    before = everything(model, optimizer)
    with refused("UNKNOWN_TENSOR", cause):
        model.restore(archive, optimizer)
    assert not changed(before, everything(model, optimizer))


@pytest.mark.parametrize("value", [-1, 3, 2**31 - 1, -(2**63), 2**63 - 1])
def test_nonsense_in_the_saved_counters_is_harmless(e, random, value):
    model, data = mlp(e), regression(random, 24)
    optimizer = Optimizer.adam(model)
    optimizer.fit(*data, shuffle=True)
    good = everything(model, optimizer)
    counters = [name for name, a in good.items() if "capstan." in name and a.dtype == np.int64]
    assert counters
    for name in counters:
        for index in range(good[name].size):
            arrays = good | {name: good[name].copy()}
            arrays[name].flat[index] = value
            model.restore(Archive.of(e, arrays), optimizer)
            monitor = Monitor()
            optimizer.fit(*data, epochs=2, shuffle=True, monitor=monitor)
            assert 6 < monitor.poll().steps == monitor.poll().all_steps <= 12


def test_training_changes_neither_a_large_checkpoint_nor_what_it_restored(e, random):
    model, twin = mlp(e, 5000), mlp(e, 5000)
    optimizer = Optimizer.adam(model)
    optimizer.fit(*regression(random))
    archive = model.checkpoint(optimizer)
    saved, weights = archive.arrays(), model.arrays()
    twin.restore(archive)
    for _ in range(2):
        optimizer.fit(*regression(random))
        assert changed(weights, model.arrays()) == weights.keys()
        assert_same_bits(archive.arrays(), saved)
        assert_same_bits(twin.arrays(), weights)
        model.restore(archive, optimizer)
