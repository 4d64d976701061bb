"""with_capstan.py FOLDER JOB.json RESULTS.npz, beside the example's files."""

import json
import sys
from pathlib import Path

import numpy as np

import capstan as cs
from sentences import Encoder, search

folder, job = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_bytes())
encoder = Encoder(folder)
results = {
    "together": encoder.embed(job["sentences"], batch_size=4),
    "alone": cs.concat([encoder.embed([sentence]) for sentence in job["sentences"]]),
}

others = np.random.default_rng(0).standard_normal((100_000, 384), np.float32) / 20
results["best"], results["places"] = search(results["alone"], cs.asarray(others), 10)
results["scores"] = np.asarray(results["alone"]) @ others.T

results["bytes"] = []
for count in range(2, 14):
    for words in range(50, 0, -5):
        encoder.embed(["word " * words] * count)
    results["bytes"].append(cs.default_executor().bytes_in_use)

encoder.model.freeze(frozen=False)
adapted = Encoder(folder)
adapted.model.add_lora()
results |= {n: w.copy() for n, w in adapted.model.state_dict().items() if ".down." in n}
for name, tuned in (("full", encoder), ("lora", adapted)):
    results[f"{name} losses"] = tuned.fine_tune(job["batches"], job[name])
    results[f"{name} vectors"] = tuned.embed(job["sentences"])
np.savez(sys.argv[3], **results)
