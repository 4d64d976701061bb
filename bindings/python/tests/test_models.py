"""Layers, modules, optimisers and fit."""

import copy
import dataclasses
import pickle
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest

import capstan as cs
from capstan import nn
from checks import assert_same, numbers, on_tape

X = numbers(2, 4, 6)
SAMPLES, TARGETS = numbers(32, 3), numbers(32, 3) @ np.float32([[1], [-2], [3]])


class Residual(nn.Module):
    def __init__(self):
        self.blocks = [nn.Linear(3, 3), nn.Dropout(0.1)]
        self.head = nn.Linear(3, 1)
        self.gain = nn.Parameter([1.0])

    def forward(self, x):
        return self.head(x + self.blocks[1](self.blocks[0](x))) * self.gain


def step(model, optimizer):
    with cs.Tape() as tape:
        loss = cs.mse_loss(model(SAMPLES), TARGETS)
        optimizer.minimize(loss)
    return tape, tape.keep(loss)


def snapshot(model):
    return {name: tensor.tolist() for name, tensor in model.state_dict().items()}


LAYERS = {
    "nn.Linear(6, 2)": "cs.linear(x, m.weight, m.bias)",
    "nn.Conv1d(4, 2, 2, 3, 1, 2, groups=2, bias=False)": "cs.conv1d(x, m.weight, None, 3, 1, 2, 2)",
    "nn.LayerNorm(6, eps=0.5)": "cs.layer_norm(x, eps=0.5)",
    "nn.RMSNorm(6, eps=0.5)": "cs.rms_norm(x, eps=0.5)",
    "nn.BatchNorm1d(4, eps=0.5)": "cs.batch_norm(x, eps=0.5)[0]",
    "nn.Dropout().eval()": "x",
    "nn.ReLU()": "cs.relu(x)",
    "nn.SELU()": "cs.selu(x)",
    "nn.SiLU()": "cs.silu(x)",
    "nn.Sigmoid()": "cs.sigmoid(x)",
    "nn.Softplus()": "cs.softplus(x)",
    "nn.Tanh()": "cs.tanh(x)",
    "nn.GELU()": "cs.gelu(x)",
    "nn.GELU('tanh')": "cs.gelu_tanh(x)",
    "nn.LeakyReLU(0.3)": "cs.leaky_relu(x, 0.3)",
    "nn.ELU(2)": "cs.elu(x, 2)",
    "nn.Softmax(1)": "cs.softmax(x, 1)",
    "nn.LogSoftmax()": "cs.log_softmax(x)",
    "nn.Flatten()": "x.reshape(2, 24)",
    "nn.Reshape((-1, 8))": "x.reshape(6, 8)",
    "nn.AsType(cs.float64)": "x.astype(cs.float64)",
    "nn.MaxPool1d(2)": "cs.max_pool1d(x, 2)",
    "nn.AvgPool1d(3, 2, 1)": "cs.avg_pool1d(x, 3, 2, 1)",
    "nn.MaxPool2d((2, 3))": "cs.max_pool2d(x, (2, 3))",
    "nn.AvgPool2d(2, (1, 2), 1)": "cs.avg_pool2d(x, 2, (1, 2), 1)",
    "nn.Op(cs.mean, [1, 2])": "x.mean(2, keepdims=True)",
}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_passes_its_settings_to_its_op(layer):
    model, x = eval(layer), cs.asarray(X * 4 - 2)
    expected = eval(LAYERS[layer], {"cs": cs, "m": model, "x": x})
    assert_same(model(x), expected)
    assert_same(on_tape(lambda: model(x)), expected)


def test_image_and_embedding_layers():
    conv = nn.Conv2d(2, 4, (1, 3), (2, 1), (0, 1), (1, 2), groups=2)
    expected = cs.conv2d(X[None], conv.weight, conv.bias, (2, 1), (0, 1), (1, 2), 2)
    assert_same(conv(X[None]), expected)
    table = nn.Embedding(5, 2)
    assert_same(table([4, 0]), table.weight[[4, 0]])


def test_recurrent_layers_carry_their_state():
    for layer in (nn.LSTM(6, 3, 2), nn.GRU(6, 3, 2)):
        _, state = layer(X[:, :2])
        assert_same(layer(X[:, 2:], state)[0], layer(X)[0][:, 2:])
    assert nn.GRU(6, 3, bidirectional=True)(X)[0].shape == (2, 4, 6)


def test_a_mask_can_make_attention_causal():
    for make in (nn.MultiheadAttention, nn.TransformerEncoderLayer):
        masked, causal = make(6, 2).eval(), make(6, 2, causal=True).eval()
        causal.load_state_dict(masked.state_dict())
        assert_same(masked(X, mask=np.tri(4, dtype=bool)), causal(X))


