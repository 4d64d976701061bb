"""The sentences example, beside PyTorch with transformers."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from projects import ROOT, attempt, run

HERE, BENCH = Path(__file__).parent / "sentences", ROOT / "tests/bench"
PAIRS = [
    ("Is it raining?", "Take an umbrella."),
    ("Who rang?", "Your sister, about the car that she lent to the neighbours last winter."),
    ("The kettle is on.", "No sugar in mine."),
    ("Did we win?", "Three goals to one."),
    ("I cannot sleep.", "Drink less coffee."),
    ("Where are my keys?", "Look under the newspaper."),
    ("The train is late again, and the next one does not stop here.", "Let us walk."),
]
JOB = {
    "sentences": [
        "",
        "Hi",
        "Ça va très bien, 東京 🙂",
        *(" ".join(p) for p in PAIRS),
        "ahoy " * 300,
    ],
    "batches": [PAIRS, PAIRS[2:6], PAIRS[1:]] * 3,
    "full": 1e-5,
    "lora": 1e-3,
}


@pytest.fixture(scope="module")
def sources(example):
    return example("python/examples/sentences")


@pytest.fixture(scope="module")
def results(sources, tmp_path_factory):
    """Capstan's and PyTorch's. Their random numbers differ, so this model has no dropout."""
    folder = tmp_path_factory.mktemp("my model")
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        shutil.copyfile(
            hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", name), folder / name
        )
    config = json.loads((folder / "config.json").read_bytes())
    config |= {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    (folder / "config.json").write_text(json.dumps(config))
    job, ours, theirs = (sources / name for name in ("job.json", "ours.npz", "theirs.npz"))
    job.write_text(json.dumps(JOB))
    run("python", Path(shutil.copy(HERE / "with_capstan.py", sources)), folder, job, ours)

    ask = "import json, peers; print(json.dumps(peers.with_transformers()))"
    python, variables = json.loads(
        subprocess.check_output([sys.executable, "-B", "-c", ask], cwd=BENCH)
    )
    variables["PYTHONPATH"] += f":{BENCH}"
    command = [python, "-B", HERE / "with_torch.py", folder, job, theirs, ours]
    subprocess.run(command, env=os.environ | variables, check=True)
    return dict(np.load(ours)), dict(np.load(theirs))


@pytest.mark.parametrize("batching", ["together", "alone"])
def test_the_vectors_are_the_reference_s(results, batching):
    ours, theirs = results
    np.testing.assert_allclose(ours[batching], theirs["vectors"], rtol=0, atol=1e-5)


def test_the_search_finds_the_highest_scores(results):
    ours, _ = results
    highest = np.sort(ours["scores"])[:, :-11:-1]
    np.testing.assert_allclose(ours["best"], highest, atol=1e-6)
    np.testing.assert_allclose(
        np.take_along_axis(ours["scores"], ours["places"], 1), highest, atol=1e-6
    )


def test_many_shapes_take_little_more_memory_than_a_few(results):
    used = results[0]["bytes"]
    assert used[-1] - used[0] < 10e6


@pytest.mark.parametrize("method", ["full", "lora"])
def test_fine_tuning_follows_pytorch(results, method):
    ours, theirs = results
    losses = ours[f"{method} losses"]
    np.testing.assert_allclose(losses, theirs[f"{method} losses"], rtol=1e-3, atol=1e-5)
    assert losses[6] < losses[0] / 2
    tuned = ours[f"{method} vectors"]
    np.testing.assert_allclose(tuned, theirs[f"{method} vectors"], rtol=0, atol=1e-4)
    assert np.abs(tuned - ours["alone"]).max() > 1e-2


def test_the_example_learns_its_answers(sources):
    output = run("python", sources / "sentences.py")
    before, *after = map(int, re.findall(r"(\d) of 8", output))
    assert before < 8 and after == [8, 8], output


def test_a_folder_without_the_model_is_named(sources, tmp_path):
    status, _, errors = attempt("python", sources / "sentences.py", tmp_path)
    assert status != 0 and f"{tmp_path} has no config.json" in errors
