"""What a release saved opens whole, and means the same. save_release.py made the files."""

import pytest
from safetensors.numpy import load_file

from capstan_ctypes import Executor
from checks import assert_all_near, assert_near, assert_same_bits
from model_api import Archive
from save_release import IDS, METADATA, OPTIMIZERS, RELEASED, classifier, other_layers, train

pytestmark = pytest.mark.parametrize("release", sorted(path.name for path in RELEASED.iterdir()))
each_optimizer = pytest.mark.parametrize("kind", OPTIMIZERS)


def restored(e, path, kind):
    model = classifier(e)
    optimizer = OPTIMIZERS[kind](model)
    model.restore(Archive.from_path(e, path), optimizer)
    return model, optimizer


@each_optimizer
def test_nothing_in_a_checkpoint_is_lost(e, release, kind):
    """A restore would pass over a `capstan.` name that it no longer knew."""
    path = RELEASED / release / f"{kind}.safetensors"
    saved, (model, optimizer) = load_file(path), restored(e, path, kind)
    again = model.checkpoint(optimizer)
    assert_same_bits({name: again[name].numpy() for name in saved}, saved)
    assert Archive.from_path(e, path).metadata() == METADATA


@each_optimizer
def test_training_resumes_in_mid_epoch_as_it_would_have_gone_on(release, kind, target):
    with Executor(CAPSTAN_CPU_TARGET=target) as e:
        model, optimizer = restored(e, RELEASED / release / f"{kind}.safetensors", kind)
        train(optimizer)
        expected = load_file(RELEASED / release / f"{kind}.expected.safetensors")
        assert_all_near(model.arrays(), expected)


def test_each_layer_reads_its_weights_as_it_did(e, release):
    model = other_layers(e)
    model.restore(Archive.from_path(e, RELEASED / release / "layers.safetensors"))
    expected = load_file(RELEASED / release / "layers.expected.safetensors")
    assert_near(model(IDS).numpy(), expected["y"])