def test_a_module_gathers_its_members_and_trains():
    model = Residual().eval()
    names = ["blocks.0.bias", "blocks.0.weight", "gain", "head.bias", "head.weight"]
    assert sorted(model.state_dict()) == names
    tape, loss = step(model, cs.optim.Adam(model, lr=0.05))
    for _ in range(300):
        tape.run()
    assert float(loss) < 1e-3 and float(model.gain) != 1


def test_what_is_frozen_stays_so_when_a_member_is_replaced():
    model = Residual().freeze()
    model.head = nn.Linear(3, 1)
    before = snapshot(model)
    step(model, cs.optim.SGD(model, lr=0.1))[0].run()
    changed = {name for name, now in snapshot(model).items() if now != before[name]}
    assert changed == {"head.weight", "head.bias"}


def test_a_parameter_in_two_places_is_updated_once():
    class Scale(nn.Module):
        def __init__(self, gain):
            self.gain = gain

        def forward(self, x):
            return x * self.gain

    gain = nn.Parameter(2.0)
    model = nn.Sequential(Scale(gain), Scale(gain))
    with cs.Tape() as tape:
        cs.optim.SGD(model, lr=0.25).minimize(model(1.0))
    tape.run()
    assert float(gain) == 1


def test_a_copy_of_a_parameter_is_a_parameter():
    for clone in (copy.deepcopy(nn.Parameter(2.0)), pickle.loads(pickle.dumps(nn.Parameter(2.0)))):
        assert isinstance(clone, nn.Parameter) and float(clone) == 2


def test_a_layers_tensor_changes_in_place_but_cannot_be_replaced():
    layer = nn.Linear(1, 1, bias=False)
    layer.weight[...] = 3
    layer.weight -= 1
    assert float(layer([1.0])) == 2
    with pytest.raises(AttributeError, match=r"weight\[\.\.\.\]"):
        layer.weight = cs.ones((1, 1))


def test_a_sequential_has_names_and_runs_python_modules():
    model = nn.Sequential({"body": Residual(), "out": nn.Tanh()}).eval()
    assert_same(model(SAMPLES), cs.tanh(model["body"](SAMPLES)))
    assert len(model) == 2 and "body.gain" in model[:1].state_dict()
    assert repr(nn.Sequential(nn.Linear(2, 1, False))) == "Sequential(0=Linear(weight=(1, 2)))"


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda m: cs.optim.SGD(m, 0.1, 0.5, nesterov=True, weight_decay=1), 2 - 0.1 * 1.5 * 5),
        (lambda m: cs.optim.Adam(m, 0.1, eps=5, weight_decay=1), 2 - 0.1 * 5 / 10),
        (lambda m: cs.optim.AdamW(m, 0.1, eps=1, weight_decay=1), 2 * 0.9 - 0.1 * 3 / 4),
    ],
)
def test_an_optimisers_settings_reach_its_first_step(make, expected):
    layer = nn.Linear(1, 1, bias=False)
    layer.weight[...] = 2
    with cs.Tape() as tape:
        make(layer).minimize(layer([3.0]))
    tape.run()
    assert float(layer.weight) == pytest.approx(expected)


def test_clipping_and_a_new_learning_rate():
    layer = nn.Linear(1, 1, bias=False)
    layer.weight[...] = 0
    optimizer = cs.optim.SGD(layer)
    optimizer.set_clip_norm(1)
    with cs.Tape() as tape:
        optimizer.minimize(layer([30.0]))
    optimizer.set_learning_rate(0.5)
    tape.run()
    assert float(layer.weight) == pytest.approx(-0.5)


def test_fit_trains_and_shows_a_bar(capsys):
    optimizer = cs.optim.Adam(nn.Linear(3, 1), lr=0.1)
    done = cs.fit(optimizer, SAMPLES, TARGETS, loss="mse_loss", epochs=100, batch_size=10)
    assert (done.epochs, done.steps, done.all_steps) == (100, 400, 400) and done.epoch_loss < 1e-3
    assert f"epoch 100/100 [{'#' * 30}] 400/400 loss" in capsys.readouterr().err
    cs.fit(optimizer, SAMPLES.astype(np.float64), TARGETS, loss=cs.l1_loss, progress=False)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("make", [lambda: nn.Linear(3, 1), Residual])
