"""The optimisers' trajectories, against PyTorch's formulas in float64."""

import pytest

import reference_training as reference
from checks import assert_all_near, assert_near, assert_same_bits, captured_log
from model_api import Optimizer
from samples import mlp, regression

SETTINGS = {
    "sgd": {},
    "sgd-decay": {"decay": 0.1},
    "sgd-momentum": {"momentum": 0.9},
    "sgd-nesterov": {"momentum": 0.8, "nesterov": True},
    "sgd-everything": {"rate": 0.05, "momentum": 0.8, "nesterov": True, "decay": 0.1},
    "adam": {},
    "adam-betas-eps": {"betas": (0.5, 0.8), "eps": 0.05},
    "adam-no-averaging": {"betas": (0.0, 0.0), "eps": 0.05},
    "adam-decay": {"decay": 0.3},
    "adam-decoupled": {"decay": 0.3, "decoupled": True},
}


class Twins:
    """One model trained by Capstan and by the reference, on a fresh batch each step."""

    def __init__(self, e, random, name, hidden=5):
        kind, settings = name.split("-")[0], SETTINGS[name]
        self.model, self.random = mlp(e, hidden), random
        self.ours = getattr(Optimizer, kind)(self.model, **settings)
        self.theirs = getattr(reference, kind.title())(**settings)
        self.p = reference.in_float64(self.model.arrays())
        self.batch = [e.tensor(a) for a in regression(random)]

    def record(self):
        return self.ours.record_step(self.model, *self.batch)

    def check_steps(self, tape, count, adjust=lambda gradients: gradients):
        for _ in range(count):
            batch = regression(self.random)
            for tensor, array in zip(self.batch, batch, strict=True):
                tensor.write(array)
            tape.run()
            self.theirs.step(self.p, adjust(reference.mlp_loss_and_gradients(self.p, *batch)[1]))
            assert_all_near(self.model.arrays(), self.p)


@pytest.fixture(params=SETTINGS)
def twins(request, e, random):
    return Twins(e, random, request.param)


def test_trajectory(twins):
    twins.check_steps(twins.record(), 20)


@pytest.mark.parametrize("name", ["sgd-everything", "adam-betas-eps"])
def test_trajectory_of_a_large_layer(e, random, name):
    twins = Twins(e, random, name, hidden=20_011)
    twins.ours.set_learning_rate(1e-4)
    twins.theirs.rate = 1e-4
    twins.check_steps(twins.record(), 3)


@pytest.mark.parametrize("max_norm", [0.1, 1000])
def test_clipping(twins, max_norm):
    twins.ours.set_clip_norm(max_norm)
    twins.check_steps(twins.record(), 5, lambda g: reference.clipped(g, max_norm))


def test_tapes_keep_their_own_clipping_and_share_the_optimisers_state(twins):
    twins.ours.set_clip_norm(0.1)
    clipping = twins.record()
    twins.ours.set_clip_norm(0)
    plain = twins.record()
    for _ in range(2):
        twins.check_steps(clipping, 2, lambda g: reference.clipped(g, 0.1))
        twins.check_steps(plain, 2)


def test_a_new_learning_rate_needs_no_compile(twins):
    tape = twins.record()
    with captured_log("INFO") as lines:
        twins.check_steps(tape, 2)
        assert sum(b"compiled" in line for line in lines) == 1
        for rate in (0.03, 0.0, 1e-4):
            twins.ours.set_learning_rate(rate)
            twins.theirs.rate = rate
            twins.check_steps(tape, 2)
        assert sum(b"compiled" in line for line in lines) == 1


def test_a_thawed_parameter_starts_with_fresh_state(twins):
    twins.model.set_frozen("0")
    twins.check_steps(twins.record(), 4, lambda g: {k: g[k] for k in ("2.weight", "2.bias")})
    twins.model.set_frozen("0", False)
    twins.check_steps(twins.record(), 4)


def test_recording_changes_nothing_and_the_kept_loss_precedes_the_update(e, random):
    model, tape, (x, y) = mlp(e), e.tape(), regression(random)
    before = model.arrays()
    loss = tape.apply("mse_loss", model(x, tape=tape), y)
    Optimizer.sgd(model).minimize(tape, loss)
    old, new = tape.keep(loss), tape.keep(tape.apply("mse_loss", model(x, tape=tape), y))
    assert_same_bits(model.arrays(), before)
    tape.run()
    for kept, p in ((old, before), (new, model.arrays())):
        assert_near(kept.numpy(), reference.mlp_loss_and_gradients(p, x, y)[0])
