"""What other threads can do while a fit runs."""

import math

import numpy as np

from background import BackgroundFit
from capstan_ctypes import Executor
from checks import assert_same_bits, refused
from model_api import Monitor, Optimizer
from samples import mlp, regression, stateful_mlp


def test_a_new_monitor_has_nothing_to_report():
    progress = Monitor().poll()
    assert (progress.running, progress.epochs, progress.steps, progress.all_steps) == (0, 0, 0, 0)
    assert math.isnan(progress.loss)


def test_progress_is_consistent_until_the_fit_is_cancelled(e, random):
    with BackgroundFit(Optimizer.adam(mlp(e)), *regression(random, 10)) as fit:
        steps = 0
        for _ in range(50):
            progress = fit.wait_for_steps(steps + 1)
            steps = progress.steps
            assert (progress.running, progress.all_steps) == (1, 3 * 10**9)
            assert progress.epochs == steps // 3
            assert 0 <= progress.loss < 10
            assert 0 <= progress.epoch_loss < 10
        fit.monitor.cancel()
        steps = fit.monitor.poll().steps
        assert fit.status() == "CANCELLED"
        assert not fit.monitor.poll().running
        assert fit.monitor.poll().steps <= steps + 1


def test_a_cancelled_monitor_stops_later_fits_before_their_first_step(e, random):
    model, monitor = mlp(e), Monitor()
    before = model.arrays()
    monitor.cancel()
    for _ in range(2):
        with refused("CANCELLED"):
            Optimizer.sgd(model).fit(*regression(random), monitor=monitor)
    assert_same_bits(model.arrays(), before)


def test_other_calls_get_their_turn_and_a_new_learning_rate_takes_effect(e, random):
    model, data = mlp(e), regression(random, 40)
    optimizer = Optimizer.sgd(model, 0)
    with BackgroundFit(optimizer, *data) as fit:
        fit.wait_for_steps(5)
        before = model.arrays()
        assert np.isfinite(model(data[0]).numpy()).all()
        optimizer.set_learning_rate(0.1)
        fit.wait_for_steps(fit.monitor.poll().steps + 5)
        optimizer.set_learning_rate(0)
        after = model.arrays()
        assert not np.array_equal(after["0.weight"], before["0.weight"])
        fit.wait_for_steps(fit.monitor.poll().steps + 5)
        assert_same_bits(model.arrays(), after)


def test_a_fit_outlives_the_handles_that_it_was_given(e, random):
    model, data = mlp(e), [e.tensor(a) for a in regression(random)]
    optimizer = Optimizer.adam(model)
    with BackgroundFit(optimizer, *data) as fit:
        fit.wait_for_steps(1)
        for handle in (model, optimizer, *data):
            handle.free()
        assert math.isfinite(fit.wait_for_steps(fit.monitor.poll().steps + 100).loss)


def test_two_fits_on_one_optimiser_take_turns(e, random):
    optimizer, monitor = Optimizer.adam(mlp(e)), Monitor()
    with BackgroundFit(optimizer, *regression(random)) as fit:
        fit.wait_for_steps(1)
        optimizer.fit(*regression(random, 100), epochs=2, shuffle=True, monitor=monitor)
        assert monitor.poll().steps == 50
        assert fit.wait_for_steps(fit.monitor.poll().steps + 5).running


def test_a_fit_outlives_its_monitor(e, random):
    model, monitor = stateful_mlp(e), Monitor()
    with BackgroundFit(
        Optimizer.adam(model), *regression(random), epochs=5000, monitor=monitor
    ) as fit:
        while not monitor.poll().steps:
            assert fit.is_alive() or monitor.poll().steps
        monitor.free()
        assert fit.status() == "OK"
    assert model.arrays()["1.num_batches_tracked"] == 10_000


def test_freeing_the_executor_ends_its_fit(random):
    for _ in range(10):
        e = Executor()
        with BackgroundFit(Optimizer.adam(mlp(e)), *regression(random)) as fit:
            fit.wait_for_steps(3)
            e.close()
            assert fit.status() == "INVALID_HANDLE"
            assert not fit.monitor.poll().running