def test_an_exception_from_the_callback_stops_a_fit(make):
    def stop(progress):
        raise StopIteration

    model = make()
    with pytest.raises(StopIteration):
        cs.fit(cs.optim.SGD(model), SAMPLES, TARGETS, loss=cs.mse_loss, epochs=10**9, progress=stop)
    assert all(thread.name != "capstan.fit" for thread in threading.enumerate())


class Wrapped(nn.Module):
    def __init__(self, inner):
        self.inner = inner

    def forward(self, x):
        return self.inner(x)


@pytest.mark.parametrize("shuffle", [False, True])
def test_fit_trains_a_forward_pass_or_a_loss_in_python_as_it_does_the_librarys(shuffle):
    def trained(wrap, loss):
        cs.seed(1)
        model = nn.Sequential(nn.Linear(3, 4), nn.Dropout(0.2), nn.Linear(4, 1))
        adam, reports = cs.optim.Adam(wrap(model), lr=0.1), []
        options = {"epochs": 3, "batch_size": 10, "shuffle": shuffle, "progress": reports.append}
        done = cs.fit(adam, SAMPLES.astype(np.float16), TARGETS, loss=loss, **options)
        assert reports[-1] == done
        return [*dataclasses.astuple(done), *model[0].weight.read().flat]

    expected = pytest.approx(trained(lambda model: model, cs.mse_loss), rel=1e-4)
    assert trained(Wrapped, "mse_loss") == expected
    assert trained(lambda model: model, lambda a, b: cs.mean((a - b) ** 2)) == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fit_gives_the_users_code_float64_data_in_the_models_precision(dtype):
    model, seen = Residual(), []
    model.gain = nn.Parameter(np.ones(1, dtype))

    def loss(prediction, target):
        seen.extend((prediction.dtype, target.dtype))
        return cs.mse_loss(prediction, target)

    data = (values.astype(np.float64) for values in (SAMPLES, TARGETS))
    cs.fit(cs.optim.SGD(model), *data, loss=loss, progress=False)
    assert seen == [model.gain.dtype] * 2


def test_fit_runs_the_users_code_where_only_the_name_is_the_librarys():
    class Doubled(nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    def mse_loss(prediction, target):
        return cs.l1_loss(prediction, target)

    for model, loss in ((nn.Sequential(Doubled(3, 1)), cs.mse_loss), (nn.Linear(3, 1), mse_loss)):
        before = float(loss(model(SAMPLES), TARGETS))
        done = cs.fit(cs.optim.SGD(model), SAMPLES, TARGETS, loss=loss, progress=False)
        assert done.loss == pytest.approx(before)


@pytest.mark.parametrize("wrap", [nn.Sequential, Wrapped])
def test_fit_names_a_mistake(wrap):
    model = wrap(nn.Linear(3, 1))
    sgd = cs.optim.SGD(model)
    with pytest.raises(cs.Error, match="same number of samples"):
        cs.fit(sgd, SAMPLES, TARGETS[:5], loss=cs.mse_loss)
    with pytest.raises(cs.Error, match="one of 'mse_loss'"):
        cs.fit(sgd, SAMPLES, TARGETS, loss="mse")
    with pytest.raises(cs.Error, match="batch_size is 0"):
        cs.fit(sgd, SAMPLES, TARGETS, loss=cs.mse_loss, batch_size=0)
    with pytest.raises(TypeError, match="takes an optimiser"):
        cs.fit(model, SAMPLES, TARGETS, loss=cs.mse_loss)


def test_parameters_come_once_without_buffers_and_stand_for_their_model():
    norm = nn.BatchNorm1d(3)
    model = nn.Sequential(norm, Residual(), norm)
    assert [x.size for x in model.parameters()] == [3, 3, 3, 9, 1, 3, 1]
    assert cs.optim.SGD(model.parameters()).model is model
    with pytest.raises(TypeError, match="expected a model"):
        cs.optim.SGD(list(model.parameters()))


def test_pytorchs_words_for_padding_and_layout():
    assert nn.Conv1d(4, 4, 3, padding="same", dilation=2)(X).shape == X.shape
    assert nn.Conv2d(2, 2, (3, 5), padding="same")(X[None]).shape == (1, *X.shape)
    assert nn.Conv1d(4, 4, 3, padding="valid")(X).shape == (2, 4, 4)
    assert nn.GRU(6, 3, batch_first=True)(X)[0].shape == (2, 4, 3)
    with pytest.raises(ValueError, match="middle element"):
        nn.Conv2d(2, 2, 2, padding="same")
    with pytest.raises(ValueError, match="always batch first"):
        nn.LSTM(6, 3, batch_first=False)


def test_the_example_learns(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "spirals.py"))
    assert float(capsys.readouterr().out.split()[-1]) > 0.95
