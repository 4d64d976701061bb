"""What differs between train and eval mode: batch norm's statistics, and dropout."""

import numpy as np
import pytest

from checks import assert_all_near, assert_near, assert_same_bits, refused
from model_api import Layer, Optimizer, opcode
from reference_training import in_float64
from samples import normal


def track(p, x, momentum):
    rows = np.moveaxis(x, 1, -1).reshape(-1, x.shape[1]).astype(np.float64)
    p["running_mean"] += momentum * (rows.mean(0) - p["running_mean"])
    p["running_var"] += momentum * (rows.var(0, ddof=1) - p["running_var"])
    p["num_batches_tracked"] += 1


@pytest.mark.parametrize("shape", [(2, 3), (4, 3, 5), (1, 3, 4, 2)])
@pytest.mark.parametrize("momentum", [0.1, 1.0])
def test_running_statistics(e, random, shape, momentum):
    layer = Layer(e, "batch_norm", 3, 1e-5, momentum)
    expected = in_float64(layer.arrays())
    for _ in range(3):
        x = 2 + 3 * normal(random, *shape)
        layer(x)
        track(expected, x, momentum)
        assert_all_near(layer.arrays(), expected)


def test_a_tape_tracks_each_use_on_each_run_and_none_while_recording(e, random):
    layer, tape = Layer(e, "batch_norm", 3, 1e-5, 0.2), e.tape()
    expected, batches = in_float64(layer.arrays()), [normal(random, 5, 3) for _ in range(2)]
    for x in batches:
        layer(x, tape=tape)
    assert_all_near(layer.arrays(), expected)
    for _ in range(2):
        tape.run()
        for x in batches:
            track(expected, x, 0.2)
    assert_all_near(layer.arrays(), expected)


def test_a_frozen_batch_norm_still_tracks_and_no_optimiser_decays_its_buffers(e, random):
    norm = Layer(e, "batch_norm", 3, 1e-5, 0.1)
    model = Layer.sequential(e, norm, Layer(e, "linear", 3, 3, True))
    norm.set_frozen("")
    expected, x = in_float64(norm.arrays()), normal(random, 5, 3)
    Optimizer.sgd(model, decay=0.5).record_step(model, x, x).run()
    track(expected, x, 0.1)
    assert_all_near(norm.arrays(), expected)


def test_eval_mode_reaches_inner_layers_and_leaves_statistics_alone(e, random):
    inner = Layer.sequential(e, Layer(e, "batch_norm", 3, 0.0, 0.1), Layer(e, "dropout", 0.5))
    model, x = Layer.sequential(e, inner), normal(random, 50, 3)
    before = model.arrays()
    model.set_training(False)
    assert_near(model(x).numpy(), x)
    assert_same_bits(model.arrays(), before)
    model.set_training(True)
    assert np.any(model(x).numpy() == 0)
    assert model.arrays()["0.0.num_batches_tracked"] == 1


def test_one_value_a_channel_cannot_be_trained_on(e, random):
    layer = Layer(e, "batch_norm", 3, 1e-5, 0.1)
    before = layer.arrays()
    with refused("SHAPE_MISMATCH"):
        layer(normal(random, 1, 3))
    assert_same_bits(layer.arrays(), before)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_zeroes_its_share_and_scales_the_rest(e, random, rate):
    x = normal(random, 200, 200)
    y = Layer(e, "dropout", rate)(x).numpy()
    assert np.mean(y == 0) == pytest.approx(rate, abs=0.01)  # four standard deviations, or more
    assert_near(y, np.where(y == 0, 0, x / (1 - rate)))


def test_a_tape_keeps_its_mode_and_draws_a_new_mask_that_its_gradient_shares(e):
    layer, tape, x = Layer(e, "dropout", 0.5), e.tape(), e.tensor(np.ones(256, np.float32))
    y = layer(x, tape=tape)
    (gradient,) = tape.gradients(tape.apply("sum", y), [x])
    y, gradient = tape.keep(y), tape.keep(gradient)
    layer.set_training(False)
    masks = set()
    for _ in range(3):
        tape.run()
        assert set(y.numpy()) == {0, 2}
        np.testing.assert_array_equal(gradient.numpy(), y.numpy())
        masks.add(y.numpy().tobytes())
    assert len(masks) == 3


def test_attention_drops_weights_without_changing_their_mean(e, random):
    layer, x = Layer(e, "attention", 4, 2, 0.3, False), normal(random, 5, 4)
    draws = layer(np.tile(x, (4000, 1, 1))).numpy().astype(np.float64)
    layer.set_training(False)
    error = draws.std(0) / np.sqrt(len(draws))
    assert np.all(error > 1e-5)
    assert np.all(np.abs(draws.mean(0) - layer(x).numpy()) < 4.5 * error)


def test_an_encoder_drops_both_of_its_branches(e, random):
    layer = Layer(e, "encoder", 8, 2, 16, 0.5, opcode("gelu"), True, False)
    layer.state()["self_attn.out_proj.bias"].write(np.ones(8))
    x = normal(random, 500, 10, 8)
    assert np.mean(layer(x).numpy() == x) == pytest.approx(0.25, abs=0.01)
