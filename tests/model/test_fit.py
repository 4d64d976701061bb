"""What the fit loop computes, and the data that it refuses."""

import math

import numpy as np
import pytest
from scipy.special import expit, log_softmax

import reference_training as reference
from capstan_ctypes import Executor
from checks import assert_all_near, assert_near, assert_same_bits, changed, refused
from layer_cases import CASES
from model_api import Layer, Monitor, Optimizer
from samples import mlp, normal, regression, stateful_mlp


@pytest.mark.parametrize(("count", "batch_size"), [(12, 4), (11, 4), (9, 4), (3, 100), (3, 1)])
def test_steps_and_losses_match_the_reference(e, random, count, batch_size):
    model, (x, y), monitor = mlp(e), regression(random, count), Monitor()
    p, adam = reference.in_float64(model.arrays()), reference.Adam()
    Optimizer.adam(model).fit(x, y, batch_size=batch_size, epochs=3, monitor=monitor)

    batches = [slice(first, first + batch_size) for first in range(0, count, batch_size)]
    for _ in range(3):
        total = 0
        for rows in batches:
            loss, gradients = reference.mlp_loss_and_gradients(p, x[rows], y[rows])
            adam.step(p, gradients)
            total += loss * len(x[rows])
    assert_all_near(model.arrays(), p)
    progress = monitor.poll()
    assert (progress.running, progress.epochs) == (0, 3)
    assert progress.steps == progress.all_steps == 3 * len(batches)
    assert_near([progress.loss, progress.epoch_loss], [loss, total / count])


def order_of_an_epoch(e, count, batch_size, shuffle):
    """Each sample's place, read from its own weight: set when it is used, and decayed since."""
    table = Layer(e, "embedding", count, 1)
    table.state()["weight"].write(np.zeros((count, 1)))
    ids, rate, decay = np.arange(count), 0.5, 0.1
    y = np.float32(ids + 1)[:, None]
    Optimizer.sgd(table, rate, decay=decay).fit(ids, y, batch_size=batch_size, shuffle=shuffle)
    kept = (table.arrays()["weight"] / y).ravel()
    last = count % batch_size or batch_size
    later_steps = np.log(kept * batch_size) / np.log(1 - rate * decay)
    later_steps[np.isclose(kept, 1 / last)] = 0
    np.testing.assert_allclose(later_steps, later_steps.round(), atol=1e-3)
    return math.ceil(count / batch_size) - 1 - later_steps.round().astype(int)


def test_shuffling_uses_each_sample_once_with_its_own_target(e):
    in_order = np.arange(43) // 4
    np.testing.assert_array_equal(order_of_an_epoch(e, 43, 4, False), in_order)
    e.seed(1)
    first, second = order_of_an_epoch(e, 43, 4, True), order_of_an_epoch(e, 43, 4, True)
    for steps in (first, second):
        np.testing.assert_array_equal(np.sort(steps), in_order)
    assert len({tuple(steps) for steps in (in_order, first, second)}) == 3
    e.seed(1)
    np.testing.assert_array_equal(order_of_an_epoch(e, 43, 4, True), first)


def test_each_epoch_is_shuffled_afresh(e, random):
    """With a learning rate of 0, the last step's loss tells which sample came last."""
    optimizer, (x, y), last = Optimizer.sgd(mlp(e), 0), regression(random, 50), set()
    for epochs in range(1, 7):
        e.seed(0)
        optimizer.fit(x, y, batch_size=1, epochs=epochs, shuffle=True, monitor=(m := Monitor()))
        last.add(m.poll().loss)
    assert len(last) > 3


LABELS = np.array([0, 1, 1, 0, 1, 0, 0])
SOFT = np.float32([[0.25, 0.75]] * 7)


@pytest.mark.parametrize(
    ("loss", "y", "formula"),
    [
        ("l1_loss", SOFT, lambda z, y: np.abs(z - y)),
        ("mse_loss", SOFT.astype(np.float64), lambda z, y: (z - y) ** 2),
        ("bce_with_logits", SOFT, lambda z, y: -y * np.log(expit(z)) - (1 - y) * np.log(expit(-z))),
        ("cross_entropy", SOFT, lambda z, y: -(log_softmax(z, 1) * y).sum(1)),
        *(
            ("cross_entropy", LABELS.astype(dtype), lambda z, y: -log_softmax(z, 1)[range(7), y])
            for dtype in ("int64", "int32", "uint8")
        ),
    ],
)
def test_each_loss_is_reported_and_falls(e, random, loss, y, formula):
    model, x, monitor = mlp(e), normal(random, 7, 3), Monitor()
    expected = formula(model(x).numpy().astype(np.float64), y).mean()
    Optimizer.sgd(model, 0).fit(x, y, loss=loss, batch_size=3, shuffle=True, monitor=monitor)
    assert_near(monitor.poll().epoch_loss, expected)
    Optimizer.adam(model).fit(x, y, loss=loss, epochs=50, monitor=monitor)
    assert monitor.poll().steps == 100
    assert monitor.poll().epoch_loss < expected


