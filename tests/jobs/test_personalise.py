"""The Dart example, on timm's ResNet-18, against PyTorch."""

import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from projects import attempt, run

MODEL = "timm/resnet18.a1_in1k"
WEIGHTS = "model.safetensors"
COMPARED = 32  # images


@pytest.fixture(scope="module")
def programs(example):
    return example("dart/example/personalise")


@pytest.fixture(scope="module")
def pretrained():
    return Path(hf_hub_download(MODEL, WEIGHTS))


@pytest.fixture
def predict(programs, fashion_mnist, held_out, torch_python, tmp_path):
    """Gives the output and the logits of a model, once those have matched PyTorch's."""

    def checked(model, weights):
        given, found, expected = (tmp_path / name for name in ("in.npz", "logits", "out.npy"))
        printed = run("dart", programs / "predict.dart", model, fashion_mnist, found)
        logits = load_file(found)["logits"]
        np.savez(given, images=held_out[0][:COMPARED], **weights)
        reference = Path(__file__).with_name("torch_resnet.py")
        subprocess.run([torch_python, reference, given, expected], check=True)
        np.testing.assert_allclose(logits[:COMPARED], np.load(expected), rtol=0, atol=1e-3)
        return printed, logits

    return checked


def test_the_pretrained_logits_are_pytorchs(predict, pretrained, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # so that Dart downloads them
    assert predict(MODEL, load_file(pretrained))[1].shape == (200, 1000)


def test_a_new_head_is_trained_saved_and_reloaded(
    programs, predict, pretrained, fashion_mnist, held_out, tmp_path
):
    output = tmp_path / "mon modèle"
    progress = run("dart", programs / "train.dart", pretrained.parent, fashion_mnist, output)
    assert re.findall(r"image (\d+) of 500", progress) == [str(n) for n in range(50, 501, 50)]
    assert re.search(r"step (\d+) of \1, loss \S+\nsaved", progress)

    before, after = load_file(pretrained), load_file(output / WEIGHTS)
    assert after.keys() == before.keys()
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert changed == {"fc.weight", "fc.bias"}

    printed, logits = predict(output, after)
    accuracy = np.mean(logits.argmax(1) == held_out[1][:200])
    assert accuracy > 0.75
    assert f"accuracy {accuracy:.3f}" in printed


def test_the_pretrained_weights_are_never_overwritten(programs, fashion_mnist, tmp_path):
    (tmp_path / WEIGHTS).write_text("precious")
    status, _, errors = attempt("dart", programs / "train.dart", tmp_path, fashion_mnist, tmp_path)
    assert status == 2
    assert "save elsewhere" in errors
    assert (tmp_path / WEIGHTS).read_text() == "precious"


@pytest.mark.parametrize(("reply", "cause"), [(404, "status 404"), (200, "Connection closed")])
def test_a_failed_download_leaves_no_file(
    programs, fashion_mnist, tmp_path, monkeypatch, reply, cause
):
    class HalfAReply(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(reply)
            self.send_header("Content-Length", "8")
            self.end_headers()
            self.wfile.write(b"half")

    with HTTPServer(("127.0.0.1", 0), HalfAReply) as hub:
        threading.Thread(target=hub.handle_request, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        status, _, errors = attempt("dart", programs / "predict.dart", MODEL, fashion_mnist)
    assert status != 0
    assert cause in errors
    assert not any(path.is_file() for path in tmp_path.rglob("*"))
