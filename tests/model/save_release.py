"""Saves the files that every later release must open, in released/VERSION/.

Run it once for a release that saves something new, from tests/:

    PYTHONPATH=support ../.cache/tests/bin/python model/save_release.py

Files that were released are never rewritten, so the models and data here must not change either.
NAME.safetensors is a checkpoint. NAME.expected.safetensors has what the model that it was taken
from went on to compute.
"""

import contextlib
from pathlib import Path

import numpy as np

from capstan_ctypes import CapstanError, Executor, load
from model_api import Archive, Layer, Optimizer, opcode

RELEASED = Path(__file__).with_name("released")
METADATA = {"note": "größe"}
OPTIMIZERS = {
    "adam": lambda model: Optimizer.adam(model, 0.01, (0.9, 0.999), 1e-8, 0.1, True),
    "sgd": lambda model: Optimizer.sgd(model, 0.01, 0.9, True, 0.01),
}
SAMPLES = np.float32(np.arange(60).reshape(20, 3) ** 2 % 17 / 8 - 1)
LABELS = np.arange(20) % 3 % 2
IDS = np.array([[0, 2, 1], [1, 1, 0]])


def classifier(e):
    return Layer.sequential(
        e,
        Layer(e, "linear", 3, 4, False),
        Layer(e, "batch_norm", 4, 1e-5, 0.1),
        Layer.op(e, "tanh"),
        Layer(e, "dropout", 0.25),
        Layer(e, "linear", 4, 2, True),
    )


def train(optimizer, labels=LABELS):
    optimizer.fit(SAMPLES, labels, loss="cross_entropy", batch_size=4, epochs=2, shuffle=True)


def other_layers(e):
    """Each kind that has parameters and that classifier() lacks."""
    return Layer.sequential(
        e,
        Layer(e, "embedding", 3, 2),
        Layer(e, "lstm", 2, 2, 1, True),
        Layer(e, "gru", 4, 4, 1, False),
        Layer(e, "encoder", 4, 2, 3, 0.0, opcode("gelu"), False, False),
        Layer(e, "rms_norm", 4, 1e-6),
        Layer(e, "conv1d", 3, 2, 2, 1, 0, 1, 1, True),
        Layer.op(e, "expand_dims", [1]),
        Layer(e, "conv2d", 1, 2, (2, 2), None, None, None, 1, True),
    )


def save_training(e, kind, folder):
    model = classifier(e)
    optimizer = OPTIMIZERS[kind](model)
    train(optimizer)
    optimizer.set_learning_rate(0.02)
    # A bad label stops the next fit in the middle of an epoch, and at the same place each time.
    with contextlib.suppress(CapstanError):
        train(optimizer, np.where(np.arange(20) == 7, -1, LABELS))
    checkpoint = model.checkpoint(optimizer)
    assert checkpoint["capstan.fit_place"].numpy()[0] > 0
    for key, value in METADATA.items():
        checkpoint.set_metadata(key, value)
    checkpoint.write(folder / f"{kind}.safetensors")
    train(optimizer)
    model.checkpoint().write(folder / f"{kind}.expected.safetensors")


def save_other_layers(e, folder):
    model, random = other_layers(e), np.random.default_rng(0)
    state = model.state()
    for name in state.names():  # so that none starts at zero or one
        state[name].write(random.uniform(-1, 1, state[name].shape))
    model.checkpoint().write(folder / "layers.safetensors")
    Archive.of(e, {"y": model(IDS).numpy()}).write(folder / "layers.expected.safetensors")


def main():
    folder = RELEASED / load().raw.capstan_version().decode()
    folder.mkdir(parents=True)
    with Executor(CAPSTAN_BACKEND="cpu") as e:
        e.seed(2**40 + 1)
        for kind in OPTIMIZERS:
            save_training(e, kind, folder)
        save_other_layers(e, folder)


if __name__ == "__main__":
    main()