def test_each_fit_sees_the_current_data_mode_and_frozen_parameters(e, random):
    model, (x, y) = stateful_mlp(e), (e.tensor(a) for a in regression(random))
    optimizer = Optimizer.sgd(model)
    optimizer.fit(x, y)
    before = model.arrays()
    assert before["1.num_batches_tracked"] == 2
    model.set_training(False)
    model.set_frozen("0")
    model.set_frozen("1")
    optimizer.fit(x, y)
    assert changed(before, model.arrays()) == {"4.weight", "4.bias"}
    y.write(model(x).numpy())
    optimizer.fit(x, y, monitor=(monitor := Monitor()))
    assert monitor.poll().epoch_loss < 1e-10


@pytest.mark.parametrize("given", [np.float16, np.float64])
def test_data_takes_the_precision_of_a_float32_model(random, given):
    results = []
    data = [a.astype(np.float16) for a in regression(random)]
    for dtype in (given, np.float32):
        with Executor() as e:
            model = mlp(e)
            Optimizer.sgd(model).fit(*(a.astype(dtype) for a in data))
            results.append(model.arrays())
    assert_same_bits(*results)


@pytest.mark.parametrize(
    "name", ["conv2d-large", "batch_norm-images", "gru-large", "encoder-large"]
)
def test_the_thread_count_changes_no_bit(random, name):
    results, x = [], normal(random, 100, *CASES[name].inputs[0][1:])
    for threads in "13":
        with Executor(CAPSTAN_THREADS=threads) as e:
            model = Layer.sequential(e, CASES[name].make(e), Layer(e, "dropout", 0.1))
            y = np.ones(model(x).shape, np.float32)
            Optimizer.adam(model).fit(x, y, batch_size=64, epochs=5, shuffle=True)
            results.append(model.arrays())
    assert_same_bits(*results)


def test_no_epochs_is_no_work(e, random):
    model, monitor = mlp(e), Monitor()
    before = model.arrays()
    Optimizer.sgd(model).fit(*regression(random), epochs=0, monitor=monitor)
    assert_same_bits(model.arrays(), before)
    assert (monitor.poll().running, monitor.poll().all_steps) == (0, 0)


@pytest.mark.parametrize("label", [2, -1, 2**40])
def test_a_bad_label_stops_the_fit_before_its_step_changes_anything(e, random, label):
    model, x, monitor = stateful_mlp(e), normal(random, 7, 3), Monitor()
    optimizer, labels = Optimizer.adam(model), LABELS.copy()
    labels[2] = label
    before = model.arrays()
    with refused("OUT_OF_RANGE", str(label)):
        optimizer.fit(x, labels, loss="cross_entropy", monitor=monitor)
    assert_same_bits(model.arrays(), before)
    assert (monitor.poll().running, monitor.poll().steps) == (0, 0)
    optimizer.fit(x, LABELS, loss="cross_entropy", monitor=monitor)
    assert monitor.poll().steps == 2


@pytest.mark.parametrize(
    ("x", "y", "options", "status"),
    [
        ((8, 3), (7, 2), {}, "SHAPE_MISMATCH"),
        ((8, 4), (8, 2), {}, "SHAPE_MISMATCH"),
        ((8, 3), (8,), {}, "SHAPE_MISMATCH"),
        ((), (), {}, "SHAPE_MISMATCH"),
        ((0, 3), (0, 2), {}, "SHAPE_MISMATCH"),
        ((9, 3), (9, 2), {}, "SHAPE_MISMATCH"),  # batch norm would end on a batch of one
        ((8, 3), (8,), {"loss": "cross_entropy"}, "DTYPE"),
        ((8, 3), (8, 2), {"loss": "relu"}, "INVALID_ARGUMENT"),
        ((8, 3), (8, 2), {"batch_size": 0}, "OUT_OF_RANGE"),
        ((8, 3), (8, 2), {"epochs": -1}, "OUT_OF_RANGE"),
        ((8, 3), (8, 2), {"monitor": 10**12}, "INVALID_HANDLE"),
    ],
)
def test_a_fit_that_cannot_work_changes_nothing(e, x, y, options, status):
    model = stateful_mlp(e)
    before = model.arrays()
    with refused(status):
        Optimizer.sgd(model).fit(np.ones(x, np.float32), np.ones(y, np.float32), **options)
    assert_same_bits(model.arrays(), before)
